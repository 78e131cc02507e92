import { flyOn } from '../engine/fly.ts'
import type { Served } from '../engine/serve.ts'
import type { Bench } from './bench.ts'
import { flyJob, type Job } from './job.ts'
import type { Timings } from './load.ts'
import { PEERS, type PeerId, startPeer } from './peers.ts'

export const STREAMING_PEERS: PeerId[] = ['langgraph', 'mastra']
export const ALL_PEERS: PeerId[] = [...STREAMING_PEERS, 'langgraph-whole']

interface Contender {
  name: string
  pid: number
  run(job: Job): Promise<Timings>
}

/** What a contender did in each round. */
interface Rounds<T> {
  name: string
  rounds: T[]
}

interface Turns<T> {
  peers: PeerId[]
  rounds: number
  warmUp: Job
  measure(contender: Contender): Promise<T>
}

/**
 * Measures the engine and each peer in turn, so that none takes another's CPU. With several rounds,
 * a machine whose speed drifts is as slow for one as for the others.
 */
export async function compare<T>(
  bench: Bench,
  engine: Served,
  { peers, rounds, warmUp, measure }: Turns<T>,
): Promise<[Rounds<T>, ...Rounds<T>[]]> {
  const run = (job: Job): Promise<Timings> => flyJob(job, flyOn(engine, job))
  const contenders: (Contender & Rounds<T>)[] = [
    { name: 'Flight engine', pid: engine.pid, run, rounds: [] },
  ]
  for (const id of bench.settings.peers ? peers : []) {
    const { pid, ask } = await startPeer(bench, id)
    contenders.push({ name: PEERS[id], pid, run: ask, rounds: [] })
  }
  for (const { run } of contenders) await run(warmUp)
  for (let round = 0; round < rounds; round++)
    for (const contender of contenders) contender.rounds.push(await measure(contender))
  return contenders as [Rounds<T>, ...Rounds<T>[]]
}
