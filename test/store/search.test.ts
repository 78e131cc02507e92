import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { exportBackup, type FlightClient, importBackup } from '../../src/client/index.ts'
import { gather } from '../../src/contract/paging.ts'
import { idAt } from '../../src/util/ids.ts'
import { HOUR } from '../support/bodies.ts'
import { edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig({ variables: { RETENTION_DAYS: '3000' } })

const tenant = async (name: string) => (await rig.engine.key('admin', name, name)).client
const fly = async (client: FlightClient, task: string, more = {}) =>
  (await client.launch({ task: `${rig.scene().task} ${task}`, ...more }, { wait: 50 })).id
const find = async (client: FlightClient, q: string, more = {}) =>
  (await client.flights({ q, ...more })).items.map(({ id }) => id)

async function sweepUntilIndexed(at?: number) {
  do await rig.engine.sweep(at)
  while ((await rig.engine.sql('select 1 from flights where search_state = 0 limit 1')).length > 0)
}

let serial = 0
/** Ended flights as a launch leaves them for search, without flying each. */
async function store(name: string, flights: { task: string; at: number; squad?: string }[]) {
  const rows = flights.map((flight) => ({
    ...flight,
    id: idAt('fl', flight.at) + ((++serial * 7919) % 1_000_003).toString(16).padStart(20, '0'),
  }))
  for (let at = 0; at < rows.length; at += 2000) {
    const json = JSON.stringify(rows.slice(at, at + 2000))
    await rig.engine.sql(
      `insert into flights (id, tenant, topology, topology_version, title, simulated, status, created_at, ended_at, squad, squad_key)
      select value ->> 'id', ?, 'x', 1, '', 0, 'landed', value ->> 'at', value ->> 'at', value ->> 'squad', value ->> 'squad' from json_each(?)`,
      name,
      json,
    )
    await rig.engine.sql(
      `insert into flight_pages select value ->> 'id', 0, 0, json_object('task', value ->> 'task') || char(10) from json_each(?)`,
      json,
    )
  }
  return rows
}
const recently = Date.now() - 1000 * HOUR
const dayOf = (time: number) => new Date(time).toISOString().slice(0, 10)
const filler = (count: number, from = recently) =>
  Array.from({ length: count }, (_, at) => ({ task: `Filler number n${at}x`, at: from + at }))

const TASK = `${'Some opening words. '.repeat(20)}
Fix parseHTTPResponse2 and max_retry_count in src/queue/rate-window.ts, written in C++.
The café on the Straße in Łódź, İstanbul and ΟΔΟΣ; don’t "quote" ﬁnally 100% soft\u00adhyphen.
請修復支付系統的錯誤 データベース 데이터베이스를 ภาษาไทย हिन्दी مُحَمَّد 🚀`

const FOUND = [
  ...['parseHTTPResponse2', 'parsehttp', 'HTTPResponse', 'response', 'retry', 'max_retry_count'],
  ...['rate-window.ts', 'src/queue', 'c++', 'CAFE', 'cafe\u0301', 'strasse', 'lodz', 'istanbul'],
  ...[
    'οδός',
    "don't",
    '"quote"',
    '"fix',
    'finally',
    '100%',
    'softhyphen',
    'ＦＩＸ',
    '(fix) AND -queue*',
  ],
  ...[
    '支付',
    '支付系統',
    '誤',
    'ベース',
    'ﾃﾞｰﾀ',
    '데이터',
    'ไทย',
    'हिन्दी',
    'محمد',
    '🚀',
    'fix\u0000queue',
    'wri',
  ],
]
const NOT_FOUND = [
  'c#',
  'fix zebra',
  'ritten',
  '付支',
  'ヘース',
  '🎉',
  '%',
  '_',
  '"',
  '*',
  "' OR 1=1 --",
  '=status=landed=',
]

test('takes any text that a person types, before and after its flight is packed and moved', async () => {
  const client = await tenant('typed')
  const id = await fly(client, TASK)
  const check = async () => {
    for (const q of FOUND) expect.soft(await find(client, q), q).toEqual([id])
    for (const q of NOT_FOUND) expect.soft(await find(client, q), q).toEqual([])
    expect(await find(rig.client, 'parsehttp')).toEqual([])
  }
  await check()
  expect(await find(client, '  ')).toEqual([id])
  await store('typed', filler(130))
  await sweepUntilIndexed(Date.now() + 2 * HOUR)
  expect(await rig.engine.sql('select search_state from flights where id = ?', id)).toEqual([
    { search_state: null },
  ])
  await check()
  await expect(find(client, 'a'.repeat(1001))).rejects.toThrow(/at most 1000 characters/)
  expect(await find(client, Array.from({ length: 250 }, (_, at) => at).join(' '))).toEqual([])
})

test('finds the last word of the longest task, while it waits and once it has ended', async () => {
  const client = await tenant('long')
  await client.createTopology({
    id: 'gate',
    name: 'gate',
    kind: 'pipeline',
    nodes: [person('ada'), node('a')],
    edges: edges('a>ada'),
  })
  const words = Array.from({ length: 150_000 }, (_, at) => `w${at.toString(36)}`).join(' ')
  const id = await fly(client, `${words} needle`, { topologyId: 'gate' })
  expect(await find(client, 'needle w0', { status: 'waiting' })).toEqual([id])
  expect(await find(client, 'needle', { status: 'cancelled' })).toEqual([])
  await client.cancel(id)
  await client.receipt(id)
  expect(await find(client, 'needle', { status: 'cancelled' })).toEqual([id])
  expect(await find(client, 'needle', { status: 'waiting' })).toEqual([])
})

test('pages through the same flights as a plain scan, with blocks that overlap and deleted flights', async () => {
  const client = await tenant('model')
  const word = fc.stringMatching(/^[abc]{1,4}$/)
  const flight = fc.record({
    task: fc.array(word, { minLength: 1, maxLength: 5 }).map((words) => words.join(' ')),
    at: fc.integer({ min: recently, max: recently + 900 }),
    squad: fc.constantFrom('x', 'xy', undefined),
  })
  let rows = []
  for (const [seed, numRuns] of [300, 140, 130, 500, 129, 200, 130, 40].entries()) {
    rows.push(...(await store('model', fc.sample(flight, { seed, numRuns }))))
    await sweepUntilIndexed()
  }
  for (const { id } of rows.filter((_, at) => at % 60 === 0)) await client.deleteFlight(id)
  rows = rows.filter((_, at) => at % 60 !== 0).sort((one, other) => (one.id < other.id ? 1 : -1))
  const moment = fc.option(fc.integer({ min: recently, max: recently + 900 }), {
    nil: undefined,
    freq: 2,
  })
  const query = fc.record({
    words: fc.array(word, { minLength: 1, maxLength: 3 }),
    squad: fc.constantFrom('X', undefined),
    since: moment,
    before: moment,
    limit: fc.integer({ min: 15, max: 200 }),
  })
  await fc.assert(
    fc.asyncProperty(query, async ({ words, squad, since, before, limit }) => {
      const wanted = rows.filter(
        (row) =>
          words.every((start) => ` ${row.task}`.includes(` ${start}`)) &&
          (!squad || row.squad === 'x') &&
          row.at >= (since ?? 0) &&
          row.at < (before ?? Infinity),
      )
      const [from, to] = [since, before].map((time) => time && new Date(time).toISOString())
      const { items } = await gather(({ cursor }) =>
        client.flights({ q: words.join(' '), squad, since: from, before: to, cursor, limit }),
      )
      expect(items.map(({ id }) => id)).toEqual(wanted.map(({ id }) => id))
    }),
    { seed: 15, numRuns: 40 },
  )
})

test('forgets the words of flights that were deleted or have expired', async () => {
  const client = await tenant('forgets')
  const inIndex = (word: string) =>
    rig.engine.sql(
      'select 1 from search_pages where instr(body, ?1) union all select 1 from flights where instr(search_terms, ?1)',
      word,
    )
  const [deleted, , kept] = await store('forgets', [
    { task: 'hunter2 shared', at: recently },
    { task: 'ancient shared', at: Date.now() - 2999 * 24 * HOUR },
    { task: 'shared', at: recently },
    ...filler(130),
  ])
  await sweepUntilIndexed()
  expect(await inIndex('hunter2')).toHaveLength(1)
  await client.deleteFlight(deleted.id)
  expect(await find(client, 'hunter2')).toEqual([])
  await rig.engine.sweep()
  expect(await inIndex('hunter2')).toEqual([])
  await rig.engine.sweep(Date.now() + 48 * HOUR)
  expect(await find(client, 'shared')).toEqual([kept.id])
  expect(await inIndex('ancient')).toEqual([])
})

test('forgets a flight that was deleted, imported and deleted again', async () => {
  const client = await tenant('twice')
  const id = await fly(client, 'swordfish')
  await client.receipt(id)
  const backup = await buffer(exportBackup(client))
  await store('twice', filler(130))
  await sweepUntilIndexed()
  await client.deleteFlight(id)
  await importBackup(client, () => [backup])
  await rig.engine.sweep()
  expect(await find(client, 'swordfish')).toEqual([id])
  await client.deleteFlight(id)
  await rig.engine.sweep()
  expect(await rig.engine.sql("select 1 from search_pages where instr(body, 'swordfish')")).toEqual(
    [],
  )
})

test('keeps a word that half of the flights hold in a bit for each', async () => {
  const client = await tenant('dense')
  const rows = await store(
    'dense',
    filler(600).map((row, at) => ({ ...row, task: at % 2 ? 'heads' : 'tails' })),
  )
  await sweepUntilIndexed()
  const [{ length }] = await rig.engine.sql(
    "select total(length(body)) as length from search_pages join search_blocks on id = block where tenant = 'dense'",
  )
  expect(length).toBeLessThan(600)
  expect(await find(client, 'heads tails')).toEqual([])
  expect((await find(client, 'tails'))[0]).toBe(rows[598].id)
})

test('reads tasks from R2, and says how many it could not while R2 is away', async () => {
  const { engine } = rig
  const client = await tenant('moved')
  const [id, lost] = [await fly(client, TASK), await fly(client, `Mislaid ${TASK}`)]
  await engine.sweep(Date.now() + 2 * HOUR)
  await engine.sql(
    "update flights set search_state = 0, search_terms = null where tenant = 'moved'",
  )
  await engine.failR2({ match: 'get moved/', times: 100, how: 'refused' })
  expect(await client.flights({ q: 'strasse' })).toEqual({
    items: [],
    nextCursor: null,
    unsearched: 2,
  })
  await engine.clearFaults()
  await engine.swapObject((await engine.objects(lost))[0], null)
  expect(await client.flights({ q: 'strasse' })).toEqual({
    items: [expect.objectContaining({ id })],
    nextCursor: null,
  })
  expect(await find(client, 'mislaid')).toEqual([lost])
})

test('a damaged log holds up no other flight', async () => {
  const client = await tenant('damaged')
  const [bad, good] = await store('damaged', filler(2))
  await rig.engine.sql(
    "update flight_pages set body = '{oops' || char(10) where flight_id = ?",
    bad.id,
  )
  expect(await find(client, 'filler')).toEqual([good.id])
})

describe('the rows that a search reads', () => {
  const history = (count: number) =>
    Array.from({ length: count }, (_, at) => ({
      task: `Common ticket t${at}x ${at % 2 ? 'odd' : 'even'} ${at === 7 ? 'rare' : ''}`,
      squad: at === 9 ? 'tiny' : 'big',
      at: recently + at * 1000,
    }))

  test('do not grow with the flights of its tenant or of another', async () => {
    const [small, large] = [await tenant('small'), await tenant('large')]
    const searches = [
      { q: 'rare' },
      { q: 'common' },
      { q: 'absent' },
      { q: 'odd even' },
      { q: 'common', from: dayOf(Date.now()) },
      { q: 'common', to: dayOf(recently - 24 * HOUR) },
      { q: 'common', squad: 'tiny' },
    ]
    const rowsRead = async (client: FlightClient) => {
      const counts = []
      for (const query of searches) {
        const before = await rig.engine.rowsRead()
        await client.flights(query)
        counts.push((await rig.engine.rowsRead()) - before)
      }
      return counts
    }
    await store('small', history(1000))
    await sweepUntilIndexed()
    const alone = await rowsRead(small)
    await store('large', history(20_000))
    await sweepUntilIndexed()
    expect(await find(large, 'rare')).toHaveLength(1)
    for (const [at, rows] of (await rowsRead(small)).entries())
      expect(rows).toBeLessThanOrEqual(alone[at] + 10)
    for (const [at, rows] of (await rowsRead(large)).entries())
      expect(rows).toBeLessThanOrEqual(alone[at] * 2 + 10)
  })
})
