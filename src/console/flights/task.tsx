import type { VNode } from 'preact'
import { count } from '../../client/amounts.ts'
import type { Flight } from '../../contract/flight.ts'
import { words } from '../format.ts'
import { Warnings } from '../launch/warnings.tsx'
import { Json } from '../ui/json.tsx'
import { Facts, Fold } from '../ui/page.tsx'
import { Copy } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { EarlierFlights } from './follow-up.tsx'
import { SourceFolds } from './sources.tsx'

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
      {flight.sourceIds.length > 0 && (
        <section class="card">
          <h3>Sources ({count(flight.sourceIds.length)})</h3>
          <div class="folds">
            <SourceFolds flightId={flight.id} ids={flight.sourceIds} />
          </div>
        </section>
      )}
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
