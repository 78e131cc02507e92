import type { VNode } from 'preact'
import type { Flight } from '../../contract/flight.ts'
import type { Source } from '../../contract/requests.ts'
import { words } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { Warnings } from '../launch/warnings.tsx'
import { Json } from '../ui/json.tsx'
import { Facts, Fold, useSome } from '../ui/page.tsx'
import { Await } from '../ui/states.tsx'
import { Copy } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { EarlierFlights } from './follow-up.tsx'

function SourceList({ sources }: { sources: Source[] }): VNode {
  const [shown, more] = useSome(sources, 100)
  return (
    <div class="folds">
      {shown.map(({ id, text }) => (
        <Fold key={id} summary={id}>
          <Verbatim text={text} />
        </Fold>
      ))}
      {more}
    </div>
  )
}

function Sources({ flightId }: { flightId: string }): VNode {
  return (
    <section class="card">
      <h3>Sources</h3>
      <Await of={useLoad((client) => client.plan(flightId), [flightId])}>
        {({ sources }) => <SourceList sources={sources} />}
      </Await>
    </section>
  )
}

export function Task({ flight }: { flight: Flight }): VNode {
  const facts = {
    Flight: flight.id,
    Topology: `${flight.topologyId}, version ${flight.topologyVersion}${flight.locked ? ', locked' : ''}`,
    Strategy: `${flight.kind} · ${words(flight.strategy)}`,
    Routing: flight.routing.reason,
    Launched: new Date(flight.createdAt).toLocaleString(),
  }
  return (
    <>
      <Warnings of={flight.warnings} />
      <section class="card">
        <header>
          <h3>Task</h3>
          <Copy text={flight.task} />
        </header>
        <Verbatim text={flight.task} />
      </section>
      {flight.continues && <EarlierFlights flightId={flight.id} />}
      {flight.sourceIds.length > 0 && <Sources flightId={flight.id} />}
      <section class="card">
        <Facts of={facts} />
        {flight.metadata && (
          <Fold summary="Metadata">
            <Json value={flight.metadata} />
          </Fold>
        )}
      </section>
    </>
  )
}
