import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { count } from '../../client/amounts.ts'
import type { Findings, Flight } from '../../contract/flight.ts'
import { hasEnded } from '../../contract/node.ts'
import { findingsOf } from '../../flight-log/findings.ts'
import { Status } from '../ui/badge.tsx'
import { Facts, useSome } from '../ui/page.tsx'
import { Empty } from '../ui/states.tsx'
import { NodeLink, nodeOf } from './nodes.tsx'
import { claimEntries, Entries, gapEntries } from './output.tsx'
import { Said } from './work.tsx'

/** `flight.findings` is set only when the flight stops, so it is worked out as nodes end. */
function useFindings({ nodes, format }: Flight): Findings {
  return useMemo(() => findingsOf({ nodes, format }) as Findings, [nodes.filter(hasEnded).length])
}

export function Evidence({ flight }: { flight: Flight }): VNode {
  const research = flight.nodes.filter(({ contract }) => contract === 'evidence')
  const evidence = research.flatMap((node) => claimEntries(node))
  const gaps = research.flatMap((node) => gapEntries(node))
  if (evidence.length + gaps.length === 0) return <Empty title="No evidence has come in" />
  return (
    <div class="columns">
      <section class="card">
        <header>
          <h2>Evidence ({evidence.length})</h2>
          <span class="muted">Each quote was found in its source.</span>
        </header>
        <Entries flight={flight} of={evidence} />
      </section>
      <section class="card" data-tone={gaps.length > 0 ? 'warn' : undefined}>
        <header>
          <h2>Gaps ({gaps.length})</h2>
          <span class="muted">What the sources did not settle.</span>
        </header>
        {gaps.length > 0 ? <Entries flight={flight} of={gaps} /> : <p>None was reported.</p>}
      </section>
    </div>
  )
}

export function Critique({ flight }: { flight: Flight }): VNode {
  const { points } = useFindings(flight)
  const [shown, more] = useSome(points, 40)
  if (points.length === 0) return <Empty title="No point has been raised" />
  const decided = (as: string | null): string =>
    count(points.filter(({ decision }) => decision === as).length)
  const totals = {
    Points: count(points.length),
    Accepted: decided('accepted'),
    Rejected: decided('rejected'),
    Unanswered: decided(null),
  }
  return (
    <>
      <Facts class="figures-bar" of={totals} />
      <div class="card entries">
        {shown.map(({ critic, id, point, answeredBy, decision, reason }, at) => (
          <div key={at} class="point">
            <div>
              <div class="row mono">
                {id} <NodeLink id={critic} />
              </div>
              <Said flight={flight} by={nodeOf(flight, critic)} text={point} />
            </div>
            <div>
              <div class="row mono">
                <Status of={decision ?? 'unanswered'} />
                {answeredBy && <NodeLink id={answeredBy} />}
              </div>
              {reason && <Said flight={flight} by={nodeOf(flight, answeredBy)} text={reason} />}
            </div>
          </div>
        ))}
      </div>
      {more}
    </>
  )
}
