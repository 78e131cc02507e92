import type { VNode } from 'preact'
import type { Flight, Wait } from '../../contract/flight.ts'
import { type FlightNode, hasEnded } from '../../contract/node.ts'
import type { Input } from '../../contract/plan-node.ts'
import { isSplit } from '../../flight-log/groups.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { checkersIn, workFor } from '../../flight-log/verdict.ts'
import { Fold, useSome } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { BallotCards, tallyOf } from './ballots.tsx'
import { Given } from './inputs.tsx'
import { nearestAbove, nodeOf } from './nodes.tsx'
import { SinceLastRound } from './rounds.tsx'
import { SourceFolds } from './sources.tsx'

/** So many inputs, and so many sources, start open. */
const FEW = 3

const isVoter = (node?: FlightNode): boolean => node?.contract === 'vote'

/** A gate may be given only a checker's ballot or a summary, but it approves the work above them. */
function workAbove(flight: Flight, gate: FlightNode): Input[] {
  const work = new Map<string, Input>()
  const checkers = new Set([gate])
  for (const { inputs } of checkers) {
    for (const input of inputs) {
      const parent = nodeOf(flight, input.fromNode)
      if (parent && isVoter(parent)) checkers.add(parent)
      else if (!work.has(input.fromNode)) work.set(input.fromNode, input)
    }
  }
  for (const { nodeId } of nearestAbove(flight, gate, ({ patch }) => !!patch?.bytes)) {
    if (!work.has(nodeId)) work.set(nodeId, { fromNode: nodeId, payloadKey: 'draft' })
  }
  return [...work.values()]
}

/** The other voters of the same round, and those whose ballots the gate is given. */
function votersBeside(flight: Flight, wait: Wait, gate?: FlightNode): FlightNode[] {
  if (!gate) return checkersIn(flight, wait.nodeId ?? undefined, wait.round ?? 1)
  const given = gate.inputs.flatMap(({ fromNode }) => nodeOf(flight, fromNode) ?? [])
  // The voters beside an item are other items, which are about other work.
  const beside = gate.item === undefined ? checkersIn(flight, gate.group, gate.round ?? 1) : []
  return [...new Set([...given, ...beside])].filter((node) => node !== gate && isVoter(node))
}

/** All that a person should read before deciding: the task, the sources, the work and the ballots. */
export function Dossier({ flight, wait }: { flight: Flight; wait: Wait }): VNode {
  const gate = isSplit(flight, wait) ? undefined : nodeOf(flight, wait.nodeId)
  const [work, more] = useSome(gate ? workAbove(flight, gate) : workFor(flight, wait), 10)
  const own = nodeOf(flight, wait.nodeId)?.onlySource
  const ids = own === undefined ? flight.sourceIds : [own]
  const voters = votersBeside(flight, wait, gate)
  const voted = voters.filter((node) => ballotOf(node) || node.status === 'failed')
  const toCome = voters.filter((node) => !hasEnded(node)).length
  return (
    <>
      <div class="folds">
        <Fold summary="The task" open>
          <Verbatim text={flight.task} />
        </Fold>
        <SourceFolds flightId={flight.id} ids={ids} open={ids.length <= FEW} />
        {work.map((input, at) => (
          <Given key={input.fromNode} {...{ flight, input }} open={at < FEW} />
        ))}
        {work
          .flatMap(({ fromNode }) => nodeOf(flight, fromNode) ?? [])
          .map((node, at) => (
            <SinceLastRound key={at} {...{ flight, node }} />
          ))}
        {more}
      </div>
      {voted.length > 0 && (
        <>
          <h3>{`Ballots so far: ${tallyOf(voted)}${toCome > 0 ? `, ${toCome} to come` : ''}`}</h3>
          <BallotCards flight={flight} nodes={voted} first="reject" />
        </>
      )}
    </>
  )
}
