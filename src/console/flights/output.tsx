import type { VNode } from 'preact'
import { citation } from '../../client/amounts.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { EvidenceData, RevisionData } from '../../contract/outputs.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { Status } from '../ui/badge.tsx'
import { TextAndData } from '../ui/json.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'
import { Prose } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { delayNote, draftOf, NodeLink, scoresOf } from './nodes.tsx'

export interface Entry {
  head: VNode | string
  text: string
  quote?: string
}

export function Entries({ of }: { of: Entry[] }): VNode {
  const [entries, more] = useSome(of, 30)
  return (
    <div class="entries">
      {entries.map(({ head, text, quote }, at) => (
        <div key={at}>
          {head && <div class="row mono">{head}</div>}
          <Prose text={text} />
          {quote && (
            <blockquote>
              <Verbatim text={quote} />
            </blockquote>
          )}
        </div>
      ))}
      {more}
    </div>
  )
}

export function claimEntries(claims: EvidenceData['claims']): Entry[] {
  return claims.map((one) => ({ head: citation(one), text: one.claim, quote: one.quote }))
}

function entriesOf(node: FlightNode): Entry[] {
  const ballot = ballotOf(node)
  if (ballot) return [{ head: <Status of={ballot.vote} />, text: ballot.reason }]
  if (node.contract === 'critique' && node.data) {
    return node.data.points.map(({ id, point }) => ({ head: id, text: point }))
  }
  if (node.contract === 'evidence' && node.data) {
    const { claims, gaps } = node.data
    return [...claimEntries(claims), ...gaps.map((text) => ({ head: 'Gap', text }))]
  }
  return scoresOf(node).map(({ candidate, nodeId, score, reason }) => ({
    head: (
      <>
        {candidate} <NodeLink id={nodeId} /> <strong>{score} / 10</strong>
      </>
    ),
    text: reason,
  }))
}

function Revision({ points, plan }: RevisionData): VNode {
  const answers = points.map(({ id, decision, reason }) => ({
    head: (
      <>
        {id} <Status of={decision} />
      </>
    ),
    text: reason,
  }))
  return (
    <>
      <Fold summary={`Answers to the critique (${points.length})`}>
        <Entries of={answers} />
      </Fold>
      <Prose text={plan} />
    </>
  )
}

function idleNote({ status, agent }: FlightNode): string {
  if (status === 'pending') return 'Not started.'
  if (status === 'running') return 'Working…'
  return agent ? `Waiting for a runner that has the agent ${agent}.` : 'Waiting for a person.'
}

/** What a node has said so far, in the shape of its output contract. */
export function Output({ node }: { node: FlightNode }): VNode {
  const { error, output, data } = node
  const waiting = delayNote(node)
  if (waiting) {
    return (
      <Notice tone="wait">
        <p>{waiting}</p>
      </Notice>
    )
  }
  const draft = draftOf(node)
  if (draft !== undefined) {
    return (
      <div class="draft">
        <div class="plain">{draft}</div>
      </div>
    )
  }
  if (error) {
    return (
      <Notice tone={node.status === 'failed' ? 'bad' : 'idle'}>
        <p>{error.message}</p>
      </Notice>
    )
  }
  if (output === null) return <p class="muted">{idleNote(node)}</p>
  if (node.contract === 'revision' && node.data) return <Revision {...node.data} />
  const isEntries = data && node.contract !== 'text' && node.contract !== 'schema'
  if (isEntries) return <Entries of={entriesOf(node)} />
  return (
    <>
      {node.verdict && <Entries of={entriesOf(node)} />}
      <TextAndData output={output} data={data} />
    </>
  )
}
