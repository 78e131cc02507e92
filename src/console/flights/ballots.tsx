import type { VNode } from 'preact'
import { plural } from '../../client/amounts.ts'
import type { Flight, Verdict } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import { lastRound } from '../../flight-log/groups.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { checkersIn, decidingRound, splitDecision } from '../../flight-log/verdict.ts'
import { Status, Tag, toneOf } from '../ui/badge.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Prose } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { NodeHead, stateOf } from './nodes.tsx'
import { Output } from './output.tsx'

function dissents(verdict: Verdict | null, node: FlightNode): boolean {
  return (
    verdict !== null && ballotOf(node)?.vote === (verdict === 'approved' ? 'reject' : 'approve')
  )
}

interface CardProps {
  flight: Flight
  node: FlightNode
  dissent: boolean
}

function BallotCard({ flight, node, dissent }: CardProps): VNode {
  const ballot = ballotOf(node)
  return (
    <section class="card" data-tone={dissent ? 'warn' : undefined} aria-label={node.nodeId}>
      <header>
        <NodeHead flight={flight} node={node} />
        {dissent && <Tag>Dissent</Tag>}
        <Status of={stateOf(flight, node)} />
      </header>
      {ballot ? <Prose text={ballot.reason} /> : <Output node={node} />}
    </section>
  )
}

interface RoundProps {
  flight: Flight
  /** The `use` node whose voters these are, if they are not the flight's own. */
  groupId?: string
  round: number
}

/** One round's ballots, with dissent first, and a person's ruling if the vote was split. */
export function RoundBallots({ flight, groupId, round }: RoundProps): VNode {
  const { rule } = flight
  const own = groupId === undefined ? flight.verdict : null
  // Only a rejection leads to another round.
  const verdict = round < lastRound(flight, groupId) ? 'rejected' : own
  const all = checkersIn(flight, groupId, round)
  const [shown, more] = useSome(
    all.toSorted((a, b) => Number(dissents(verdict, b)) - Number(dissents(verdict, a))),
    12,
  )
  const cast = (vote: string): number => all.filter((node) => stateOf(flight, node) === vote).length
  const ruling = splitDecision(flight, groupId, round)
  const vote = groupId === undefined && rule.type === 'vote' ? rule : undefined
  const among =
    vote && all.length > vote.voters.length ? ` of ${plural(vote.voters.length, 'voter')}` : ''
  return (
    <>
      <div class="tally">
        <div aria-hidden="true">
          {all.map((node) => (
            <i key={node.nodeId} data-tone={toneOf(stateOf(flight, node))} title={node.nodeId} />
          ))}
        </div>
        <p>
          <strong>{`${cast('approve')} approve, ${cast('reject')} reject.`}</strong>
          {vote && ` The quorum is ${vote.quorum}${among}.`}
        </p>
      </div>
      {ruling && (
        <section class="card" data-tone="wait">
          <header>
            <strong>{ruling.by} settled the split</strong>
            <Status of={ruling.vote} />
          </header>
          <Verbatim text={ruling.reason} />
        </section>
      )}
      <div class="columns">
        {shown.map((node) => (
          <BallotCard
            key={node.nodeId}
            flight={flight}
            node={node}
            dissent={dissents(verdict, node)}
          />
        ))}
      </div>
      {more}
    </>
  )
}

/** The round that stands, then the others, the newest first. */
export function Ballots({ flight }: { flight: Flight }): VNode {
  const [last, standing] = [lastRound(flight), decidingRound(flight)]
  const others = Array.from({ length: last }, (_, at) => last - at).filter(
    (round) => round !== standing,
  )
  return (
    <>
      {last > 1 && <h3>Round {standing}</h3>}
      <RoundBallots flight={flight} round={standing} />
      {others.map((round) => (
        <Fold key={round} summary={`Round ${round}`}>
          <div class="stack">
            <RoundBallots flight={flight} round={round} />
          </div>
        </Fold>
      ))}
    </>
  )
}
