import type { VNode } from 'preact'
import { count } from '../../client/amounts.ts'
import {
  delayOf,
  describeDelay,
  failedTry,
  groupProgress,
  lostBy,
  statusOf,
  whoFills,
} from '../../client/nodes.ts'
import type { Flight } from '../../contract/flight.ts'
import { type FlightNode, hasEnded } from '../../contract/node.ts'
import type { ScoresData } from '../../contract/outputs.ts'
import { delayWithin, membersOf, nameOf } from '../../flight-log/groups.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { words } from '../format.ts'
import type { Card } from '../graph/card.tsx'
import { withParams } from '../router.ts'
import { toneOf } from '../ui/badge.tsx'
import { replyOf } from './patch.tsx'

export function nodeOf(flight: Flight, nodeId?: string | null): FlightNode | undefined {
  return findNode(flight, nodeId ?? '')
}

/** A list is filled by whatever fills its items. */
export function oneRunOf(flight: Flight, node: FlightNode): FlightNode {
  return (node.forEach && membersOf(flight, node.nodeId)[0]) || node
}

/** A person who has decided is known by the name of their key. */
export function whoFilled(flight: Flight, node: FlightNode): string {
  const { decisions } = flight
  const decision = node.actor === 'person' && decisions.find(({ nodeId }) => nodeId === node.nodeId)
  return decision ? decision.by : whoFills(oneRunOf(flight, node))
}

/** Whether a launch or a fork may say who fills it. */
export function hasSeat({ actor }: Pick<FlightNode, 'actor'>): boolean {
  return actor === 'model' || actor === 'agent' || actor === 'command'
}

export function scoresOf({ contract, data }: FlightNode): ScoresData['scores'] {
  return contract === 'scores' && data ? data.scores : []
}

/** The nearest nodes above one that fit, on each path. Earlier rounds are left out. */
export function nearestAbove(
  flight: Flight,
  node: FlightNode,
  fits: (node: FlightNode) => boolean,
): FlightNode[] {
  const reached = new Set([node])
  for (const one of reached) {
    if (one !== node && fits(one)) continue
    for (const { fromNode, lastRound } of one.inputs) {
      const parent = !lastRound && findNode(flight, fromNode)
      if (parent) reached.add(parent)
    }
  }
  return [...reached].slice(1).filter(fits)
}

const MOST_NAMES = 12

/** Such as `plan, read (40 items), merge`. */
export function namesOf(nodes: FlightNode[]): string {
  const items = new Map<string, number>()
  for (const node of nodes) {
    const isItem = node.item !== undefined
    const name = isItem ? `${node.group}` : nameOf(node)
    items.set(name, (items.get(name) ?? 0) + Number(isItem))
  }
  const names = [...items].map(([name, many]) =>
    many > 0 ? `${name} (${count(many)} of its items)` : name,
  )
  const rest = names.length - MOST_NAMES
  return `${names.slice(0, MOST_NAMES).join(', ')}${rest > 0 ? ` and ${count(rest)} more` : ''}`
}

function moment(at: string | number): string {
  const date = new Date(at)
  const isToday = date.toDateString() === new Date().toDateString()
  return isToday ? date.toLocaleTimeString() : date.toLocaleString()
}

/** Why the node waits for its provider or tries again, and until when, if it does. */
export function delayNote(node: FlightNode): string | undefined {
  const delay = delayOf(node)
  if (delay) return describeDelay(delay, (at) => `at ${moment(at)}`)
  const failed = failedTry(node)
  if (!failed) return undefined
  const { outcome, message = '', endedAt, retryAfterMs } = failed
  const isPausing = retryAfterMs && failed === node.attempts.at(-1)
  const when = isPausing ? ` after ${moment(Date.parse(`${endedAt}`) + retryAfterMs)}` : ''
  const number = node.attempts.indexOf(failed) + 1
  return `Trying again${when}. Attempt ${number} ended as ${words(`${outcome}`)}. ${message}`.trim()
}

/** What a node that has said nothing yet is waiting for. */
export function idleNote(flight: Flight, node: FlightNode): string {
  const { status, agent, nodeId, inputs } = node
  const wait = flight.waits.find((one) => one.nodeId === nodeId)
  if (wait && status === 'waiting') {
    const who = agent
      ? `a runner that has the agent ${agent}`
      : (wait.deciders?.join(' or ') ?? 'a person')
    return `Waiting for ${who}, until ${moment(wait.deadline)}.`
  }
  if (status !== 'pending') return 'Working…'
  const parents = inputs.flatMap(({ fromNode }) => findNode(flight, fromNode) ?? [])
  const unfinished = namesOf(parents.filter((parent) => !hasEnded(parent)))
  return unfinished ? `Not started. It waits for ${unfinished}.` : 'Not started.'
}

/** A voter that has voted is known by its vote. */
export function stateOf(flight: Flight, node: FlightNode): string {
  return ballotOf(node)?.vote ?? statusOf(flight, node)
}

/** What a node is doing or has done, where there is room for a few lines. */
export function summaryOf(flight: Flight, node: FlightNode): string {
  const said = node.error?.message ?? ballotOf(node)?.reason ?? replyOf(node)
  if (node.actor !== 'group') return (!delayOf(node) && draftOf(node)) || (delayNote(node) ?? said)
  const progress = groupProgress(flight, node)
  const more = delayWithin(flight, node)?.message ?? (node.forEach && !node.error ? '' : said)
  return [progress, more].filter(Boolean).join('. ')
}

export function cardOf(flight: Flight, node: FlightNode): Card {
  const state = stateOf(flight, node)
  return {
    id: node.nodeId,
    inputs: node.inputs,
    caption: whoFills(oneRunOf(flight, node)),
    state,
    tone: lostBy(flight, node).length > 0 ? 'warn' : toneOf(state),
    tag: node.forEach && 'each',
    stacked: node.actor === 'group',
    text: summaryOf(flight, node),
    streaming: node.draft !== undefined && !delayOf(node),
  }
}

export function NodeLink({ id, label = id }: { id: string; label?: string }): VNode {
  return (
    <a class="node-link" href={withParams({ node: id })}>
      {label}
    </a>
  )
}

/** The head of a node's card: its name, and who fills it. */
export function NodeHead({ flight, node }: { flight: Flight; node: FlightNode }): VNode {
  return (
    <div>
      <NodeLink id={node.nodeId} />
      <div class="mono muted">{whoFilled(flight, node)}</div>
    </div>
  )
}

/** How much of a growing reply stays in view. All of it is there once it is complete. */
const DRAFT_TAIL = 4000

/** The end of what a node is writing. A structured reply comes as JSON, of which this is the words. */
export function draftOf({ draft, contract }: FlightNode): string | undefined {
  if (draft === undefined) return undefined
  // The cut moves seldom, so that lines stay put while more words arrive.
  const start = Math.max(0, Math.floor(draft.length / DRAFT_TAIL) - 1) * DRAFT_TAIL
  const tail = `${start > 0 ? '…' : ''}${draft.slice(start)}`
  if (contract === 'text') return tail
  return tail
    .replace(/\\n|"\s*\}\s*\]?,?/g, '\n')
    .replace(/"?\s*,\s*"\w+":\s*\[?"?/g, ' · ')
    .replace(/\s*\{\s*"\w+":\s*\[?"?/g, '\n')
    .replace(/^\s*"\w+":\s*\[?"?/gm, '')
    .replaceAll('\\"', '"')
    .trimStart()
}
