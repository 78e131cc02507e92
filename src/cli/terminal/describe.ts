import {
  cacheSaving,
  citation,
  cost,
  count,
  elapsed,
  plural,
  tokenFlow,
} from '../../client/amounts.ts'
import { waitName } from '../../client/labels.ts'
import {
  delayOf,
  describeDelay,
  groupProgress,
  lostItems,
  nodeLabel,
  statusOf,
  whoFills,
} from '../../client/nodes.ts'
import type { Flight, FlightSummary, Wait } from '../../contract/flight.ts'
import type { Decision, FlightNode } from '../../contract/node.ts'
import { usageOf } from '../../flight-log/groups.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { FEW_ITEMS, outlineOf } from '../../flight-log/outline.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { isApprovalStale, isNewerThanChecks, outcomeOf } from '../../flight-log/unchecked.ts'
import { rejectionsOf } from '../../flight-log/verdict.ts'
import { table } from './print.ts'
import { clock, line, moment, shellWord } from './text.ts'

/** The first few, and then how many more there are. */
function few<T>(all: T[], describe: (one: T) => string, rest = ''): string[] {
  const more = all.length - FEW_ITEMS
  const shown = all.slice(0, FEW_ITEMS).map(describe)
  return more > 0 ? [...shown, `and ${count(more)} more${rest}`] : shown
}

export function standing(flight: Flight | FlightSummary): string {
  return `${outcomeOf(flight)}${flight.simulated ? ' (simulated)' : ''}`
}

/** What is worth saying of a node beside its status. */
export function remark(flight: Flight, node: FlightNode): string {
  const progress = node.actor === 'group' ? groupProgress(flight, node) : ''
  return [progress, ownRemark(node)].filter(Boolean).join('; ')
}

const COMMAND_REASON_LENGTH = 240

/** A command's reason is pages of its output, whose end says what failed. `show --node` has all of it. */
function reasonOf({ actor }: FlightNode, reason: string): string {
  if (actor !== 'command') return reason
  const characters = [...line(reason)]
  if (characters.length <= COMMAND_REASON_LENGTH) return reason
  return `…${characters.slice(-COMMAND_REASON_LENGTH).join('')}`
}

function ownRemark(node: FlightNode): string {
  if (node.error) return node.error.message
  const delay = delayOf(node)
  if (delay) return describeDelay(delay, (at) => `at ${clock(at)}`)
  const ballot = ballotOf(node)
  if (ballot) return `${ballot.vote}: ${reasonOf(node, ballot.reason)}`
  return node.reusedFrom ? `reused from ${node.reusedFrom}` : ''
}

export function nodeTime({ startedAt, endedAt }: FlightNode): string {
  return startedAt ? elapsed(startedAt, endedAt) : ''
}

export function totals(flight: Flight): string {
  const { calls, usage, createdAt, endedAt, rounds = 1 } = flight
  const saving = cacheSaving(flight)
  return [
    elapsed(createdAt, endedAt),
    ...(rounds > 1 ? [plural(rounds, 'round')] : []),
    plural(calls.total, 'call'),
    `tokens ${tokenFlow(usage)}`,
    `cost ${cost(usage)}${saving && ` (${saving})`}`,
  ].join(', ')
}

export function waitSubject(wait: Wait): string {
  return `${waitName(wait)}${wait.deciders ? ` (for ${wait.deciders.join(', ')})` : ''}`
}

/** The run of a later round or of one item, which a node's plain name would not tell from the others. */
function runOf(flight: Flight, { nodeId }: Wait | Decision): string | undefined {
  const node = findNode(flight, nodeId ?? '')
  return node && (node.group !== undefined || (node.round ?? 1) > 1) ? node.nodeId : undefined
}

function decisionLine(flight: Flight, decision: Decision): string {
  const { by, vote, reason, round } = decision
  const where = runOf(flight, decision) || round ? ` (${waitName(decision)})` : ''
  return `Decided by ${by}${where}: ${vote}: ${reason}`
}

/** With `--node`, a command that is pasted late cannot approve the work of a later round. */
function waitLine(flight: Flight, wait: Wait): string {
  const node = wait.nodeId === null ? '' : ` --node ${shellWord(wait.nodeId)}`
  return `Waits on ${waitSubject(wait)}: flight decide ${flight.id} approve|reject -m REASON${node}`
}

function waitLines(flight: Flight): string[] {
  const waits = flight.waits.filter(({ kind }) => kind === 'person')
  const rest = ': `flight decide` lists every wait.'
  return few(waits, (wait) => waitLine(flight, wait), rest).map(line)
}

