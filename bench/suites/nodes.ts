import { LIMITS } from '../../src/contract/limits.ts'
import { timeFlights } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { deep, save, wide } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import type { Graph } from '../harness/graph.ts'
import { smallAndLarge } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { type Cell, table } from '../harness/table.ts'

const FEW = 25

/** Whether a node costs more in a large graph than in a small one. */
export const nodes: Suite = async (bench) => {
  const engine = await serve(bench)
  const load = { count: 1, seconds: 1 }
  const perNode = async (graph: Graph): Promise<number> =>
    median((await timeFlights(engine, graph, load)).each) / graph.nodes.length

  const rows: Cell[][] = []
  for (const [name, shape] of Object.entries({ Wide: wide, Deep: deep })) {
    const small = await save(engine, shape(FEW))
    const large = await save(engine, shape(LIMITS.nodes))
    rows.push([name, ...(await smallAndLarge(bench.size(11, 1), [small, large], perNode))])
  }
  return table(
    ['Shape', `ms per node, ${FEW} nodes`, `ms per node, ${LIMITS.nodes} nodes`, 'Ratio'],
    rows,
  )
}
