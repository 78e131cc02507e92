import type { VNode } from 'preact'
import { cost, elapsed, plural, tokenFlow } from '../../client/amounts.ts'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { ScoreRule } from '../../contract/rule.ts'
import { nameOf, nodesOfRound, usageOf } from '../../flight-log/groups.ts'
import { decidingRound } from '../../flight-log/verdict.ts'
import { Status } from '../ui/badge.tsx'
import { Facts, useSome } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'
import { NodeHead, NodeLink, nodeOf, scoresOf, stateOf } from './nodes.tsx'
import { Entries, Output } from './output.tsx'

interface Props {
  flight: Flight
  node: FlightNode
  /** The nodes of its round. */
  round: FlightNode[]
}

const hadNoRival = ({ ranking }: Flight): boolean => ranking?.candidates.length === 1

/** Who won, and against how many. */
export function Winner({ flight, children }: { flight: Flight; children?: VNode }): VNode | null {
  const { winner, ranking } = flight
  if (!winner || !ranking) return null
  const { tie, dropped, candidates } = ranking
  const title = hadNoRival(flight)
    ? `${winner} had no rival`
    : `${winner} wins${tie.length > 1 ? ' a tie' : ''}`
  const all = plural(candidates.length + dropped.length, 'candidate')
  return (
    <Notice tone={hadNoRival(flight) || tie.length > 1 ? 'warn' : 'good'} title={title}>
      {dropped.length > 0 && (
        <p>{`${dropped.length} of ${all} gave no work that could be judged.`}</p>
      )}
      {tie.length > 1 && (
        <p>{`${tie.length} candidates tie for first place. A tie goes to the lowest node id.`}</p>
      )}
      {children}
    </Notice>
  )
}

function Candidate({ flight, node, round }: Props): VNode {
  const mean = flight.ranking?.candidates.find(({ nodeId }) => nodeId === node.nodeId)?.mean
  const won = flight.winner === node.nodeId && !hadNoRival(flight)
  const { startedAt, endedAt, reusedFrom } = node
  const usage = usageOf(flight, node)
  const facts = {
    Cost: reusedFrom ? 'reused' : endedAt && startedAt && cost(usage),
    Time: endedAt && startedAt && elapsed(startedAt, endedAt),
    Tokens: endedAt && startedAt && tokenFlow(usage),
  }
  const marks = round.flatMap((judge) =>
    scoresOf(judge)
      .filter(({ nodeId }) => nodeId === node.nodeId)
      .map(({ candidate, score, reason }) => ({
        head: (
          <>
            <NodeLink id={judge.nodeId} /> saw it as {candidate} <strong>{score} / 10</strong>
          </>
        ),
        by: judge,
        text: reason,
      })),
  )
  return (
    <section class="card candidate" data-tone={won ? 'good' : undefined} aria-label={node.nodeId}>
      <header>
        <NodeHead flight={flight} node={node} />
        {won && (
          <span class="status" data-tone="good">
            winner
          </span>
        )}
        {mean === undefined ? (
          <Status of={stateOf(flight, node)} />
        ) : (
          <strong class="score">{Number(mean.toFixed(2))}</strong>
        )}
      </header>
      {mean !== undefined && <progress value={mean} max={10} aria-label="Mean score" />}
      <Facts of={facts} />
      {marks.length > 0 && <Entries flight={flight} of={marks} />}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard */}
      <div class="work" tabIndex={0}>
        <Output flight={flight} node={node} />
      </div>
    </section>
  )
}

/** The candidates side by side, best first once they have been judged. */
export function Arena({ flight }: { flight: Flight }): VNode {
  const { ranking, rule } = flight
  const ranked = ranking?.candidates.map(({ nodeId }) => nodeId) ?? []
  const round = nodesOfRound(flight, undefined, decidingRound(flight))
  const candidates = round.filter((node) => (rule as ScoreRule).candidates.includes(nameOf(node)))
  const [ids, more] = useSome(
    [...new Set([...ranked, ...candidates.map(({ nodeId }) => nodeId)])],
    6,
  )
  return (
    <>
      <Winner flight={flight} />
      <div class="columns">
        {ids.map((id) => (
          <Candidate key={id} {...{ flight, round }} node={nodeOf(flight, id) as FlightNode} />
        ))}
      </div>
      {more}
    </>
  )
}
