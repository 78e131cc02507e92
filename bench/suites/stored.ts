import assert from 'node:assert/strict'
import { type Embedded, embed } from '../engine/embed.ts'
import { resultOf, TASK, TO_THE_END } from '../engine/fly.ts'
import { dayAt, FLIGHTS_A_DAY, fillHistory } from '../engine/history.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { smallAndLarge, typical } from '../harness/load.ts'
import { uniform } from '../harness/random.ts'
import { type Cell, figure, table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

const PAGE = 50

interface Stocked extends Embedded {
  /** The ids of flights from all over its history. */
  ids: string[]
  count: number
}

async function stock(bench: Bench, days: number): Promise<Stocked> {
  const engine = await embed(bench)
  await fillHistory(engine, days)
  const rows: string[][] = await engine.database.prepare('select id from flights').raw()
  assert(rows.length >= days * FLIGHTS_A_DAY, 'the history is short')
  const ids = rows.flat().filter((_, index) => uniform(`${index}`) < 1 / days)
  return { ...engine, ids, count: days * FLIGHTS_A_DAY }
}

/** Each says whether its answer was right. */
const REQUESTS: Record<string, (engine: Stocked) => Promise<boolean>> = {
  async Get({ client, ids }) {
    const id = ids.pop() as string
    ids.unshift(id)
    const flight = await client.flight(id)
    return flight.id === id && resultOf(flight) === prose()
  },
  List: async ({ client }) => (await client.flights({ limit: PAGE })).items.length === PAGE,
  'List, by squad': async ({ client }) =>
    (await client.flights({ limit: PAGE, squad: 'squad-3' })).items.length === PAGE,
  // The worst case for indexes of one column: each filter is common, and they never meet.
  'List, two filters that no flight meets': async ({ client }) =>
    (await client.flights({ squad: 'squad-3', project: 'project-4' })).items.length === 0,
  'Usage for a day': async ({ client }) =>
    (await client.usage({ from: dayAt(1), to: dayAt(1) })).items[0]?.flights === FLIGHTS_A_DAY,
  'Launch and land a solo': async ({ client }) =>
    resultOf(await client.launch({ task: TASK }, TO_THE_END)) === prose(),
}

/** The same requests on two engines, one with a day's history and one with a hundred days'. */
export const stored: Suite = async (bench) => {
  const small = await stock(bench, 1)
  const large = await stock(bench, bench.size(100, 20))
  const rows: Cell[][] = []
  for (const [name, request] of Object.entries(REQUESTS)) {
    const time = (engine: Stocked): Promise<number> =>
      typical({ count: 10 }, () => request(engine), true)
    rows.push([name, ...(await smallAndLarge(bench.size(11, 3), [small, large], time))])
  }
  return table(
    [
      'Request, p50 in ms',
      ...[small, large].map(({ count }) => `${figure(count)} flights`),
      'Ratio',
    ],
    rows,
  )
}
