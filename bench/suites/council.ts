import { TASK } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { council as councilOf, save } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import { drawScripts, flyPaced } from '../harness/paced.ts'
import { normal, uniform } from '../harness/random.ts'
import { mean } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import type { Script } from '../mock/script.ts'

const VOTERS = 9
const MAJORITY = 5

/** Log-normal with a median of half a second; one voter in five rejects. */
function voter(label: string): Script {
  const wait = Math.ceil(Math.min(500 * Math.exp(normal(label)), 8000))
  return { wait, reject: uniform(`${label} vote`) < 0.2 }
}

/** The verdict, and the moment when the ballot that settles it arrives. */
function outcome(voters: Script[]): { expected: string; decidedAt: number } {
  const rejected = voters.filter(({ reject }) => reject).length >= MAJORITY
  const waits = voters.filter(({ reject }) => reject === rejected).map(({ wait = 0 }) => wait)
  const decidedAt = waits.sort((a, b) => a - b)[MAJORITY - 1] ?? 0
  return { expected: rejected ? 'rejected' : 'approved', decidedAt }
}

export const council: Suite = async (bench) => {
  const engine = await serve(bench)
  const graph = await save(engine, councilOf(VOTERS))
  const trips = drawScripts(graph, bench.size(24, 6), voter).map((byNode) => ({
    byNode,
    ...outcome(Object.values(byNode)),
  }))
  const ideal = mean(trips.map(({ decidedAt }) => decidedAt))

  const results = await flyPaced(bench, engine, { graph, task: TASK, trips }, 6)
  const ours = results[0]?.time ?? Number.NaN
  return table(
    ['Engine', 'Mean time to verdict, ms', 'Over the deciding ballot', 'Our lead'],
    results.map(({ name, time }) => [name, time, time / ideal, time / ours]),
  )
}
