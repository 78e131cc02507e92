import type { EventOf } from '../contract/events.ts'
import type { Flight } from '../contract/flight.ts'
import type { FlightNode } from '../contract/node.ts'
import { bodyFields, headFields, type Plan, type StoredPlan } from '../contract/plan.ts'
import type { Format1Node, PlanNode } from '../contract/plan-node.ts'
import { NO_USAGE } from '../contract/usage.ts'
import { clip } from '../util/text.ts'

export function pendingNode(node: PlanNode | Format1Node | FlightNode): FlightNode {
  const { nodeId, role, phase, seat, actor, model, agent, target, contract, inputs } = node
  const { name, group, round, item } = node
  const { use, forEach, onlySource } = node as Partial<FlightNode>
  return {
    nodeId,
    ...(name !== undefined && { name, group, round, item }),
    ...(use && { use }),
    ...(forEach && { forEach }),
    ...(onlySource !== undefined && { onlySource }),
    status: 'pending',
    output: null,
    data: null,
    error: null,
    role,
    phase,
    seat,
    actor,
    model,
    agent,
    target,
    contract,
    inputs,
    attempts: [],
    usage: NO_USAGE,
    shown: null,
    reusedFrom: null,
    startedAt: null,
    endedAt: null,
  }
}

const SHARED = Object.keys({ ...headFields, ...bodyFields }) as (keyof Shared)[]
type Shared = Pick<StoredPlan, keyof typeof headFields | keyof typeof bodyFields>

export function titleOf(task: string): string {
  return clip(
    task
      .trimStart()
      .slice(0, 400)
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trimEnd(),
    120,
  )
}

/** A flight's first event. It follows from the plan, so the plan is stored in its place. */
export function opening(plan: StoredPlan): EventOf<'flight.started'> {
  const { format, sources, nodes } = plan
  const shared = Object.fromEntries(SHARED.map((field) => [field, plan[field]])) as Shared
  const { trial, traceContext, launchedBy, continues, startsFrom } = plan as Partial<Plan>
  const flight: Flight = {
    status: 'running',
    output: null,
    verdict: null,
    winner: null,
    error: null,
    usage: NO_USAGE,
    title: titleOf(plan.task),
    ...shared,
    ...(format > 1 && { format, rounds: 1, data: null }),
    ...(continues && { continues }),
    ...(launchedBy && { launchedBy }),
    ...(trial && { trial }),
    ...(traceContext && { traceContext }),
    ...(startsFrom && { startsFrom }),
    endedAt: null,
    sourceIds: sources.map((source) => source.id),
    calls: { total: 0, research: 0, planning: 0, review: 0, retries: 0, toolTurns: 0 },
    tally: null,
    ranking: null,
    findings: null,
    waits: [],
    decisions: [],
    nodes: nodes.map(pendingNode),
  }
  return { type: 'flight.started', seq: 1, at: plan.createdAt, flight }
}
