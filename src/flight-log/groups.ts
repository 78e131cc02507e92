import type { Flight, Wait } from '../contract/flight.ts'
import type { Delay, FlightNode } from '../contract/node.ts'
import { sumUsage, type Usage } from '../contract/usage.ts'
import { findNode } from './node-index.ts'
import { ballotOf } from './standing.ts'

// A flight's nodes are one flat list. These read it as the tree that it is: the flight and each
// `use` node hold rounds, and each `forEach` node holds items.

type Nodes = Pick<Flight, 'nodes'>

const memberLists = new WeakMap<FlightNode[], Map<string | undefined, FlightNode[]>>()

/** The nodes directly in a group or, with none, in the flight itself. */
export function membersOf({ nodes }: Nodes, groupId?: string): FlightNode[] {
  let lists = memberLists.get(nodes)
  if (!lists) {
    lists = new Map()
    for (const node of nodes) {
      const list = lists.get(node.group) ?? []
      list.push(node)
      lists.set(node.group, list)
    }
    memberLists.set(nodes, lists)
  }
  return lists.get(groupId) ?? []
}

/** Every node inside a group, however deep. */
function nodesWithin(flight: Nodes, { nodeId }: FlightNode): FlightNode[] {
  return membersOf(flight, nodeId).flatMap((node) =>
    node.actor === 'group' ? [node, ...nodesWithin(flight, node)] : node,
  )
}

/** What a node has spent. A group spends only through the nodes inside it. */
export function usageOf(flight: Nodes, node: FlightNode): Usage {
  if (node.actor !== 'group') return node.usage
  return sumUsage(nodesWithin(flight, node).map(({ usage }) => usage))
}

/** A node and the groups round it, from the outside in. */
export function lineageOf(flight: Nodes, nodeId: string | undefined): FlightNode[] {
  const node = nodeId === undefined ? undefined : findNode(flight, nodeId)
  return node ? [...lineageOf(flight, node.group), node] : []
}

/** The id that its topology gives it, which is how `flight.rule` names it. */
export const nameOf = ({ name, nodeId }: FlightNode): string => name ?? nodeId

export function lastRound(flight: Nodes, groupId?: string): number {
  return membersOf(flight, groupId).at(-1)?.round ?? 1
}

/** A topology's nodes as they stood in one round: its own, and those kept from earlier ones. */
export function nodesOfRound(
  flight: Nodes,
  groupId?: string,
  round: number = lastRound(flight, groupId),
): FlightNode[] {
  const flown = membersOf(flight, groupId).filter((node) => (node.round ?? 1) <= round)
  return [...new Map(flown.map((node) => [nameOf(node), node])).values()]
}

/** Whether a wait or a decision is about a split vote, and not about a person's own node. */
export function isSplit(flight: Nodes, { nodeId }: Pick<Wait, 'nodeId'>): boolean {
  return nodeId === null || findNode(flight, nodeId)?.actor === 'group'
}

/** How a node stands, in the one word by which items are counted and filtered. */
export const ITEM_STATES = [
  'failed',
  'rejected',
  'waiting',
  'running',
  'done',
  'pending',
  'skipped',
] as const
export type ItemState = (typeof ITEM_STATES)[number]

/** A group that is `running` may be doing nothing but wait for a person or a runner inside it. */
export function itemState(flight: Nodes, node: FlightNode): ItemState {
  if (ballotOf(node)?.vote === 'reject') return 'rejected'
  if (node.actor !== 'group' || node.status !== 'running') return node.status
  const within = membersOf(flight, node.nodeId).map((member) => itemState(flight, member))
  return within.includes('waiting') && !within.includes('running') ? 'waiting' : 'running'
}

export type ItemCounts = { total: number } & Partial<Record<ItemState, number>>

export function countItems(flight: Nodes, { nodeId }: FlightNode): ItemCounts {
  const items = membersOf(flight, nodeId)
  const counts: ItemCounts = { total: items.length }
  for (const item of items) {
    const state = itemState(flight, item)
    counts[state] = (counts[state] ?? 0) + 1
  }
  return counts
}

/** Such as `990 of 1,000 items done, 2 failed, 8 running`. */
export function describeCounts(counts: ItemCounts): string {
  const { total, done = 0 } = counts
  const figure = (amount = 0): string => amount.toLocaleString('en')
  const others = ITEM_STATES.filter(
    (state) => counts[state] && !['done', 'pending'].includes(state),
  )
  return [
    `${figure(done)} of ${figure(total)} ${total === 1 ? 'item' : 'items'} done`,
    ...others.map((state) => `${figure(counts[state])} ${state}`),
  ].join(', ')
}

/** Why some node in a group waits for its provider, if one does. */
export function delayWithin(flight: Nodes, group: FlightNode): Delay | undefined {
  if (group.status !== 'running') return undefined
  return nodesWithin(flight, group).find(({ delay, status }) => delay && status === 'running')
    ?.delay
}
