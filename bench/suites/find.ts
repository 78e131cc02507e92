import { FlightClient, type FlightQuery } from '../../src/client/index.ts'
import { DEFAULT_TENANT } from '../../src/contract/keys.ts'
import { idAt } from '../../src/util/ids.ts'
import { type Embedded, embed } from '../engine/embed.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { smallAndLarge, typical } from '../harness/load.ts'
import { uniform } from '../harness/random.ts'
import { type Cell, figure, table } from '../harness/table.ts'

const WORDS_A_TASK = 80
const VOCABULARY = 50_000
const SMALL_TENANT = { name: 'small', flights: 300 }
const AT_ONCE = 1000

/** Words whose frequencies follow Zipf's law, an id that no other task has, and the words that are searched for. */
function taskOf(at: number): string {
  let state = Math.ceil(uniform(`task ${at}`) * 2 ** 30)
  const words = Array.from({ length: WORDS_A_TASK }, () => {
    state = (state * 48_271) % (2 ** 31 - 1)
    return `w${(Math.floor(VOCABULARY ** (state / 2 ** 31)) * 7919).toString(36)}`
  })
  return `Common ticket t${at}x ${at % 2 ? 'odd' : 'even'} ${words.join(' ')} ${at === 7 ? 'rare' : ''}`
}

/** Rows as an engine without search left them, with only as much of a log as holds the task. */
async function store({ database }: Embedded, tenant: string, count: number): Promise<void> {
  const start = Date.now() - count * 60_000
  for (let from = 0; from < count; from += AT_ONCE) {
    const rows = Array.from({ length: Math.min(AT_ONCE, count - from) }, (_, index) => {
      const at = from + index
      const time = start + at * 60_000
      const id = idAt('fl', time) + `${at}`.padStart(20, tenant === DEFAULT_TENANT ? 'a' : 'b')
      return { id, time, task: taskOf(at), squad: at === 9 ? 'tiny' : 'big' }
    })
    const json = JSON.stringify(rows)
    await database.batch([
      database
        .prepare(`insert into flights (id, tenant, topology, topology_version, title, simulated, status, created_at, ended_at, squad_key)
          select value ->> 'id', ?, 'solo-v1', 1, substr(value ->> 'task', 1, 120), 0, 'landed', value ->> 'time', value ->> 'time', value ->> 'squad' from json_each(?)`)
        .bind(tenant, json),
      database
        .prepare(
          `insert into flight_pages select value ->> 'id', 0, 0, json_object('task', value ->> 'task') || char(10) from json_each(?)`,
        )
        .bind(json),
    ])
  }
}

interface Stocked {
  count: number
  clients: Record<'large' | 'small', FlightClient>
  /** The sweeps that it took to index them all, and the index's bytes for each flight. */
  index: number[]
}

async function stock(bench: Bench, count: number): Promise<Stocked> {
  const engine = await embed(bench)
  const { database, admin, url } = engine
  await store(engine, DEFAULT_TENANT, count)
  await store(engine, SMALL_TENANT.name, SMALL_TENANT.flights)
  let sweeps = 0
  for (; await database.prepare('select 1 from flights where search_state = 0').first(); sweeps++)
    await engine.sweep()
  await engine.sweep()
  const bytes = await database
    .prepare(
      'select (select total(length(body) + length(last)) from search_pages) + (select total(length(ids)) from search_blocks) as bytes',
    )
    .first('bytes')
  const { key } = await admin.createKey({ scope: 'read', tenant: SMALL_TENANT.name })
  const clients = { large: engine.client, small: new FlightClient({ url, key }) }
  return { count, clients, index: [sweeps, bytes / (count + SMALL_TENANT.flights)] }
}

const SEARCHES: [name: string, tenant: 'large' | 'small', query: FlightQuery, found: number][] = [
  ['A word in one task', 'large', { q: 'rare' }, 1],
  ['A word in every task', 'large', { q: 'common' }, 50],
  ['A word in none', 'large', { q: 'absent' }, 0],
  ['The start of a word', 'large', { q: 'tick' }, 50],
  ['A common word and a rare one', 'large', { q: 'common rare' }, 1],
  ['A common word and a rare squad', 'large', { q: 'common', squad: 'tiny' }, 1],
  ['Two common words that never meet', 'large', { q: 'odd even' }, 0],
  ['A small tenant, a word in every task', 'small', { q: 'common' }, 50],
  ['A small tenant, a word in none', 'small', { q: 'absent' }, 0],
]

/** The same searches on two engines, one with a hundred times the flights of the other. */
export const find: Suite = async (bench) => {
  const small = await stock(bench, 1000)
  const large = await stock(bench, bench.size(100_000, 10_000))
  const rows: Cell[][] = []
  for (const [name, tenant, query, found] of SEARCHES) {
    const times = await smallAndLarge(bench.size(11, 3), [small, large], ({ clients }) =>
      typical(
        { count: 10 },
        async () => (await clients[tenant].flights(query)).items.length,
        found,
      ),
    )
    rows.push([name, ...times])
  }
  const engines = [small, large]
  const sizes = engines.map(({ count }) => `${figure(count)} flights`)
  const ofIndex = ['Sweeps to index them', 'Bytes a flight'].map((name, at) => [
    name,
    ...engines.map(({ index }) => index[at] as number),
  ])
  return `${table(['Search, p50 in ms', ...sizes, 'Ratio'], rows)}\n\n${table(['Index', ...sizes], ofIndex)}`
}