/** A list that has lost items looks whole, so they are named. */
export function lostLines(flight: Flight): string[] {
  return lostItems(flight).map(
    ([list, lost]) =>
      `${list.nodeId} has null for ${plural(lost.length, 'item')}: ${few(lost, nodeLabel).join(', ')}.`,
  )
}

/** Only for work that `flight apply` takes without `--force`. */
function applyLine(flight: Flight): string | false {
  const { id, patch, status, verdict, simulated } = flight
  if (!patch?.bytes || isNewerThanChecks(flight, patch)) return false
  const isFit = status === 'landed' && verdict !== 'rejected' && !simulated
  return isFit && `Apply its patch with \`flight apply ${id}\`.`
}

/** How it ended or what it waits for, a fact to a line. */
export function outcomeLines(flight: Flight): string[] {
  const { error, tally, ranking, decisions, findings } = flight
  const scores = ranking?.candidates.map(({ nodeId, mean }) => `${nodeId} ${+mean.toFixed(2)}`)
  const lines = [
    error && `${error.code}: ${error.message}`,
    tally && `Votes: ${tally.approvals} for, ${tally.rejections} against, ${tally.quorum} needed.`,
    isApprovalStale(flight) &&
      'An earlier patch was approved: an agent changed the work after its last check.',
    flight.winner && `Winner: ${flight.winner}. Scores: ${scores?.join(', ')}.`,
    ranking && ranking.tie.length > 0 && `A tie between ${ranking.tie.join(', ')}.`,
    ...lostLines(flight),
    decisions.length > FEW_ITEMS &&
      `The last ${FEW_ITEMS} of ${count(decisions.length)} decisions:`,
    ...decisions.slice(-FEW_ITEMS).map((decision) => decisionLine(flight, decision)),
    ...(findings?.gaps ?? []).map((gap) => `Gap in the evidence: ${gap}`),
    applyLine(flight),
  ]
  return [...lines.flatMap((text) => (text ? [line(text)] : [])), ...waitLines(flight)]
}

/** Why each checker that voted against the output did so. People's reasons are among the outcome's lines. */
export function rejections(flight: Flight): string[] {
  return rejectionsOf(flight)
    .filter(({ by }) => (findNode(flight, by)?.actor ?? 'person') !== 'person')
    .map(({ by, reason }) => line(`${by} rejects: ${reason}`))
}

/** The evidence, and each critique point with its answer. Gaps are among the outcome's lines. */
function findingLines({ findings }: Flight): string[] {
  const evidence = (findings?.evidence ?? []).map(
    (one) => `Evidence: ${one.claim} (${citation(one)}: "${one.quote.replace(/\s+/g, ' ')}")`,
  )
  const points = (findings?.points ?? []).flatMap(({ critic, id, point, decision, reason }) => [
    line(`${id} of ${critic}: ${point}`),
    `  ${line(decision ? `${decision}: ${reason}` : 'unanswered')}`,
  ])
  return [...evidence.map(line), ...points]
}

export function describeFlight(
  flight: Flight,
  all = false,
  followUps: Pick<Flight, 'id' | 'title'>[] = [],
): string {
  const tags = [flight.squad, flight.project, flight.priority, flight.label].filter(Boolean)
  const facts = [
    ['Flight', flight.id],
    ['Topology', `${flight.topologyId}, version ${flight.topologyVersion}`],
    ['Task', flight.title],
    ['Status', standing(flight)],
    ['Launched', moment(flight.createdAt)],
    ['Launched by', flight.launchedBy?.name],
    ['Took', totals(flight)],
    ['Filed under', tags.join(', ')],
    ['Fork of', flight.forkedFrom],
    ['Continues', flight.continues],
    ['Starts from', flight.startsFrom && `the patch of ${flight.startsFrom.flightId}`],
    ...followUps.map(({ id, title }) => ['Continued by', `${id}: ${title}`]),
  ]
  const nodes = outlineOf(flight, { all }).map(({ node }) => [
    nodeLabel(node),
    statusOf(flight, node),
    whoFills(node),
    nodeTime(node),
    cost(usageOf(flight, node)),
    remark(flight, node),
  ])
  const unlisted = flight.nodes.length - nodes.length
  return [
    table(facts.filter(([, value]) => value)),
    table([['NODE', 'STATUS', 'FILLED BY', 'TIME', 'COST', 'NOTE'], ...nodes]),
    unlisted > 0 && `--all lists the other ${plural(unlisted, 'node')}.`,
    findingLines(flight).join('\n'),
    outcomeLines(flight).join('\n'),
    flight.output,
  ]
    .filter(Boolean)
    .join('\n\n')
}
