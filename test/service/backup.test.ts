import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execaSync } from 'execa'
import { CompactSign, calculateJwkThumbprint, exportJWK, generateKeyPair } from 'jose'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { readBackup, writeBackup } from '../../src/client/backup-file.ts'
import {
  checkBackup,
  exportBackup,
  type FlightClient,
  importBackup,
  verifyReceipt,
} from '../../src/client/index.ts'
import { everyPage } from '../../src/contract/paging.ts'
import { HOUR, largeSources } from '../support/bodies.ts'
import { Shell } from '../support/cli.ts'
import { ADMIN_KEY, type Engine, startEngine } from '../support/engine.ts'
import { evidenceOf } from '../support/evidence.ts'
import { node, providersAt, useRig } from '../support/rig.ts'

// The first engine starts from what format 1 stored, and then flies more.
const folder = mkdtempSync(join(tmpdir(), 'flight-backup-'))
execaSync`tar -xzf test/format-1/fixtures.tar.gz -C ${folder}`
const { recordedAt, flights: recorded } = JSON.parse(
  readFileSync(join(folder, 'index.json'), 'utf8'),
)
const rig = useRig({
  dir: join(folder, 'data'),
  variables: { ALLOWED_HOSTS: '127.0.0.1', CLOCK_SHIFT_MS: `${recordedAt + 30_000 - Date.now()}` },
})

let other: Engine
let file: Buffer
let secrets: string[]
const made: Record<string, string> = {}

async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = []
  for await (const item of items) all.push(item)
  return all
}
const exported = async (client: FlightClient) => Buffer.concat(await collect(exportBackup(client)))
const imported = (client: FlightClient, bytes: Buffer, options = {}) =>
  importBackup(client, () => [bytes], options)
const tenant = async (engine: Engine, name: string) =>
  (await engine.key('admin', name, name)).client
const ended = async (client: FlightClient) =>
  (await everyPage((page) => client.flights(page))).filter(({ endedAt }) => endedAt)
const usageOf = async (client: FlightClient) =>
  (await client.usage({ by: 'day,squad,topology,model,key', limit: 200 })).items
/** The same export with its lines changed, and its checksum made anew. */
async function edited(bytes: Buffer, change: (lines) => unknown[]) {
  const lines = await change(await collect(readBackup([bytes])))
  return Buffer.concat(await collect(writeBackup(lines)))
}

beforeAll(async () => {
  const { client, engine, fly, scene } = rig
  other = await startEngine({
    variables: { PROVIDERS: providersAt(rig.provider.url), DEFAULT_MODEL: 'lab/m' },
  })
  for (const { id } of recorded) await client.cancel(id).catch(() => {})
  await client.putTemplate('brief', 'Be brief. {{task}}')
  await client.putSeat('scribe', { model: 'lab/scribe' })
  const id = await rig.save({ nodes: [node('a')] })
  await client.updateTopology(
    id,
    `# Why.\nid: ${id}\nname: N\nkind: solo\nnodes: [{nodeId: b, role: worker}]`,
  )
  await client.putRoutes([{ squad: 'slow', topologyId: `${id}@1` }])
  await client.archiveTopology(await rig.save({ nodes: [node('a')] }))
  made.topology = id

  made.large = (
    await fly({ task: `${scene().task} Zürich`, topologyId: 'pair-v1', sources: largeSources() })
  ).id
  made.fork = (await client.fork(made.large, { from: 'checker' }, { wait: 50 })).id
  await client.deleteFlight((await fly({ task: scene().task, squad: 'gone' })).id)
  await engine.sweep(recordedAt + 2 * HOUR)
  made.next = (await fly({ task: scene().task, continues: made.large })).id
  made.long = (await fly({ task: `${scene().task} ${'é word '.repeat(100_000)} needle` })).id
  made.patched = (
    await client.launch({ task: 'Mend it.', seats: { worker: { agent: 'mender' } } })
  ).id
  const { leaseToken } = await client.claim(['mender'], { wait: 50 })
  const patch = {
    ...(await client.putPatch(leaseToken, Buffer.from([0, 255, 10]))),
    base: 'a'.repeat(40),
  }
  await client.complete({ leaseToken, output: 'Mended.', patch })
  await client.flight(made.patched, { wait: 50 })
  const arms = [{ topologyId: 'solo-v1' }, { topologyId: 'pair-v1' }]
  const trial = await engine.request('POST', '/v1/trials', {
    body: { tasks: [{ task: scene().task, expected: 'x' }], arms },
  })
  made.trial = (await client.trial(trial.body.id, { wait: 50 })).id
  for (const { id } of await everyPage((page) => client.flights(page))) await client.receipt(id)

  const hook = await client.createWebhook({ url: `${rig.provider.url}/T0SECRET` })
  const hashes = await engine.sql('select hash from keys')
  secrets = [hook.secret, 'T0SECRET', ADMIN_KEY, '"d":', ...hashes.map(({ hash }) => hash)]
  file = await exported(client)
})
afterAll(async () => {
  await other.stop()
  rmSync(folder, { recursive: true })
})

