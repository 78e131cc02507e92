import { writeFile } from 'node:fs/promises'
import type { Profiler } from 'node:inspector'
import { join } from 'node:path'
import { ROOT } from '../engine/engine.ts'
import { graphOf, timeFlights } from '../engine/fly.ts'
import { embedInspected } from '../engine/inspector.ts'
import type { Suite } from '../harness/bench.ts'
import { type HotSpot, hotSpots } from '../harness/hot-spots.ts'
import { sum } from '../harness/stats.ts'
import { table } from '../harness/table.ts'

const FILE = 'bench/debate.cpuprofile'
const ROWS = 15

const code = (text: string): string => (text ? `\`${text}\`` : '–')

function mainCaller({ callers }: HotSpot): string {
  return [...callers].sort(([, a], [, b]) => b - a)[0]?.[0] ?? ''
}

/** Where the worker's isolate spends an instant debate. It profiles the bundle that ships. */
export const profile: Suite = async (bench) => {
  const engine = await embedInspected(bench)
  const graph = await graphOf(engine, 'debate-v1')
  const load = { count: 1, seconds: bench.size(6, 2), concurrency: 4 }
  await timeFlights(engine, graph, load)
  await engine.inspect('Profiler.enable')
  await engine.inspect('Profiler.setSamplingInterval', { interval: 200 })
  await engine.inspect('Profiler.start')
  await timeFlights(engine, graph, load)
  const { profile: recorded } = await engine.inspect<Profiler.StopReturnType>('Profiler.stop')
  await writeFile(join(ROOT, FILE), JSON.stringify(recorded))
  console.error(`The whole profile is in ${FILE}.`)

  const spots = hotSpots(recorded).filter(({ name }) => name !== '(idle)')
  const samples = sum(spots.map(({ own }) => own))
  const rows = spots
    .sort((a, b) => b.own - a.own)
    .slice(0, ROWS)
    .map((spot) => [
      code(spot.name || '(anonymous)'),
      code(mainCaller(spot)),
      code(spot.place),
      (100 * spot.own) / samples,
      (100 * spot.total) / samples,
    ])
  return table(['Function', 'Mostly under', 'Place', 'Own, %', 'With its callees, %'], rows)
}
