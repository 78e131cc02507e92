import type { VNode } from 'preact'
import type { FlightClient } from '../../client/client.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { Confirm } from '../ui/dialog.tsx'
import { FollowUp } from './follow-up.tsx'
import { Fork } from './fork.tsx'

export function Actions({ flight }: { flight: Flight }): VNode {
  const mayFly = useMay('fly')
  const mayDelete = useMay('admin')
  const erase = (client: FlightClient): Promise<void> =>
    client.deleteFlight(flight.id).then(() => go(href('flights')))
  return (
    <>
      <FollowUp flight={flight} />
      <Fork flight={flight} />
      {mayFly && !isOver(flight) && (
        <Confirm
          label="Cancel"
          title="Cancel this flight?"
          verb="Cancel the flight"
          act={(client) => client.cancel(flight.id)}
        >
          Open calls stop at once. What has finished is kept, with a receipt.
        </Confirm>
      )}
      {mayDelete && isOver(flight) && (
        <Confirm label="Delete" title="Delete this flight?" verb="Delete for good" act={erase}>
          Its task, sources and outputs are erased. What it cost stays in the spend figures.
        </Confirm>
      )}
    </>
  )
}
