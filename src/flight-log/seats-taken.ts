import type { Flight, Wait } from '../contract/flight.ts'
import type { Decision } from '../contract/node.ts'
import { isSplit } from './groups.ts'
import { findNode } from './node-index.ts'

/** A wait, or a decision. One on a group's node, or on none, is about a split vote. */
type Seat = Pick<Wait, 'nodeId' | 'round'>

interface Position {
  group: string | undefined
  /** Undefined for a split. */
  name: string | undefined
  round: number
  item: number | undefined
}

/** Where a seat stands in each group round it, from the inside out. */
function positionsOf(flight: Flight, seat: Seat): Position[] {
  const nodeId = seat.nodeId ?? undefined
  const split = { group: nodeId, name: undefined, round: seat.round ?? 1, item: undefined }
  const positions: Position[] = isSplit(flight, seat) ? [split] : []
  for (let id = nodeId; id !== undefined; ) {
    const { group, name = id, round = 1, item } = findNode(flight, id) ?? {}
    positions.push({ group, name, round, item })
    id = group
  }
  return positions
}

/**
 * One key fills one seat. This gives, for a wait, the decisions whose makers may not decide it too:
 * all but those about another item, or about work that has since been made again.
 */
export function seatsTaken(flight: Flight): (wait: Wait) => Decision[] {
  const remade = flight.nodes.filter(({ round = 1 }) => round > 1)
  const isRemade = ({ group, name, round }: Position): boolean =>
    remade.some(
      (node) =>
        node.group === group && (node.round ?? 1) > round && (name ?? node.name) === node.name,
    )
  const standing = flight.decisions
    .map((decision) => ({ decision, positions: positionsOf(flight, decision) }))
    .filter(({ positions }) => !positions.some(isRemade))
  return (wait) => {
    const current = positionsOf(flight, wait)
    const isOtherItem = ({ group, item }: Position): boolean =>
      current.some((other) => other.group === group && other.item !== item)
    // A split that is kept for listed people could otherwise be left with nobody to settle it.
    const exempt = (isSplit(flight, wait) && wait.deciders) || []
    return standing
      .filter(
        ({ decision, positions }) => !exempt.includes(decision.by) && !positions.some(isOtherItem),
      )
      .map(({ decision }) => decision)
  }
}
