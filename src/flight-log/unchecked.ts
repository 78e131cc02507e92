import type { Flight } from '../contract/flight.ts'
import type { Patch } from '../contract/patch.ts'
import { findNode } from './node-index.ts'
import { ballotOf } from './standing.ts'

/** Whether the flight's checks saw a patch, and none of them this one: an agent went on after them. */
export function isNewerThanChecks(flight: Flight, { hash }: Patch): boolean {
  const above = new Set(flight.nodes.filter((one) => one.contract === 'vote' && ballotOf(one)))
  for (const { nodeId, actor, inputs } of above) {
    const parents = inputs.flatMap(({ fromNode }) => findNode(flight, fromNode) ?? [])
    const members = actor === 'group' ? flight.nodes.filter(({ group }) => group === nodeId) : []
    for (const one of [...parents, ...members]) above.add(one)
  }
  const seen = [...above].flatMap(({ patch }) => (patch?.bytes ? patch.hash : []))
  return seen.length > 0 && !seen.includes(hash)
}

/** Whether the flight's approval is of an earlier patch than the one that it gives. */
export function isApprovalStale(flight: Flight): boolean {
  const { verdict, patch } = flight
  return verdict === 'approved' && patch !== undefined && isNewerThanChecks(flight, patch)
}
