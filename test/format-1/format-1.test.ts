// What users stored with format 1 opens, verifies, resumes and forks. `record.ts` made the fixtures.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execaSync } from 'execa'
import { afterAll, describe, expect, test } from 'vitest'
import { FlightClient, reduce, verifyReceipt } from '../../src/client/index.ts'
import { Shell } from '../support/cli.ts'
import { evidenceOf } from '../support/evidence.ts'
import { nodeOf, useRig } from '../support/rig.ts'

const folder = mkdtempSync(join(tmpdir(), 'flight-format-1-'))
execaSync`tar -xzf test/format-1/fixtures.tar.gz -C ${folder}`
afterAll(() => rmSync(folder, { recursive: true }))

const read = (...path: string[]) => JSON.parse(readFileSync(join(folder, ...path), 'utf8'))
const index = read('index.json')
const named = (start: string) => index.flights.filter(({ name }) => name.startsWith(start))

// The clock goes back to the recording, or the deadlines of its waits would pass one day.
const rig = useRig({
  dir: join(folder, 'data'),
  variables: { LEASE_SECONDS: '3600', CLOCK_SHIFT_MS: `${index.recordedAt + 30_000 - Date.now()}` },
})

async function landsAndVerifies(id: string) {
  const flight = await rig.client.flight(id, { wait: 60, until: 'ended' })
  expect(flight).toMatchObject({ status: 'landed' })
  expect(await verifyReceipt(await evidenceOf(rig.client, id))).toMatchObject({ faults: [] })
  return flight
}

/** Nothing that had finished before is called again, or changed. */
function keepsItsResults(before, after) {
  for (const node of before.nodes.filter(({ status }) => status === 'done'))
    expect(nodeOf(after, node.nodeId)).toMatchObject(node)
}

test('a search finds its flights at once', async () => {
  for (const { id, flight } of named('ended'))
    expect((await rig.client.flights({ q: flight.task })).items.map((found) => found.id)).toContain(
      id,
    )
})

test('lists, usage, settings, topologies and keys are as they were', async () => {
  const { client, engine } = rig
  const hasEnded = ({ id }) => named('ended').some((entry) => entry.id === id)
  const listed = (await client.flights({ limit: 200 })).items
  expect(listed.filter(hasEnded)).toMatchObject(index.list.items.filter(hasEnded))
  expect(listed).toHaveLength(index.flights.length)
  const { items: usage } = await client.usage({ by: 'squad,topology,model' })
  for (const { topologyId, model, squad, calls, knownCostUsd } of index.usage.items) {
    // A half-flown flight may have landed by now, and added to a row.
    const row = usage.find((now) => now.topologyId === topologyId && now.model === model)
    expect(row?.squad).toBe(squad)
    expect(row?.calls).toBeGreaterThanOrEqual(calls)
    expect(row?.knownCostUsd).toBeGreaterThanOrEqual(knownCostUsd)
  }
  expect([await client.templates(), await client.seats(), await client.routes()]).toMatchObject(
    index.settings,
  )
  for (const stored of index.topologies) expect(await client.topology(stored.id)).toEqual(stored)
  expect((await client.topologyVersions('seated')).items).toHaveLength(2)
  for (const scope of ['read', 'fly', 'decide', 'admin']) {
    const me = await new FlightClient({ url: engine.url, key: index.keys[scope] }).me()
    expect(me).toMatchObject({ scope, name: `${scope}-key` })
  }
  const routed = await client.dryRun({ task: 'Route me.', squad: 'Payments' })
  expect(routed.topologyId).toBe('pair-v1')
})

describe.each(named('ended'))('$name', ({ id, flight }) => {
  const saved = (name: string) => read('proofs', id, `${name}.json`)

  test('opens as it was saved, and verifies', async () => {
    const stored = await evidenceOf(rig.client, id)
    expect(stored.flight).toEqual(saved('flight'))
    expect(stored.plan).toEqual(saved('plan'))
    expect(stored.jws).toBe(saved('receipt').jws)
    expect(await verifyReceipt(stored)).toMatchObject({ faults: [] })
    let folded = null
    for await (const event of rig.client.events(id)) folded = reduce(folded, event)
    expect(folded).toEqual(saved('flight'))
  })

  if (flight.topologyId === 'agent') return
  test('forks', async () => {
    const last = flight.nodes.at(-1).nodeId
    let fork = await rig.client.fork(id, { from: last }, { wait: 60 })
    if (fork.status === 'waiting')
      await rig.client.decide(fork.id, { vote: 'approve', reason: 'Again.' })
    fork = await landsAndVerifies(fork.id)
    expect(nodeOf(fork, last).reusedFrom).toBeNull()
    const [first] = flight.nodes
    if (first.status === 'done' && first.nodeId !== last)
      expect(nodeOf(fork, first.nodeId)).toMatchObject({ output: first.output, attempts: [] })
  })
})

test('saved proofs verify with the command, and no engine', async () => {
  const shell = new Shell()
  const chosen = ['ended ultra', 'ended split', 'ended arena-v1', 'ended tools']
  for (const { id } of chosen.flatMap(named)) {
    const proof = join(folder, 'proofs', id)
    const result = await shell.json(['verify', proof, '--jwks', join(proof, 'jwks.json')])
    expect(result).toMatchObject({ valid: true, checked: ['signature', 'flight', 'plan'] })
  }
  await shell.close()
})

test.each(named('half-flown'))('$name resumes and lands', async ({ id, flight }) => {
  keepsItsResults(flight, await landsAndVerifies(id))
  expect((await rig.client.receipt(id)).receipt.format).toBe(1)
})

test.each(named('waiting'))('$name still waits, and can be decided', async ({ id, flight }) => {
  expect(await rig.client.flight(id)).toEqual(flight)
  expect((await rig.client.waits()).items.map(({ flightId }) => flightId)).toContain(id)
  await rig.client.decide(id, { vote: 'approve', reason: 'Read it.' })
  const landed = await landsAndVerifies(id)
  expect(landed.verdict).toBe('approved')
  expect(landed.nodes.every(({ status }) => status === 'done')).toBe(true)
  keepsItsResults(flight, landed)
})

test('a lease from before is still good, and unclaimed work can be claimed', async () => {
  await rig.client.complete({ leaseToken: index.leaseToken, output: 'From before.' })
  expect((await landsAndVerifies(named('leased')[0].id)).output).toBe('From before.')
  const { leaseToken } = await rig.client.claim(['coder'], { wait: 30 })
  await rig.client.complete({ leaseToken, output: 'From now.' })
  expect((await landsAndVerifies(named('unclaimed')[0].id)).output).toBe('From now.')
})

test('a prompt of an ended flight is rebuilt, and never called exact', async () => {
  let count = 0
  for (const { id } of named('ended')) {
    const { nodes, task } = await rig.client.flight(id)
    for (const { nodeId } of nodes.filter(({ attempts }) => attempts.length > 0)) {
      const { exact, caveat, messages } = await rig.client.prompt(id, { node: nodeId })
      expect([exact, caveat]).toEqual([false, expect.stringContaining('earlier version')])
      count += Number(messages[0].text.includes(task))
    }
  }
  expect(count).toBeGreaterThan(10)
})
