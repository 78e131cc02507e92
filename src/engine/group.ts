import { LIMITS } from '../contract/limits.ts'
import type { Failure, NodeResult } from '../contract/node.ts'
import type { GroupNode, PlanGraph } from '../contract/plan-node.ts'
import { findNode } from '../flight-log/node-index.ts'
import { pendingNode } from '../flight-log/opening.ts'
import { itemsOf, roundOf } from '../topology/runs.ts'
import { visibleSources } from './brief.ts'
import { badPath, readData } from './condition.ts'
import { failedOutcome, type Outcome } from './decide.ts'
import type { StopSignals } from './execute.ts'
import { flyGraph } from './fly-graph.ts'
import type { EngineHost } from './host.ts'
import { readUserValue } from './outputs/user-schema.ts'
import { done, failed, skipped } from './results.ts'
import { type Flown, nextRound, type Run } from './rounds.ts'
import type { NodeRunner } from './run-node.ts'

// `rounds`, `forEach` and `use` are one mechanism: a group runs its frozen body some number of
// times. The flight itself is the outermost group, and has no node.

type Step = Run | { outcome: Outcome }

const TOO_MANY_NODES: Failure = {
  code: 'limit_exceeded',
  message: `A flight is limited to ${LIMITS.flightNodes} nodes, with all its rounds and items.`,
}

/** One entry for each item, which is its source's id if it is a source. A list is never cut. */
function itemsFor(host: EngineHost, group: GroupNode): (string | undefined)[] | NodeResult {
  const { nodeId, forEach } = group
  if (!forEach || forEach.list === 'sources')
    return visibleSources(host.plan, group).map(({ id }) => id)
  const list = readData(host, forEach.list)
  if (!Array.isArray(list)) return badPath(nodeId, forEach.list, 'a list', list)
  if (list.length <= forEach.maxItems) return list.map(() => undefined)
  return failed(
    'too_many_items',
    `"${nodeId}" got ${list.length} items, and its maxItems is ${forEach.maxItems}.`,
  )
}

/** Which run is next, or how the group ends. It reads only the journal, so a restart changes nothing. */
function step(
  host: EngineHost,
  body: PlanGraph,
  group: GroupNode | undefined,
  earlier: Flown[],
): Step {
  const last = earlier.at(-1)
  if (last) {
    const { verdict, isRepeat } = last.outcome
    const mayGoOn = verdict === 'rejected' && !isRepeat && last.round < body.rounds
    return (mayGoOn && nextRound(host, body, group, earlier)) || { outcome: last.outcome }
  }
  if (!group?.forEach) return { graph: group ? roundOf(body, group) : body, round: 1 }
  const items = itemsFor(host, group)
  if (Array.isArray(items)) return { graph: itemsOf(group, items), round: 1 }
  return { outcome: failedOutcome(items.error as Failure) }
}

/** Each item has been checked already. This is for what a schema says of the list, such as its length. */
function heldToSchema(outcome: Outcome, group: GroupNode | undefined): Outcome {
  if (!group?.schema || !Array.isArray(outcome.data)) return outcome
  const mayLose = group.body.rule.type === 'collect' && group.body.rule.maxFailures > 0
  const items = outcome.data.filter((item) => item !== null || !mayLose)
  const read = readUserValue(group.schema, items)
  if (!('fault' in read)) return outcome
  const message = `The list of "${group.nodeId}" does not fit its schema. ${read.fault}`
  return failedOutcome({ code: 'invalid', message })
}

export async function flyGroup(
  host: EngineHost,
  group: GroupNode | undefined,
  runner: NodeRunner,
  stop: StopSignals,
): Promise<Outcome> {
  const earlier: Flown[] = []
  for (;;) {
    const next = step(host, group?.body ?? host.plan, group, earlier)
    if ('outcome' in next) return heldToSchema(next.outcome, group)
    const flight = host.flight()
    const added = next.graph.nodes.filter(({ nodeId }) => !findNode(flight, nodeId))
    if (added.length > 0) {
      if (stop.signal.aborted) return { ...failedOutcome(stop.signal.reason), status: 'cancelled' }
      if (flight.nodes.length + added.length > LIMITS.flightNodes)
        return failedOutcome(TOO_MANY_NODES)
      host.record({ type: 'run.started', nodes: added.map(pendingNode) })
    }
    earlier.push({
      ...next,
      outcome: await flyGraph(host, next, group?.nodeId ?? null, runner, stop),
    })
  }
}

/** A group's outcome as the result of its node. */
export function resultOfGroup({
  status,
  error,
  output,
  data,
  verdict,
  reason,
  patch,
}: Outcome): NodeResult {
  if (error) return status === 'cancelled' ? skipped(error) : failed(error.code, error.message)
  return {
    ...done(output ?? '', data),
    ...(verdict && { verdict, reason }),
    ...(patch && { patch }),
  }
}
