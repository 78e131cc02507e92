import type { DryRun, Flight, FlightStatus } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { PlanNode } from '../../contract/plan-node.ts'
import { countItems, delayWithin } from '../../flight-log/groups.ts'
import { outlineOf } from '../../flight-log/outline.ts'
import { rejectionsOf } from '../../flight-log/verdict.ts'
import { withBallots } from '../ballots.ts'
import type { Call } from '../route.ts'

const NEXT: Partial<Record<FlightStatus, string>> = {
  running: 'It goes on. Call get_flight with this id.',
  waiting:
    'A person must decide, in the console or with `flight decide`. Tell your user. To wait for that, call get_flight with this id and until: "ended".',
}

const REJECTED =
  'The work in `output` failed its review. Do not use it as the answer: `rejections` says why.'

function nextStep({ status, verdict, nodes }: Flight): string | undefined {
  if (verdict === 'rejected') return REJECTED
  const isDelayed = status === 'running' && nodes.some(({ delay }) => delay)
  return isDelayed
    ? `It is waiting for a provider, as \`nodes[].delay\` says, and a second flight would only wait too. ${NEXT.running}`
    : NEXT[status]
}

/** Of waits and of decisions: a list of items may have one for each. */
const MOST_LISTED = 20

function nodeOutline(flight: Flight, node: FlightNode, withOutput: boolean): object {
  const { nodeId, model, status, error, verdict, onlySource, output } = node
  const delay = node.forEach ? delayWithin(flight, node) : node.delay
  return {
    ...{ nodeId, model, status, error, verdict, onlySource, delay },
    ...(node.forEach && { items: countItems(flight, node) }),
    ...(withOutput && { output }),
  }
}

/** A reader pays for every token, so the task and the workings are left out. */
export async function outline(call: Call, brief: Flight, nodeOutputs = false): Promise<object> {
  const flight = await withBallots(call, brief)
  const { id, topologyId, status, simulated, output, verdict, winner, error } = flight
  const { tally, ranking, findings, waits, decisions, warnings, usage, data, rounds } = flight
  const next = nextStep(flight)
  return {
    // Before the output, since a client cuts a long result at its end.
    ...{ id, topologyId, status, simulated, verdict, winner, error, rounds },
    continues: flight.continues,
    ...(next && { next }),
    ...(verdict === 'rejected' && { rejections: rejectionsOf(flight) }),
    output,
    ...(data != null && { data }),
    ...{ tally, ranking, findings, warnings, usage },
    cacheSavedUsd: flight.cacheSavedUsd,
    waits: waits.slice(0, MOST_LISTED),
    ...(waits.length > MOST_LISTED && { moreWaits: waits.length - MOST_LISTED }),
    decisions: decisions.slice(-MOST_LISTED),
    ...(decisions.length > MOST_LISTED && { earlierDecisions: decisions.length - MOST_LISTED }),
    nodes: outlineOf(flight).map(({ node }) => nodeOutline(flight, node, nodeOutputs)),
  }
}

function withoutTemplate(node: PlanNode): object {
  if (node.actor !== 'group') return { ...node, template: undefined }
  return { ...node, body: { ...node.body, nodes: node.body.nodes.map(withoutTemplate) } }
}

export function planOutline(plan: DryRun): object {
  return { ...plan, nodes: plan.nodes.map(withoutTemplate) }
}
