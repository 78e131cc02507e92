import { pinned } from '../contract/pin.ts'
import { FORMAT, type Plan, type Routing } from '../contract/plan.ts'
import type { PlanGraph, PlanNode } from '../contract/plan-node.ts'
import type { Order } from '../contract/requests.ts'
import type { StoredTopology } from '../contract/topology.ts'
import { buildGraph, type Supplies, seatsIn } from './build-graph.ts'
import { checkGraph } from './check-graph.ts'
import type { Stage } from './compose.ts'
import { Faults, type FieldNames } from './faults.ts'
import { withSchema } from './output-nodes.ts'
import { checkPlanSize, preflight, warningsOf } from './preflight.ts'
import { unfold } from './runs.ts'
import { checkSeatNames } from './seats.ts'
import { shapeOf } from './shape.ts'
import { useIssues } from './uses.ts'

/** A plan before its launch gives it an id, a tenant and a time. */
export type CompiledPlan = Omit<Plan, 'id' | 'tenant' | 'createdAt'>

export interface Materials extends Supplies {
  fieldNames?: FieldNames
  stages: Stage[]
  /** The topology that the flight is filed under. */
  lead: StoredTopology
  routing: Routing
}

/** What a request may not set where any topology of the flight is locked, as it could sway a vote. */
const LOCKED_FIELDS = ['effort', 'maxOutputTokens', 'schema', 'rounds', 'sourceMode'] as const

function checkTools({ tools }: Order, nodes: PlanNode[], locked: boolean, faults: Faults): void {
  if (!tools?.length) return
  if (locked)
    faults.add('locked', ['tools'], 'This topology is locked, so a request cannot add tools.')
  else if (!nodes.some((node) => node.actor === 'model' && node.tools.length > 0))
    faults.add(
      'tool_unavailable',
      ['tools'],
      'No node of this flight is a model that can take tools.',
    )
}

/** Lays the launch's `rounds` and `schema` over what its topology says. */
function asLaunched(graph: PlanGraph, { rounds, schema }: Order, faults: Faults): PlanGraph {
  const shaped = schema ? withSchema(graph, schema) : graph
  if (!shaped && faults.isEmpty)
    faults.add(
      'invalid',
      ['schema'],
      "This topology's output is its ballots, which cannot follow a schema.",
    )
  return { ...(shaped ?? graph), rounds: rounds ?? graph.rounds }
}

/** Topologies, templates, seats and a request, as one frozen plan; or every reason why not. */
export function compile(materials: Materials): CompiledPlan {
  const { stages, lead, routing, order, deployment, topologies } = materials
  const faults = new Faults(materials.fieldNames)
  for (const { message } of stages.flatMap(({ topology }) => useIssues(topology, topologies)))
    faults.add('invalid_topology', ['topologyId'], message)
  faults.throwIfAny()
  checkSeatNames(order.seats, seatsIn(stages, materials), faults)
  const graph = asLaunched(buildGraph(stages, materials, faults), order, faults)
  // A node whose seat is empty is missing from the graph, which would only add false faults.
  if (faults.isEmpty) checkGraph(graph, order.sources?.length ?? 0, faults)
  const nodes = unfold(graph)
  const usedAt = ({
    topologyId: id,
    version,
  }: {
    topologyId: string
    version: number
  }): StoredTopology | undefined => topologies.get(pinned({ id, version })) ?? topologies.get(id)
  const used = nodes.flatMap(
    (node) => (node.actor === 'group' && node.use && usedAt(node.use)) || [],
  )
  const locked = [...stages.map(({ topology }) => topology), ...used].some((one) => one.locked)
  checkPlanSize(nodes, faults)
  for (const field of locked ? LOCKED_FIELDS : []) {
    if (order[field] == null) continue
    faults.add('locked', [field], `This topology is locked, so a request cannot set ${field}.`)
  }
  checkTools(order, nodes, locked, faults)
  const { simulated } = preflight(nodes, order.budgetUsd != null, deployment, faults)
  faults.throwIfAny()
  const { strategy } = shapeOf((stages.at(-1) as Stage).topology)
  return {
    format: FORMAT,
    topologyId: lead.id,
    topologyVersion: lead.version,
    kind: lead.kind,
    strategy,
    locked,
    routing,
    squad: order.squad ?? null,
    project: order.project ?? null,
    priority: order.priority ?? null,
    label: order.label ?? null,
    simulated,
    warnings: warningsOf(nodes, deployment),
    budgetUsd: order.budgetUsd ?? null,
    metadata: order.metadata ?? null,
    forkedFrom: null,
    seed: null,
    task: order.task,
    sources: order.sources ?? [],
    ...graph,
  }
}
