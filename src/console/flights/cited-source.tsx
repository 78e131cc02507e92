import type { VNode } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { citation } from '../../client/amounts.ts'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { Claim, Passage } from '../../contract/outputs.ts'
import { countLines, excerpt, lineAt, linesOf } from '../../util/lines.ts'
import { type Params, withParams } from '../router.ts'
import { Icon } from '../ui/icon.tsx'
import { Await } from '../ui/states.tsx'
import { Prose } from '../ui/text.tsx'
import { Plain } from '../ui/verbatim.tsx'
import { claimLabelled } from './citations.tsx'
import { nodeOf } from './nodes.tsx'
import { usePlan } from './use-plan.ts'

const LINES_ROUND = 40
const LONG_LINE = 2000

function Lines({ passage, claim }: { passage: Passage; claim: Claim }): VNode {
  const [reach, setReach] = useState(LINES_ROUND)
  const frame = useRef<HTMLDivElement>(null)
  useLayoutEffect(
    () => frame.current?.querySelector('.cited')?.scrollIntoView({ block: 'center' }),
    [reach],
  )
  const all = useMemo(() => [...linesOf(passage.text)], [passage.text])
  // Format 1 kept no line, and the model's own copy of the quote.
  const place = passage.text.indexOf(claim.quote)
  const line = claim.line ?? (place < 0 ? Number.NaN : lineAt(passage.text, place))
  const first = line - passage.line
  const shown = all.slice(Math.max(0, first - reach), (first || 0) + reach)
  const start = claim.quote.split(/\r|\n/, 1)[0] ?? ''
  return (
    <>
      <div ref={frame} class="lines">
        {shown.map(({ number, text }) => {
          const isCited = number > first && number <= first + countLines(claim.quote)
          return (
            <div
              key={number}
              class={isCited ? 'cited' : undefined}
              data-number={number + passage.line - 1}
            >
              <span>{excerpt(text, isCited ? text.indexOf(start) : 0, LONG_LINE) || ' '}</span>
            </div>
          )
        })}
      </div>
      {shown.length < all.length && (
        <button type="button" class="more" onClick={() => setReach(reach * 4)}>
          Show more of the source
        </button>
      )}
    </>
  )
}

/** Text that is not among the flight's sources: a page that was fetched, or lines of a repository. */
function foundBy(node: FlightNode, { source, line = 1 }: Claim): Passage | undefined {
  const fetched = node.attempts
    .flatMap(({ toolCalls = [] }) => toolCalls)
    .findLast(({ result }) => result?.source === source)?.result
  if (fetched) return { source, line: 1, text: fetched.output }
  const passages = (node.contract === 'evidence' && node.data?.passages) || []
  return passages.find(
    (one) => one.source === source && one.line <= line && line < one.line + countLines(one.text),
  )
}

function Source({
  flight,
  node,
  claim,
}: {
  flight: Flight
  node: FlightNode
  claim: Claim
}): VNode {
  return (
    <Await of={usePlan(flight.id)}>
      {({ sources }) => {
        const given = sources.find(({ id }) => id === claim.source)
        const passage =
          foundBy(node, claim) ?? (given && { source: given.id, line: 1, text: given.text })
        if (passage) return <Lines {...{ passage, claim }} />
        return (
          <>
            <p class="muted">This flight holds only the quote, and not the rest of its source.</p>
            <Plain text={claim.quote} />
          </>
        )
      }}
    </Await>
  )
}

/** The claim that the address names, over its source at the marked line. */
export function CitedSource({ flight, params }: { flight: Flight; params: Params }): VNode | null {
  const dialog = useRef<HTMLDialogElement>(null)
  const node = nodeOf(flight, params.of)
  const claim = node && claimLabelled(node, params.cite ?? '')
  useLayoutEffect(() => dialog.current?.showModal(), [claim])
  if (!claim) return null
  const title = `${params.cite} · ${citation(claim)}`
  const onClose = (): void => location.replace(withParams({ cite: undefined, of: undefined }))
  return (
    <dialog ref={dialog} class="cited-source" aria-label={title} onClose={onClose}>
      <div class="card">
        <header>
          <h2>{title}</h2>
          <button type="button" class="quiet" title="Close" onClick={() => dialog.current?.close()}>
            <Icon name="close" />
          </button>
        </header>
        <Prose text={claim.claim} />
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard */}
        <div class="source" tabIndex={0}>
          <Source {...{ flight, node, claim }} />
        </div>
      </div>
    </dialog>
  )
}
