import type { VNode } from 'preact'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import { membersOf, nameOf } from '../../flight-log/groups.ts'
import { splitDecision } from '../../flight-log/verdict.ts'
import { Fold, useSome } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { Given } from './inputs.tsx'
import { WorkChange } from './patch.tsx'

/** The finished run of an earlier round whose work this one made again. */
export function previousRun(flight: Flight, node: FlightNode): FlightNode | undefined {
  const { round = 1, status, contract, group } = node
  if (round === 1 || status !== 'done' || contract === 'vote') return undefined
  return membersOf(flight, group).findLast(
    (one) => nameOf(one) === nameOf(node) && (one.round ?? 1) < round && one.status === 'done',
  )
}

interface Props {
  flight: Flight
  node: FlightNode
  open?: boolean
}

/** Why a node's work was sent back, and what it then changed. */
export function SinceLastRound({ flight, node, open }: Props): VNode | null {
  const before = previousRun(flight, node)
  if (!before) return null
  const ruling = splitDecision(flight, node.group, (node.round ?? 1) - 1)
  return (
    <Fold summary={`What ${node.nodeId} changed since round ${before.round ?? 1}`} open={open}>
      <div class="folds">
        {node.inputs
          .filter(({ lastRound }) => lastRound === 'reason')
          .map((input) => (
            <Given key={input.fromNode} {...{ flight, input }} open />
          ))}
        {ruling && (
          <Fold summary={`${ruling.by} settled the split against it`} open>
            <Verbatim text={ruling.reason} />
          </Fold>
        )}
        <WorkChange flightId={flight.id} before={before} after={node} />
      </div>
    </Fold>
  )
}

/** Each piece of work that was made again, the latest first. */
export function Changes({ flight }: { flight: Flight }): VNode {
  const [nodes, more] = useSome(
    flight.nodes.filter((node) => previousRun(flight, node)).reverse(),
    10,
  )
  return (
    <div class="folds">
      {nodes.map((node, at) => (
        <SinceLastRound key={node.nodeId} {...{ flight, node }} open={at < 3} />
      ))}
      {more}
    </div>
  )
}
