import { prose } from '../mock/replies.ts'
import type { Script } from '../mock/script.ts'
import type { Contender } from './compare.ts'
import type { Graph } from './graph.ts'
import type { Job, Trip } from './job.ts'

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

/** Warms a contender up on instant calls, then flies each trip once. Returns their times. */
export async function flyPaced(
  { run }: Contender,
  job: Pick<Job, 'graph' | 'task' | 'trips'>,
  concurrency: number,
): Promise<number[]> {
  const instant: Trip = { byNode: {}, expected: job.graph.quorum ? 'approved' : prose() }
  await run({ ...job, trips: [instant], load: { count: 3, seconds: 1 } })
  return (await run({ ...job, load: { count: job.trips.length, concurrency } })).each
}
