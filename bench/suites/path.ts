import { TASK } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { save, seatPerNode } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import { criticalPath } from '../harness/graph.ts'
import { drawScripts, flyPaced } from '../harness/paced.ts'
import { uniform } from '../harness/random.ts'
import { mean } from '../harness/stats.ts'
import { ratio, table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

/** Debate with uneven calls, against the longest chain of those same calls. */
export const path: Suite = async (bench) => {
  const engine = await serve(bench)
  const graph = await save(engine, await seatPerNode(engine, 'debate-v1'))
  const scripts = drawScripts(graph, bench.size(9, 3), (label) => ({
    wait: Math.round(500 + 1000 * uniform(label)),
  }))
  const trips = scripts.map((byNode) => ({ byNode, expected: prose() }))
  const ideal = mean(
    scripts.map((byNode) => criticalPath(graph, ({ id }) => byNode[id]?.wait ?? 0)),
  )

  const results = await flyPaced(bench, engine, { graph, task: TASK, trips }, 3)
  const rows = results.map(({ name, time }) => [name, time, ideal, ratio(time / ideal)])
  return table(['Engine', 'Mean flight, ms', 'Mean critical path, ms', 'Ratio'], rows)
}
