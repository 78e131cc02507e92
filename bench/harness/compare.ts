import { flyOn } from '../engine/fly.ts'
import type { Served } from '../engine/serve.ts'
import type { Bench } from './bench.ts'
import { flyJob, type Job } from './job.ts'
import type { Timings } from './load.ts'
import { PEERS, type PeerId, startPeer } from './peers.ts'

export const STREAMING_PEERS: PeerId[] = ['langgraph', 'mastra']
export const ALL_PEERS: PeerId[] = [...STREAMING_PEERS, 'langgraph-whole']

export interface Contender {
  name: string
  pid: number
  run(job: Job): Promise<Timings>
}

/** Measures the engine and then each peer, one at a time, so that none takes another's CPU. */
export async function compare<T>(
  bench: Bench,
  engine: Served,
  peers: PeerId[],
  measure: (contender: Contender) => Promise<T>,
): Promise<[T, ...T[]]> {
  const run = (job: Job): Promise<Timings> => flyJob(job, flyOn(engine, job))
  const results: [T, ...T[]] = [await measure({ name: 'Flight engine', pid: engine.pid, run })]
  // Its idle objects are evicted in the background, which would be charged to the peers.
  await engine.stop()
  for (const id of bench.settings.peers ? peers : []) {
    const { pid, ask } = await startPeer(bench, id)
    results.push(await measure({ name: PEERS[id], pid, run: ask }))
  }
  return results
}
