import { LIMITS } from '../../src/contract/limits.ts'
import { timeFlights } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { deep, save, wide } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import type { Graph } from '../harness/graph.ts'
import { median } from '../harness/stats.ts'
import { type Cell, table } from '../harness/table.ts'

const FEW = 25

/** Whether a node costs more in a large graph than in a small one. */
export const nodes: Suite = async (bench) => {
  const engine = await serve(bench)
  const load = { count: 3, seconds: bench.size(2, 0.5) }
  const perNode = async (graph: Graph): Promise<number> =>
    median((await timeFlights(engine, graph, load)).each) / graph.nodes.length

  const rows: Cell[][] = []
  for (const [name, shape] of Object.entries({ Wide: wide, Deep: deep })) {
    const small = await save(engine, shape(FEW))
    const large = await save(engine, shape(LIMITS.nodes))
    await perNode(small)
    const [few, many] = [await perNode(small), await perNode(large)]
    rows.push([name, few, many, many / few])
  }
  return table(
    ['Shape', `ms per node, ${FEW} nodes`, `ms per node, ${LIMITS.nodes} nodes`, 'Ratio'],
    rows,
  )
}
