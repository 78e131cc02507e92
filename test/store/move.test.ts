import { afterEach, describe, expect, test } from 'vitest'
import { verifyReceipt } from '../../src/client/index.ts'
import { expectTidy, HOUR, largeSources, untilStruck } from '../support/bodies.ts'
import { evidenceOf } from '../support/evidence.ts'
import { FOREVER } from '../support/provider.ts'
import { node, useRig } from '../support/rig.ts'

const RETENTION_DAYS = 30
const rig = useRig({ variables: { RETENTION_DAYS: `${RETENTION_DAYS}` } })

afterEach(() => rig.engine.clearFaults())

const sweepIn = (hours: number) => rig.engine.sweep(Date.now() + hours * HOUR)
const chunksOf = async (id: string) =>
  (await rig.engine.sql('select 1 from flight_pages where flight_id = ?', id)).length

/** All that a caller can read of a flight. */
async function readAll(id: string) {
  const events = await rig.engine.request('GET', `/v1/flights/${id}/events`)
  const listed = (await rig.client.flights({ limit: 200 })).items.find((item) => item.id === id)
  return { ...(await evidenceOf(rig.client, id)), events: events.text, listed }
}

const fly = (more = {}) =>
  rig.fly({ task: `${rig.scene().task} — ü`, topologyId: 'pair-v1', ...more })

/** Its log is more than one query reads, and more than a batch holds. */
async function flyLarge() {
  const nodes = Array.from({ length: 9 }, (_, at) => node(`n${at}`))
  const topologyId = await rig.save({
    nodes,
    synthesisStrategy: 'direct',
    kind: 'pipeline',
    edges: nodes
      .slice(1)
      .map(({ nodeId }, at) => ({ fromNode: `n${at}`, toNode: nodeId, payloadKey: 'draft' })),
  })
  const { task } = rig.scene(({ mark }) => `${mark} ${'ab😀 wörd '.repeat(38_000)}`)
  const flight = await rig.fly({ task, topologyId })
  expect(await chunksOf(flight.id)).toBeGreaterThan(6)
  return flight
}

test('a flight moves an hour after it ends, and reads as before', async () => {
  const flights = [await fly(), await fly({ sources: largeSources() }), await flyLarge()]
  const unfinished = await rig.client.launch({ task: rig.scene(() => ({ hold: FOREVER })).task })
  const before = await Promise.all(flights.map(({ id }) => readAll(id)))
  await sweepIn(0.9)
  expect(await chunksOf(flights[0].id)).toBe(3)
  await sweepIn(1.1)
  for (const [at, { id }] of flights.entries()) {
    expect(await chunksOf(id)).toBe(0)
    const after = await readAll(id)
    expect(after).toEqual(before[at])
    expect((await verifyReceipt(after)).faults).toEqual([])
  }
  expect(await chunksOf(unfinished.id)).toBe(1)
  await rig.client.cancel(unfinished.id)

  const { client: stranger } = await rig.engine.key('admin', 'stranger', 'elsewhere')
  for (const call of ['flight', 'plan', 'receipt', 'deleteFlight'])
    await expect(stranger[call](flights[0].id)).rejects.toMatchObject({ status: 404 })
  const fork = await rig.client.fork(flights[1].id, { from: 'checker' }, { wait: 50 })
  for (const { id } of flights) {
    await rig.client.deleteFlight(id)
    expect(await rig.engine.objects(`${id}/log`)).toEqual([])
  }
  expect((await rig.client.plan(fork.id)).sources).toEqual(largeSources())
  await expectTidy(rig.engine)
})

/** Every call that a move makes, in order. */
const STEPS = {
  finding: 'octet_length',
  reserving: 'insert into "blobs"',
  reading: 'order by "flight_pages"."part" !=',
  writing: 'R2 put',
  committing:
    'delete from "flight_pages" where "flight_pages"."flight_id" in (select "flight_id" from "blobs"',
}

