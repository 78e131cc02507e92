import type { Served } from '../engine/serve.ts'
import { prose } from '../mock/replies.ts'
import type { Script } from '../mock/script.ts'
import type { Bench } from './bench.ts'
import { ALL_PEERS, compare } from './compare.ts'
import type { Graph } from './graph.ts'
import type { Job, Trip } from './job.ts'
import { mean } from './stats.ts'

/** `count` sets of scripts, one for each node, drawn from a label that names the trip and node. */
export function drawScripts(
  graph: Graph,
  count: number,
  draw: (label: string) => Script,
): Record<string, Script>[] {
  return Array.from({ length: count }, (_, trip) =>
    Object.fromEntries(graph.nodes.map(({ id }) => [id, draw(`${trip} ${id}`)])),
  )
}

/** Has every engine fly each trip once, after a warm-up on instant calls. Returns their mean times. */
export async function flyPaced(
  bench: Bench,
  engine: Served,
  job: Pick<Job, 'graph' | 'task' | 'trips'>,
  concurrency: number,
): Promise<{ name: string; time: number }[]> {
  const instant: Trip = { byNode: {}, expected: job.graph.quorum ? 'approved' : prose() }
  const results = await compare(bench, engine, {
    peers: ALL_PEERS,
    warmUp: { ...job, trips: [instant], load: { count: 3, seconds: 1 } },
    rounds: 1,
    measure: ({ run }) => run({ ...job, load: { count: job.trips.length, concurrency } }),
  })
  return results.map(({ name, rounds }) => ({
    name,
    time: mean(rounds.flatMap(({ each }) => each)),
  }))
}
