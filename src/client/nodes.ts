import type { Condition, ItemList } from '../contract/control.ts'
import type { Flight } from '../contract/flight.ts'
import type { Attempt, Delay, FlightNode } from '../contract/node.ts'
import type { Input, PlanNode } from '../contract/plan-node.ts'
import type { Topology } from '../contract/topology.ts'
import {
  countItems,
  describeCounts,
  itemState,
  lastRound,
  membersOf,
  nodesOfRound,
} from '../flight-log/groups.ts'
import { fillerOf } from '../flight-log/independence.ts'
import { findNode } from '../flight-log/node-index.ts'
import { outlineOf } from '../flight-log/outline.ts'
import { ballotOf, isBypassed } from '../flight-log/standing.ts'
import { valueAt } from '../util/json-pointer.ts'
import { plural } from './amounts.ts'
import { NOT_TAKEN } from './labels.ts'

// How a node stands, as the CLI and the console both show it.

/** A delay is live state, so one that outlasts its node's run is stale. */
export function delayOf({ status, delay }: FlightNode): Delay | undefined {
  return status === 'running' ? delay : undefined
}

/** The time comes first, since a narrow screen cuts the end. `when` writes it for its reader. */
export function describeDelay({ message, until }: Delay, when: (at: string) => string): string {
  return until ? `Next try ${when(until)}. ${message}` : message
}

/** The attempt that went wrong, of a node that is trying again or about to. */
export function failedTry({ status, attempts }: FlightNode): Attempt | undefined {
  const last = status === 'running' ? attempts.findLast(({ outcome }) => outcome) : undefined
  return last && !['ok', 'tool_use', 'aborted'].includes(`${last.outcome}`) ? last : undefined
}

/** Its status, or a word that says more: why it waits, or why it did not finish. */
export function statusOf(flight: Flight, node: FlightNode): string {
  if (isBypassed(node)) return NOT_TAKEN
  if (node.status === 'skipped' && node.error?.code === 'cancelled') return 'cancelled'
  if (node.status === 'skipped' && node.startedAt !== null) return 'stopped'
  if (node.actor === 'group') return itemState(flight, node)
  return delayOf(node)?.reason ?? (failedTry(node) ? 'retrying' : node.status)
}

interface Filled extends Pick<FlightNode, 'actor' | 'model' | 'agent'> {
  use?: { topologyId: string } | null
}

/** Who or what fills a node of a flight or of a plan. */
export function whoFills(node: Filled): string {
  if (node.actor === 'script') return 'JavaScript'
  if (node.actor === 'command') return `command ${node.agent}`
  if (node.actor === 'group') return node.use ? `uses ${node.use.topologyId}` : 'for each item'
  return fillerOf(node) ?? 'a person'
}

/** A plan's node as one run of it is filled: for a `forEach`, the node that it repeats. */
export function repeatedBy(node: PlanNode): PlanNode {
  return (node.actor === 'group' && node.forEach && node.body.nodes[0]) || node
}

export function describeList(list: ItemList): string {
  return list === 'sources' ? 'for each source' : `for each item of ${list.node}${list.path}`
}

const SIGNS = { equals: '=', notEquals: '≠', below: '<', atLeast: '≥' }

export function describeCondition(when: Condition): string {
  const [test] = Object.entries(SIGNS).flatMap(([name, sign]) => {
    const value = Reflect.get(when, name)
    return value === undefined ? [] : `${sign} ${JSON.stringify(value)}`
  })
  return `if ${when.node}${when.path} ${test}`
}

/** `calls` counts one pass with one item, so it is not given where a flight may make any number. */
export function describeCalls({ nodes, rounds }: Topology, calls: number, each = ''): string {
  if (nodes.some(({ forEach }) => forEach)) return 'calls vary'
  if (nodes.some(({ use }) => use)) return `calls vary, ${calls} in one pass`
  const counted = `${nodes.some(({ when }) => when) ? 'up to ' : ''}${plural(calls, 'call')}`
  return (rounds ?? 1) > 1 ? `${counted} a round` : `${counted}${each}`
}

/** How far a group has come: its items in figures, or its round after the first. */
export function groupProgress(flight: Flight, group: FlightNode): string {
  const { nodeId, forEach, status } = group
  const hasList = forEach && (status === 'done' || membersOf(flight, nodeId).length > 0)
  if (hasList) return describeCounts(countItems(flight, group))
  return lastRound(flight, nodeId) > 1 ? `round ${lastRound(flight, nodeId)}` : ''
}

/** The nodes that do work, and so are counted: no group, and none on a branch not taken. */
export function workingNodes({ nodes }: Flight): FlightNode[] {
  return nodes.filter((node) => node.actor !== 'group' && !isBypassed(node))
}

/** The items that a `forEach` finished without. */
export function lostBy(flight: Flight, { forEach, status, nodeId }: FlightNode): FlightNode[] {
  if (!forEach || status !== 'done') return []
  return membersOf(flight, nodeId).filter(
    (item) => item.status === 'failed' || ballotOf(item)?.vote === 'reject',
  )
}

/** The lists in the last round that have null for some items, with those items. */
export function lostItems(flight: Flight): [FlightNode, FlightNode[]][] {
  return outlineOf(flight, { pick: (group) => nodesOfRound(flight, group?.nodeId) })
    .map(({ node }): [FlightNode, FlightNode[]] => [node, lostBy(flight, node)])
    .filter(([, lost]) => lost.length > 0)
}

/** Its id and, for a run on one source, that source. */
export function nodeLabel({ nodeId, item, onlySource }: FlightNode): string {
  return item === undefined || onlySource === undefined ? nodeId : `${nodeId} (${onlySource})`
}

/** The one item that an input with a `pointer` gives its node, as text. */
export function itemText(flight: Flight, { fromNode, pointer = '' }: Input): string {
  const value = valueAt(findNode(flight, fromNode)?.data, pointer)
  return typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? '')
}
