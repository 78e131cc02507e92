import type { VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { waitName } from '../../client/labels.ts'
import type { Flight } from '../../contract/flight.ts'
import { isSplit } from '../../flight-log/groups.ts'
import { useDraft } from '../drafts.ts'
import { useSession } from '../session.ts'
import { toneOf } from '../ui/badge.tsx'
import { useSome, When } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { reasonDraft } from './decide.tsx'
import { nodeOf } from './nodes.tsx'
import type { ClosedWait } from './use-flight.ts'

function headline(flight: Flight, { wait, resolution }: ClosedWait): string {
  if (resolution.type === 'decided') {
    const { by, vote } = resolution.decision
    const did = `${by} ${vote === 'approve' ? 'approved' : 'rejected'}`
    return `${did} at ${isSplit(flight, wait) && wait.nodeId ? 'a split vote in ' : ''}${waitName(wait)}`
  }
  if (resolution.type === 'timed_out') return `Nobody decided ${waitName(wait)} before its deadline`
  const why = (nodeOf(flight, wait.nodeId)?.error ?? flight.error)?.message ?? ''
  return `No decision is needed any more at ${waitName(wait)}. ${why}`.trim().replace(/\.$/, '')
}

function Entry({ flight, closed }: { flight: Flight; closed: ClosedWait }): VNode {
  const { keyId } = useSession().me
  const [unsent, , draft] = useDraft(reasonDraft(flight, closed.wait), '')
  const decision = closed.resolution.type === 'decided' ? closed.resolution.decision : undefined
  // The event can come before the answer to the request, or in place of one that was lost.
  const hasCounted = decision?.keyId === keyId && decision.reason.trim() === unsent.trim()
  useEffect(() => {
    if (hasCounted) draft.discard()
  }, [hasCounted])
  const isLost = draft.isKept && !hasCounted
  // On a phone, the buttons that were just pressed are screens below this.
  useEffect(() => {
    if (isLost) scrollTo(0, 0)
  }, [isLost])
  return (
    <>
      {isLost && (
        <Notice tone="bad" title="Your decision was not counted">
          <p>
            {decision ? `${decision.by} decided first.` : 'The wait had ended.'} You had written:
          </p>
          <Verbatim text={unsent} />
          <button type="button" onClick={draft.discard}>
            Dismiss
          </button>
        </Notice>
      )}
      <Notice tone={decision ? toneOf(decision.vote) : 'idle'}>
        <p>
          <strong>{headline(flight, closed)}</strong>{' '}
          <span class="muted">
            <When at={closed.at} />
          </span>
        </p>
        {decision && <Verbatim text={decision.reason} />}
      </Notice>
    </>
  )
}

interface Props {
  flight: Flight
  closed: ClosedWait[]
  /** The wait that the inbox led to. */
  first?: string
}

/** What became of each wait for a person: those that this reader was about first, then the latest. */
export function Settled({ flight, closed, first }: Props): VNode | null {
  const { drafts } = useSession()
  const rank = ({ wait }: ClosedWait): number =>
    drafts.get(reasonDraft(flight, wait)) ? 0 : wait.id === first ? 1 : 2
  const [shown, more] = useSome(
    closed.toReversed().sort((one, other) => rank(one) - rank(other)),
    3,
  )
  if (closed.length === 0) return null
  return (
    <section class="folds" aria-label="Decisions">
      {shown.map((one) => (
        <Entry key={one.wait.id} flight={flight} closed={one} />
      ))}
      {more}
    </section>
  )
}
