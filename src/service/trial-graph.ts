import type { PlanGraph } from '../contract/plan-node.ts'
import type { Catalog } from '../store/catalog.ts'
import type { CompiledPlan } from '../topology/compile.ts'
import { hashJson } from '../util/hash.ts'
import type { Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { frozenIntent } from './trial-intent.ts'

// Tells whether two requests would fly the same graph, whatever their topologies are called.

/** What a request would fly, on a task that every topology takes. Such plans are only compared. */
export async function probePlan(
  deps: Deps,
  principal: Principal,
  catalog: Catalog,
  request: object,
): Promise<CompiledPlan> {
  const any = { task: 'Any task.', sources: [{ id: 'any', text: 'Any source.' }] }
  return (await frozenIntent(catalog, { ...request, ...any }).prepare(deps, principal)).compiled
}

/** Leaves out the id of each topology that a group uses, since a copy has the same nodes under a new id. */
function withoutTopologyIds({ rule, tiebreak, rounds, nodes }: PlanGraph): object {
  const own = nodes.map((node) =>
    node.actor === 'group' ? { ...node, use: null, body: withoutTopologyIds(node.body) } : node,
  )
  return { rule, tiebreak, rounds, nodes: own }
}

/** Equal for two plans that would treat a task alike. */
export function graphHash(graph: PlanGraph): Promise<string> {
  return hashJson(withoutTopologyIds(graph))
}