test('an export holds no secret', () => {
  for (const secret of secrets) expect(file.includes(secret), secret).toBe(false)
})

test('a file that is cut or changed anywhere is refused before anything is stored', async () => {
  const lastLine = file.lastIndexOf('\n', -2) + 1
  const flipped = Buffer.from(file).fill(
    'X',
    file.indexOf('Be brief'),
    file.indexOf('Be brief') + 1,
  )
  const bad = [0, 9, file.length >> 1, lastLine, file.length - 9].map((end) =>
    file.subarray(0, end),
  )
  for (const bytes of [...bad, flipped, Buffer.concat([file, file])])
    await expect(imported(other.client, bytes)).rejects.toMatchObject({ code: 'malformed' })
  expect(await other.sql('select 1 from settings union all select 1 from flights')).toEqual([])
  const windows = Buffer.from(`\uFEFF${file.toString().replaceAll('\n', '\r\n')}`, 'utf16le')
  expect(await checkBackup([windows])).toEqual(await checkBackup([file]))
})

test('the CLI exports to a file or a pipe, checks and imports it, and replaces no file unasked', async () => {
  const { key, client } = await rig.engine.key('admin', 'cli', 'cli')
  const { id } = await client.launch({ task: rig.scene().task }, { wait: 50 })
  await client.receipt(id)
  const shell = new Shell({ FLIGHT_URL: rig.engine.url, FLIGHT_KEY: key })
  const env = { FLIGHT_URL: other.url, FLIGHT_KEY: (await other.key('admin', 'cli', 'cli')).key }
  try {
    expect(await shell.json(['export', 'a.jsonl.gz'])).toMatchObject({ counts: { flight: 1 } })
    expect(await shell.json(['export', 'a.jsonl.gz'])).toMatchObject({ code: 'file_exists' })
    const typo = await shell.flight(['export', '--tenant', 'cil'], {
      env: { FLIGHT_KEY: ADMIN_KEY },
    })
    expect(typo.stderr).toContain('The export is empty')
    shell.write('cut.gz', readFileSync(join(shell.home, 'a.jsonl.gz')).subarray(0, 300))
    expect(await shell.json(['import', 'cut.gz', '--check'])).toMatchObject({ code: 'malformed' })
    expect(await shell.json(['import', 'none.gz'])).toMatchObject({ code: 'unreadable' })
    expect((await shell.flight(['import', 'a.jsonl.gz'], { env })).stdout).toMatch(
      /^flights +1 +0 +0 +0$/m,
    )
    const piped = await shell.sh('cat a.jsonl.gz | "$NODE" "$MAIN" import /dev/stdin --check')
    expect(piped.stdout).toContain('The export is whole.')
    const input = (await shell.flight(['export'])).stdout
    expect((await shell.json(['import', '-'], { env, input })).counts.flight).toEqual({
      unchanged: 1,
    })
    await shell.flight(['save', id, 'proof'], { env })
    const verified = await shell.flight(['verify', 'proof', '--jwks', 'proof/jwks.json'])
    expect(verified).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('AN IMPORTED KEY'),
    })
  } finally {
    await shell.close()
  }
})

