import assert from 'node:assert/strict'
import { graphOf, TASK } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { ALL_PEERS, compare, STREAMING_PEERS } from '../harness/compare.ts'
import type { PeerId } from '../harness/peers.ts'
import { median, percentile } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

const AT_ONCE = 16

/** Debate on an instant provider, where all of the time is the engine's own. */
function instantDebate(peers: PeerId[], live: boolean): Suite {
  return async (bench) => {
    const engine = await serve(bench)
    const graph = await graphOf(engine, 'debate-v1')
    const trips = [{ expected: prose() }]
    const job = { graph, task: TASK, trips, live }
    const seconds = bench.size(5, 1)

    const results = await compare(bench, engine, peers, async ({ name, run }) => {
      await run({ ...job, load: { count: 1, seconds: bench.size(10, 2), concurrency: 2 } })
      await bench.mock.traffic()
      const { each } = await run({ ...job, load: { count: 5, seconds } })
      const { calls, requestBytes } = await bench.mock.traffic()
      assert.equal(calls, each.length * graph.nodes.length, `${name} made other calls`)
      const busy = await run({ ...job, load: { count: AT_ONCE, seconds, concurrency: AT_ONCE } })
      return { name, each, perSecond: busy.perSecond, sent: requestBytes / each.length / 1000 }
    })

    const [ours] = results
    return table(
      [
        'Engine',
        'p50, ms',
        'p90, ms',
        `Flights/s, ${AT_ONCE} at once`,
        'Our lead, p50',
        'Our lead, flights/s',
        'Sent per flight, kB',
      ],
      results.map(({ name, each, perSecond, sent }) => [
        name,
        median(each),
        percentile(each, 90),
        perSecond,
        median(each) / median(ours.each),
        ours.perSecond / perSecond,
        sent,
      ]),
    )
  }
}

export const debate: Suite = instantDebate(ALL_PEERS, false)
export const live: Suite = instantDebate(STREAMING_PEERS, true)
