import type { ComponentChildren, VNode } from 'preact'
import { citation } from '../../client/amounts.ts'
import { delayOf } from '../../client/nodes.ts'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { RevisionData } from '../../contract/outputs.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { Status } from '../ui/badge.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'
import { Plain } from '../ui/verbatim.tsx'
import { citeHref, claimsOf } from './citations.tsx'
import { delayNote, draftOf, idleNote, NodeLink, scoresOf } from './nodes.tsx'
import { Said, Work } from './work.tsx'

export interface Entry {
  head: ComponentChildren
  /** Who wrote `text`. */
  by: FlightNode
  text: string
  quote?: string
}

interface Props {
  flight: Flight
  node: FlightNode
}

export function Entries({ flight, of }: { flight: Flight; of: Entry[] }): VNode {
  const [entries, more] = useSome(of, 30)
  return (
    <div class="entries">
      {entries.map(({ head, by, text, quote }, at) => (
        <div key={at}>
          {head && <div class="row mono">{head}</div>}
          <Said {...{ flight, by, text }} />
          {quote && (
            <blockquote>
              <Plain text={quote} />
            </blockquote>
          )}
        </div>
      ))}
      {more}
    </div>
  )
}

/** A researcher's claims, under the numbers by which later nodes cite them. */
export function claimEntries(by: FlightNode): Entry[] {
  return claimsOf(by).map((one, at) => ({
    head: <a href={citeHref(by, `E${at + 1}`)}>{`E${at + 1} · ${citation(one)}`}</a>,
    by,
    text: one.claim,
    quote: one.quote,
  }))
}

export function gapEntries(by: FlightNode, head = ''): Entry[] {
  const gaps = (by.contract === 'evidence' && by.data?.gaps) || []
  return gaps.map((text) => ({ head, by, text }))
}

function entriesOf(by: FlightNode): Entry[] {
  const ballot = ballotOf(by)
  if (ballot) return [{ head: <Status of={ballot.vote} />, by, text: ballot.reason }]
  if (by.contract === 'critique' && by.data) {
    return by.data.points.map(({ id, point }) => ({ head: id, by, text: point }))
  }
  if (by.contract === 'evidence') return [...claimEntries(by), ...gapEntries(by, 'Gap')]
  return scoresOf(by).map(({ candidate, nodeId, score, reason }) => ({
    head: (
      <>
        {candidate} <NodeLink id={nodeId} /> <strong>{score} / 10</strong>
      </>
    ),
    by,
    text: reason,
  }))
}

function Revision({ flight, node, points, plan }: Props & RevisionData): VNode {
  const answers = points.map(({ id, decision, reason }) => ({
    head: (
      <>
        {id} <Status of={decision} />
      </>
    ),
    by: node,
    text: reason,
  }))
  return (
    <>
      <Fold summary={`Answers to the critique (${points.length})`}>
        <Entries flight={flight} of={answers} />
      </Fold>
      <Said flight={flight} by={node} text={plan} />
    </>
  )
}

function Unfinished({ flight, node }: Props): VNode {
  const delay = delayNote(node)
  const draft = delayOf(node) ? undefined : draftOf(node)
  return (
    <>
      {delay && (
        <Notice tone="wait">
          <p>{delay}</p>
        </Notice>
      )}
      {draft !== undefined && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
        <div class="draft" tabIndex={0}>
          <div class="plain">{draft}</div>
        </div>
      )}
      {!delay && draft === undefined && <p class="muted">{idleNote(flight, node)}</p>}
    </>
  )
}

/** What a node has said so far, in the shape of its output contract. */
export function Output({ flight, node }: Props): VNode {
  const { error, output, data } = node
  if (error) {
    return (
      <Notice tone={node.status === 'failed' ? 'bad' : 'idle'}>
        <p>{error.message}</p>
      </Notice>
    )
  }
  if (output === null) return <Unfinished {...{ flight, node }} />
  if (node.contract === 'revision' && node.data)
    return <Revision {...{ flight, node }} {...node.data} />
  const isEntries = data && node.contract !== 'text' && node.contract !== 'schema'
  return (
    <>
      {(isEntries || node.verdict) && <Entries flight={flight} of={entriesOf(node)} />}
      {!isEntries && <Work {...{ flight, node }} />}
    </>
  )
}