test('an import that fails half-way is run again, and the engines then agree', async () => {
  const [from, to] = [rig.client, other.client]
  let left = 3
  await expect(
    imported(to, file, {
      onProgress: () => {
        if (--left === 0) throw new Error('Stopped.')
      },
    }),
  ).rejects.toThrow('Stopped.')
  await other.failD1({ match: 'insert into "flights"', times: 1, how: 'lost' })
  await other.failR2({ match: 'put', times: 1, how: 'refused' })
  expect((await imported(to, file)).problems).toEqual([])

  const flights = await ended(from)
  expect(flights.length).toBeGreaterThan(recorded.length + 6)
  expect(await ended(to)).toEqual(flights)
  expect(await usageOf(to)).toEqual(await usageOf(from))
  for (const { id } of flights) {
    const [there, here] = [await evidenceOf(from, id), await evidenceOf(to, id)]
    expect({ ...here, jwks: null }).toEqual({ ...there, jwks: null })
    expect((await verifyReceipt(here)).faults).toEqual([])
  }
  for (const read of [
    (client) => client.topologies({ archived: true }),
    (client) => client.topologyVersions(made.topology),
    (client) => client.templates(),
    (client) => client.seats(),
    (client) => client.routes(),
    (client) => client.patch(made.patched),
    (client) => client.trial(made.trial),
    (client) => client.trialResults(made.trial),
    (client) => client.flights({ continues: made.large }),
    (client) => client.flights({ q: 'zurich' }),
    (client) => client.flights({ q: 'needle' }),
  ])
    expect(await read(to), `${read}`).toEqual(await read(from))

  const again = await imported(to, file)
  expect(Object.values(again.counts).flatMap(Object.keys)).toEqual(Array(8).fill('unchanged'))
  await other.sweep(Date.now() + 2 * HOUR)
  const held = await other.sql('select distinct key from blobs order by key')
  expect(await other.objects()).toEqual(held.map(({ key }) => key))
  const fork = await to.fork(made.fork, { from: 'checker' }, { wait: 50 })
  expect((await to.plan(fork.id)).sources).toEqual(largeSources())
})

test('usage adds up over engines, and is never counted twice', async () => {
  const [here, there] = [await tenant(rig.engine, 'both'), await tenant(other, 'both')]
  const { id } = await here.launch({ task: rig.scene().task }, { wait: 50 })
  await here.receipt(id)
  await there.receipt((await there.launch({ task: rig.scene().task }, { wait: 50 })).id)
  const before = await exported(here)
  await here.deleteFlight(id)
  expect((await imported(here, before)).counts).toEqual({
    flight: { imported: 1 },
    usage: { unchanged: 1 },
  })
  await imported(there, before)
  await imported(here, await exported(there))
  await imported(there, await exported(here))
  for (const [client, engine] of [
    [here, rig.engine],
    [there, other],
  ] as const) {
    const [{ flights, costUsd }] = (await client.usage({ by: 'topology' })).items
    const [{ spent }] = await engine.sql(
      "select total(spent_usd) as spent from spend where tenant = 'both'",
    )
    expect([flights, spent]).toEqual([2, expect.closeTo(costUsd, 12)])
  }
})

test('the usage of two tenants of one engine adds up in a third, and in either of them', async () => {
  const files = []
  for (const name of ['left', 'right']) {
    const client = await tenant(rig.engine, name)
    await client.receipt((await client.launch({ task: rig.scene().task }, { wait: 50 })).id)
    // As for flights that ADMIN_KEY launched, or that are from before keys had names.
    await rig.engine.sql("update usage set key_id = '', key_name = '' where tenant = ?", name)
    files.push(await exported(client))
  }
  for (const client of [await tenant(other, 'merged'), await tenant(rig.engine, 'left')]) {
    for (const bytes of [...files, ...files]) await imported(client, bytes)
    expect((await client.usage({ by: 'topology' })).items).toMatchObject([{ flights: 2 }])
  }
})

test('settings that differ are kept, unless it is told to overwrite them', async () => {
  const client = await tenant(other, 'edits')
  const shape = (name: string) => ({ id: 'mine', name, kind: 'solo' as const, nodes: [node('a')] })
  await client.createTopology(shape('First'))
  await client.putSeat('scribe', { model: 'lab/old' })
  const first = await exported(client)
  await client.updateTopology('mine', shape('Second'))
  await client.putSeat('scribe', { model: 'lab/new' })
  const second = await exported(client)

  expect((await imported(client, first)).problems).toMatchObject([
    { outcome: 'kept', name: 'mine@1' },
    { outcome: 'kept', name: 'scribe' },
  ])
  expect([await client.topology('mine'), await client.seat('scribe')]).toMatchObject([
    { name: 'Second' },
    { model: 'lab/new' },
  ])
  for (const _ of [1, 2]) await imported(client, first, { overwrite: true })
  expect([await client.topology('mine'), await client.seat('scribe')]).toMatchObject([
    { name: 'First', version: 3 },
    { model: 'lab/old' },
  ])

  const [behind, apart] = [await tenant(other, 'behind'), await tenant(other, 'apart')]
  await behind.createTopology(shape('First'))
  await apart.createTopology(shape('Unrelated'))
  for (const client of [behind, apart]) await imported(client, second)
  expect(await behind.topology('mine')).toMatchObject({ name: 'Second', version: 2 })
  expect(await apart.topology('mine')).toMatchObject({ name: 'Unrelated', version: 1 })
})

