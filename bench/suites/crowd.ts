import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { graphOf, timeFlights } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { criticalPath } from '../harness/graph.ts'
import { percentile } from '../harness/stats.ts'
import { type Cell, table } from '../harness/table.ts'

const FLIGHTS = 500

/** Hundreds of debates in the air together. One failed flight fails the suite. */
export const crowd: Suite = async (bench) => {
  const engine = await serve(bench)
  const graph = await graphOf(engine, 'debate-v1')
  const count = bench.size(FLIGHTS, FLIGHTS / 5)
  const wait = bench.size(5000, 1000)
  const ideal = criticalPath(graph, () => wait)
  await timeFlights(engine, graph, { count: 1, seconds: 2 })

  const rows: Cell[][] = []
  for (const [launch, spread] of Object.entries({
    'All at once': 0,
    'Spread over one call': wait,
  })) {
    await bench.mock.traffic()
    const flights = Array.from({ length: count }, async (_, index) => {
      await sleep((spread * index) / count)
      return (await timeFlights(engine, graph, { count: 1 }, { wait })).each
    })
    const times = (await Promise.all(flights)).flat()
    const { calls } = await bench.mock.traffic()
    assert.equal(calls, count * graph.nodes.length, 'a call was repeated')
    const ratios = [50, 99].map((rank) => (percentile(times, rank) / ideal).toFixed(3))
    rows.push([launch, times.length, ideal, ...ratios])
  }
  return table(['Launched', 'Landed', 'Critical path, ms', 'p50 over it', 'p99 over it'], rows)
}
