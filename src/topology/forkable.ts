import { namesTopology } from '../contract/pin.ts'
import type { Plan } from '../contract/plan.ts'
import type { PlanGraph, PlanNode } from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import { isGate, type NodeDefinition, type StoredTopology } from '../contract/topology.ts'
import { quote } from '../util/suggest.ts'
import { compose } from './compose.ts'
import { unfold } from './runs.ts'
import type { Topologies } from './uses.ts'

/** Each topology that a plan was made from, with its graph as it was frozen. */
export function originsOf(plan: Plan): { topologyId: string; graph: PlanGraph }[] {
  const used = unfold(plan).flatMap((node) =>
    node.actor === 'group' && node.use ? { topologyId: node.use.topologyId, graph: node.body } : [],
  )
  return [{ topologyId: plan.topologyId, graph: plan }, ...used]
}

function isSameGate(
  { nodeId, deciders, js, command, use }: NodeDefinition,
  node: PlanNode,
): boolean {
  const single = (node.actor === 'group' && node.forEach && node.body.nodes[0]) || node
  if (node.nodeId !== nodeId) return false
  if (single.actor === 'group')
    return Boolean(use && single.use && namesTopology(use, single.use.topologyId))
  if (!node.gate || use) return false
  if (single.actor === 'person')
    return !js && !command && `${single.deciders}` === `${deciders ?? null}`
  return single.actor === 'script' ? single.js === js : Boolean(command)
}

/** A gate that the topology has now, and that a graph made from an older version lacks. */
function gateAddedSince(graph: PlanGraph, topology: StoredTopology): string | undefined {
  // A used topology may hold a gate.
  return compose([{ topology, phase: null, takesTools: false }])
    .nodes.filter(({ definition, contract }) => definition.use || isGate(definition, contract))
    .find(({ definition }) => !graph.nodes.some((node) => isSameGate(definition, node)))?.nodeId
}

/** Nor is a request for an older version. A route or a `use` may name one, since only an admin writes those. */
export function checkRequestedVersion(
  plan: PlanGraph & { topologyVersion: number },
  newest: StoredTopology,
): void {
  if (plan.topologyVersion === newest.version) return
  const gate = gateAddedSince(plan, newest)
  if (!newest.locked && !gate) return
  const why = gate
    ? `Who must approve at ${quote(gate)} has changed since version ${plan.topologyVersion}`
    : 'This topology is locked'
  const message = `${why}, so a request can name only version ${newest.version}.`
  throw Problem.of('locked', [{ path: 'topologyId', message }])
}

/** An older flight is no way round a lock, or a gate, that one of its topologies has now. */
export function checkForkable(plan: Plan, current: Topologies<StoredTopology>): void {
  for (const { topologyId, graph } of originsOf(plan)) {
    const topology = current.get(topologyId)
    if (plan.locked || topology?.locked)
      throw new Problem('locked', 'This topology is locked, so its flights cannot be forked.')
    const added = topology && gateAddedSince(graph, topology)
    if (!added) continue
    throw new Problem(
      'locked',
      `Who must approve at ${quote(added)} has changed since this flight, so it cannot be forked. Launch a new one.`,
    )
  }
}
