import type { Flight, FlightSummary } from '../contract/flight.ts'
import type { FlightNode } from '../contract/node.ts'
import type { Patch } from '../contract/patch.ts'
import { findNode } from './node-index.ts'
import { ballotOf } from './standing.ts'

/** The nodes whose patches a test, a checker or a person saw. */
export function checkedWork(flight: Flight): FlightNode[] {
  const above = new Set(flight.nodes.filter((one) => one.contract === 'vote' && ballotOf(one)))
  for (const { nodeId, actor, inputs } of above) {
    const parents = inputs.flatMap(({ fromNode }) => findNode(flight, fromNode) ?? [])
    const members = actor === 'group' ? flight.nodes.filter(({ group }) => group === nodeId) : []
    for (const one of [...parents, ...members]) above.add(one)
  }
  return flight.nodes.filter((node) => above.has(node) && node.patch?.bytes)
}

/** Whether the flight's checks saw a patch, and none of them this one: an agent went on after them. */
export function isNewerThanChecks(flight: Flight, { hash }: Patch): boolean {
  const seen = checkedWork(flight)
  return seen.length > 0 && !seen.some(({ patch }) => patch?.hash === hash)
}

/** Whether the flight's approval is of an earlier patch than the one that it gives. */
export function isApprovalStale(flight: Flight): boolean {
  const { verdict, patch } = flight
  return verdict === 'approved' && patch !== undefined && isNewerThanChecks(flight, patch)
}

/** One word for how a flight stands. A summary carries the mark that a whole flight's nodes give. */
export function outcomeOf(flight: Flight | FlightSummary): string {
  const isUnchecked = 'nodes' in flight ? isApprovalStale(flight) : flight.unchecked
  return isUnchecked ? 'unchecked' : (flight.verdict ?? flight.status)
}
