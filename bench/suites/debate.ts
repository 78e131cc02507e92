import assert from 'node:assert/strict'
import { graphOf, TASK } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { ALL_PEERS, compare, STREAMING_PEERS } from '../harness/compare.ts'
import type { Timings } from '../harness/load.ts'
import type { PeerId } from '../harness/peers.ts'
import { mean, median, percentile } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

const AT_ONCE = 16

const timeOf = (rounds: Timings[], rank: number): number =>
  percentile(
    rounds.flatMap(({ each }) => each),
    rank,
  )

const rateOf = (rounds: Timings[]): number => median(rounds.map(({ perSecond }) => perSecond))

/** Debate on an instant provider, where all of the time is the engine's own. */
function instantDebate(peers: PeerId[], live: boolean): Suite {
  return async (bench) => {
    const engine = await serve(bench)
    const graph = await graphOf(engine, 'debate-v1')
    const trips = [{ expected: prose() }]
    const job = { graph, task: TASK, trips, live }

    const results = await compare(bench, engine, {
      peers,
      warmUp: { ...job, load: { count: 1, seconds: bench.size(10, 2), concurrency: 2 } },
      rounds: bench.size(10, 1),
      async measure({ name, run }) {
        const busy = await run({
          ...job,
          load: { count: AT_ONCE, seconds: 2, concurrency: AT_ONCE },
        })
        await bench.mock.traffic()
        const { each } = await run({ ...job, load: { count: 5, seconds: 1 } })
        const { calls, requestBytes } = await bench.mock.traffic()
        assert.equal(calls, each.length * graph.nodes.length, `${name} made other calls`)
        return { each, perSecond: busy.perSecond, sent: requestBytes / each.length / 1000 }
      },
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
      results.map(({ name, rounds }) => [
        name,
        timeOf(rounds, 50),
        timeOf(rounds, 90),
        rateOf(rounds),
        timeOf(rounds, 50) / timeOf(ours.rounds, 50),
        rateOf(ours.rounds) / rateOf(rounds),
        mean(rounds.map(({ sent }) => sent)),
      ]),
    )
  }
}

export const debate: Suite = instantDebate(ALL_PEERS, false)
export const live: Suite = instantDebate(STREAMING_PEERS, true)
