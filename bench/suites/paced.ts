import { type Engine, mockModel } from '../engine/engine.ts'
import { graphOf, launchLive, TASK } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { compare, STREAMING_PEERS } from '../harness/compare.ts'
import { cpuMs } from '../harness/cpu.ts'
import { mean, median, percentile } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

const PACE_MS = 5
const AT_ONCE = 16

/** For each token of some solo flights, the time from the provider's sending it to a viewer's reading it. */
async function lateness(engine: Engine, flights: number): Promise<number[]> {
  const request = { task: TASK, model: mockModel({ pace: PACE_MS, stamped: true }) }
  const late: number[] = []
  const watch = async (): Promise<void> => {
    for await (const event of await launchLive(engine, request)) {
      const stamps = event.type === 'token' ? (event.text.match(/\d{13}/g) ?? []) : []
      late.push(...stamps.map((sent) => Date.now() - Number(sent)))
    }
  }
  await Promise.all(Array.from({ length: flights }, watch))
  return late
}

/** The CPU that a debate takes when its tokens come at a fast model's pace, and a client reads them. */
export const paced: Suite = async (bench) => {
  const engine = await serve(bench)
  const graph = await graphOf(engine, 'debate-v1')
  const job = { graph, task: TASK, live: true }
  const trips = (pace: number) => [{ script: { pace }, expected: prose() }]
  await lateness(engine, AT_ONCE)
  const lateRows: number[][] = []
  for (const flights of [1, AT_ONCE]) {
    const late = await lateness(engine, flights)
    lateRows.push([flights, median(late), percentile(late, 99), Math.max(...late)])
  }
  const results = await compare(bench, engine, {
    peers: STREAMING_PEERS,
    warmUp: { ...job, trips: trips(0), load: { count: 1, seconds: bench.size(10, 2) } },
    rounds: bench.size(5, 1),
    async measure({ pid, run }) {
      const perFlight = async (count: number): Promise<number> => {
        const before = await cpuMs(pid)
        await run({ ...job, trips: trips(PACE_MS), load: { count, concurrency: count } })
        return ((await cpuMs(pid)) - before) / count
      }
      return { busy: await perFlight(AT_ONCE), alone: await perFlight(1) }
    },
  })
  const [ours] = results
  const header = ['Engine', `CPU ms a flight, ${AT_ONCE} at once`, 'Our lead', 'Alone', 'Our lead']
  const rows = results.map(({ name, rounds }) => [
    name,
    ...(['busy', 'alone'] as const).flatMap((load) => {
      const cpuOf = (all: typeof rounds): number => mean(all.map((round) => round[load]))
      return [cpuOf(rounds), cpuOf(rounds) / cpuOf(ours.rounds)]
    }),
  ])
  const lateHeader = ['Flights launched at once', 'Median ms late', 'p99', 'Most']
  return `${table(header, rows)}\n\n${table(lateHeader, lateRows)}`
}