describe.each(Object.entries(STEPS))('at %s', (_, match) => {
  async function movesInTheEnd(id: string, before) {
    expect(await readAll(id)).toEqual(before)
    await sweepIn(4)
    expect(await chunksOf(id)).toBe(0)
    expect(await readAll(id)).toEqual(before)
    await expectTidy(rig.engine)
  }

  test.each(['hang', 'hang-after'] as const)('a crash loses nothing (%s)', async (how) => {
    const { id } = await fly()
    const before = await readAll(id)
    await rig.engine.failD1({ match, times: 1, how })
    await untilStruck(rig.engine, () => sweepIn(2))
    await rig.engine.restart()
    await movesInTheEnd(id, before)
  })

  test.each(['refused', 'lost'] as const)('a call that is %s loses nothing', async (how) => {
    const { id } = await fly()
    const before = await readAll(id)
    await rig.engine.failD1({ match, times: 100, how })
    await (await untilStruck(rig.engine, () => sweepIn(2))).outcome
    await rig.engine.clearFaults()
    await movesInTheEnd(id, before)
  })

  /** Holds the move at this step while `race` runs. */
  async function racing(race: () => Promise<unknown>) {
    await rig.engine.failD1({ match, times: 1, how: 'pause' })
    const { outcome } = await untilStruck(rig.engine, () => sweepIn(2))
    await race()
    await rig.engine.clearFaults()
    expect(await outcome).toBeUndefined()
  }

  test('a reader, a fork and a second sweep may come between', async () => {
    const { id } = await fly({ sources: largeSources() })
    const before = await readAll(id)
    await racing(async () => {
      await sweepIn(2)
      expect(await readAll(id)).toEqual(before)
      const fork = await rig.client.fork(id, { from: 'checker' }, { wait: 50 })
      expect(fork.status).toBe('landed')
    })
    expect(await rig.engine.objects(`${id}/log`)).toHaveLength(1)
    await movesInTheEnd(id, before)
  })

  test('a sweep so slow that another has taken over loses nothing', async () => {
    const { id } = await fly()
    const before = await readAll(id)
    await racing(() => sweepIn(4))
    await movesInTheEnd(id, before)
  })

  test('a deletion leaves no body', async () => {
    const { id } = await fly({ sources: largeSources() })
    await racing(async () => {
      await rig.client.deleteFlight(id)
      expect(await rig.engine.objects(`${id}/`)).toEqual([])
    })
    await expect(rig.client.flight(id)).rejects.toMatchObject({ status: 404 })
    await sweepIn(0)
    expect(await rig.engine.objects(`${id}/`)).toEqual([])
    await sweepIn(4)
    await expectTidy(rig.engine)
  })
})

describe('a large flight', () => {
  const NEXT_PAGE = '"flight_pages"."page") >'

  test('that is moved while it is read is read whole', async () => {
    const flight = await flyLarge()
    await rig.engine.failD1({ match: NEXT_PAGE, times: 1, how: 'pause' })
    const { outcome } = await untilStruck(rig.engine, () => rig.client.flight(flight.id))
    await sweepIn(2)
    expect(await chunksOf(flight.id)).toBe(0)
    await rig.engine.clearFaults()
    expect(await outcome).toEqual(flight)
  })

  test('is not cut short by a read that fails in the middle of its move', async () => {
    const flight = await flyLarge()
    await rig.engine.failD1({ match: NEXT_PAGE, times: 1, how: 'refused' })
    await sweepIn(2)
    expect(await rig.engine.objects(`${flight.id}/`)).toEqual([])
    await sweepIn(4)
    expect(await chunksOf(flight.id)).toBe(0)
    expect(await rig.client.flight(flight.id)).toEqual(flight)
  })
})

test('a reader that has found the blob of a flight that is then deleted hears so', async () => {
  const { id } = await fly()
  await sweepIn(2)
  await rig.engine.failR2({ match: 'get', times: 1, how: 'pause' })
  const { outcome } = await untilStruck(rig.engine, () => rig.client.flight(id))
  await rig.client.deleteFlight(id)
  await rig.engine.clearFaults()
  expect(await outcome).toMatchObject({ status: 404 })
})

test.each([
  ['R2 delete', 'refused'],
  ['R2 delete', 'hang'],
  ['R2 delete', 'hang-after'],
  ['delete from "flights"', 'hang-after'],
] as const)('the sweep finishes a deletion that stops at %s (%s)', async (match, how) => {
  const { id } = await fly({ sources: largeSources() })
  await sweepIn(2)
  await rig.engine.failD1({ match, times: 1, how })
  await untilStruck(rig.engine, () => rig.client.deleteFlight(id))
  await rig.engine.restart()
  await sweepIn(0)
  expect(await rig.engine.objects(`${id}/`)).toEqual([])
  await expectTidy(rig.engine)
})

test('sweeps move a backlog in batches, and retention erases all of it', async () => {
  const COPIES = 1200
  const { id } = await rig.fly({ task: rig.scene().task })
  for (const [table, column] of [
    ['flights', 'id'],
    ['flight_pages', 'flight_id'],
  ]) {
    const [row] = await rig.engine.sql(`select * from ${table} where ${column} = ?`, id)
    const copy = `substr(real.${column}, 1, 27) || printf('%08x', value)`
    const values = Object.keys(row).map((name) => (name === column ? copy : `real.${name}`))
    const numbers = JSON.stringify([...Array(COPIES).keys()])
    await rig.engine.sql(
      `insert into ${table} select ${values} from ${table} real, json_each(?) where real.${column} = ?`,
      numbers,
      id,
    )
  }
  // A query for each flight would pass an invocation's limit, which fails this file.
  await expect
    .poll(
      async () => {
        await sweepIn(2)
        return rig.engine.sql('select 1 from flight_pages limit 1')
      },
      { timeout: 200_000 },
    )
    .toEqual([])
  expect((await rig.engine.objects()).length).toBeGreaterThan(COPIES)
  await expectTidy(rig.engine)
  await sweepIn(24 * (RETENTION_DAYS + 1))
  expect([await rig.engine.objects(), await rig.engine.sql('select * from blobs')]).toEqual([
    [],
    [],
  ])
}, 300_000)
