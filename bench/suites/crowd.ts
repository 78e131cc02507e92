import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { graphOf, timeFlights } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { criticalPath } from '../harness/graph.ts'
import { percentile } from '../harness/stats.ts'
import { type Cell, ratio, table } from '../harness/table.ts'

const FLIGHTS = 500

/** Each wave has an engine of its own, so that it meets no idle connection that is about to close. */
async function wave(bench: Bench, wait: number, spread: number): Promise<Cell[]> {
  const engine = await serve(bench)
  const graph = await graphOf(engine, 'debate-v1')
  const count = bench.size(FLIGHTS, FLIGHTS / 5)
  await timeFlights(engine, graph, { count: 1, seconds: 2 })
  await bench.mock.traffic()

  const failures: unknown[] = []
  const flights = Array.from({ length: count }, async (_, index) => {
    await sleep((spread * index) / count)
    try {
      return (await timeFlights(engine, graph, { count: 1 }, { wait })).each
    } catch (error) {
      failures.push(error)
      return [Number.POSITIVE_INFINITY]
    }
  })
  const times = (await Promise.all(flights)).flat()
  const { calls } = await bench.mock.traffic()
  await engine.stop()
  if (failures.length) console.error('The first flight to fail:', failures[0])
  assert(calls <= count * graph.nodes.length, 'a call was repeated')

  const ideal = criticalPath(graph, () => wait)
  const ratios = [50, 99].map((rank) => ratio(percentile(times, rank) / ideal))
  return [count - failures.length, failures.length, ideal, ...ratios]
}

/** Hundreds of debates in the air together. A flight that fails counts as endlessly slow. */
export const crowd: Suite = async (bench) => {
  const wait = bench.size(5000, 1000)
  return table(
    ['Launched', 'Landed', 'Failed', 'Critical path, ms', 'p50 over it', 'p99 over it'],
    [
      ['All at once', ...(await wave(bench, wait, 0))],
      ['Spread over one call', ...(await wave(bench, wait, wait))],
    ],
  )
}
