import type { VNode } from 'preact'
import { plural } from '../../client/amounts.ts'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { Vote } from '../../contract/outputs.ts'
import { lastRound } from '../../flight-log/groups.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { checkersIn, decidingRound, splitDecision } from '../../flight-log/verdict.ts'
import { Status, Tag, toneOf } from '../ui/badge.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { NodeHead, stateOf } from './nodes.tsx'
import { Output } from './output.tsx'
import { Said } from './work.tsx'

export function tallyOf(voters: FlightNode[]): string {
  const cast = (vote: Vote): number => voters.filter((node) => ballotOf(node)?.vote === vote).length
  return `${cast('approve')} approve, ${cast('reject')} reject`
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
      {ballot ? (
        <Said flight={flight} by={node} text={ballot.reason} />
      ) : (
        <Output {...{ flight, node }} />
      )}
    </section>
  )
}

interface CardsProps {
  flight: Flight
  nodes: FlightNode[]
  /** Ballots with this vote come first. */
  first?: Vote
  /** They went against the verdict. */
  isDissent?: boolean
}

export function BallotCards({ flight, nodes, first, isDissent = false }: CardsProps): VNode {
  const isFirst = (node: FlightNode): boolean => !!first && ballotOf(node)?.vote === first
  const [shown, more] = useSome(
    nodes.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a))),
    12,
  )
  return (
    <>
      <div class="columns">
        {shown.map((node) => (
          <BallotCard
            key={node.nodeId}
            {...{ flight, node }}
            dissent={isDissent && isFirst(node)}
          />
        ))}
      </div>
      {more}
    </>
  )
}

const DISSENT = { approved: 'reject', rejected: 'approve' } as const

/** One round's ballots, with dissent first, and a person's ruling if the vote was split. */
function RoundBallots({ flight, round }: { flight: Flight; round: number }): VNode {
  const { rule } = flight
  // Only a rejection leads to another round.
  const verdict = round < lastRound(flight) ? 'rejected' : flight.verdict
  const all = checkersIn(flight, undefined, round)
  const ruling = splitDecision(flight, undefined, round)
  const vote = rule.type === 'vote' ? rule : undefined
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
          <strong>{`${tallyOf(all)}.`}</strong>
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
      <BallotCards
        flight={flight}
        nodes={all}
        first={verdict ? DISSENT[verdict] : undefined}
        isDissent
      />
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