describe("a tenant's import", () => {
  let client: FlightClient
  let own: Buffer
  let id: string
  const reasonsFor = async (bytes: Buffer) =>
    (await imported(client, bytes)).problems.map(({ reason }) => reason)
  const changingLog = (change: (log: string) => string) =>
    edited(own, (lines) =>
      lines.map((line) => (line.type === 'flight' ? { ...line, log: change(line.log) } : line)),
    )

  beforeAll(async () => {
    const source = await tenant(rig.engine, 'guest')
    id = (await source.launch({ task: rig.scene().task, sources: largeSources() }, { wait: 50 })).id
    await source.receipt(id)
    own = await exported(source)
    client = await tenant(other, 'guest')
  })

  test("touches no other tenant's flight or trial of the same id", async () => {
    const before = [await ended(other.client), await other.client.trialResults(made.trial)]
    const { counts } = await imported(await tenant(other, 'copier'), file)
    expect([counts.flight, counts.trial, counts.result].map(Object.keys)).toEqual(
      Array(3).fill(['refused']),
    )
    expect([await ended(other.client), await other.client.trialResults(made.trial)]).toEqual(before)
  })

  test("refuses a log that is not what was signed, or that names another's object", async () => {
    expect(
      await reasonsFor(await changingLog((log) => log.replace('Do the work', 'Do more work'))),
    ).toEqual([expect.stringContaining('does not match')])
    expect(await reasonsFor(await changingLog(() => 'x\n[]\n'))).toHaveLength(1)
    const [{ key, bytes }] = await other.sql(
      "select key, bytes from blobs where flight_id = ? and name = 'sources'",
      made.large,
    )
    const [header, ...lines] = await collect(readBackup([own]))
    const record = lines.find(({ type }) => type === 'flight')
    for (const objects of [[], [{ ...record.objects[0], bytes, upload: key }]]) {
      const { items } = await client.importRecords({ header, items: [{ ...record, objects }] })
      expect(items).toMatchObject([{ outcome: 'refused' }])
    }
    expect(await ended(client)).toEqual([])
  })

  test("cannot make a receipt look like the engine's, there or on the next engine", async () => {
    const { privateKey, publicKey } = await generateKeyPair('Ed25519')
    const jwk = await exportJWK(publicKey)
    const kid = await calculateJwkThumbprint(jwk)
    const key = { ...jwk, kid, alg: 'EdDSA', use: 'sig' }
    const forged = await edited(own, ([header, ...lines]) =>
      Promise.all([
        { ...header, keys: [key] },
        ...lines.map(async (line) => {
          if (line.type !== 'flight') return line
          const payload = Buffer.from(line.log.split('.')[1], 'base64url')
          const jws = await new CompactSign(payload)
            .setProtectedHeader({ alg: 'EdDSA', kid })
            .sign(privateKey)
          return { ...line, log: line.log.replace(/^.*/, jws) }
        }),
      ]),
    )
    await expect(imported(client, forged, { trustKeys: true })).rejects.toMatchObject({
      status: 403,
    })
    const [engineKey] = (await client.jwks()).keys
    const shadowing = await edited(forged, ([header]) => [
      { ...header, keys: [{ ...key, kid: engineKey.kid }] },
    ])
    await expect(imported(client, shadowing)).rejects.toThrow('thumbprint')

    expect(await reasonsFor(forged)).toEqual([])
    const evidence = await evidenceOf(client, id)
    expect((await verifyReceipt(evidence)).valid).toBe(false)
    expect(await verifyReceipt({ ...evidence, jwks: await client.receiptKeys() })).toMatchObject({
      valid: true,
      imported: true,
    })
    await imported(rig.client, await exported(client), { tenant: 'onward', trustKeys: true })
    expect(
      JSON.stringify([await other.client.receiptKeys(), await rig.client.jwks()]),
    ).not.toContain(kid)
  })
})

test('a flight whose log is lost is named, and the rest are exported', async () => {
  await rig.engine.swapObject((await rig.engine.objects(`${made.fork}/log`))[0], null)
  await expect(exported(rig.client)).rejects.toThrow(made.fork)
  const lost = []
  const bytes = await collect(exportBackup(rig.client, { onLost: ({ id }) => lost.push(id) }))
  expect(lost).toEqual([made.fork])
  expect((await checkBackup(bytes)).counts.flight).toBe((await ended(rig.client)).length - 1)
})
