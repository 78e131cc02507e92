import type { FlightClient } from '../../client/client.ts'
import type { StoredPlan } from '../../contract/plan.ts'
import { type Loaded, useLoad } from '../hooks.ts'

/** A plan never changes, and with its sources it can be 16 MiB, so the last one is kept. */
let last: { client: FlightClient; flightId: string; plan: Promise<StoredPlan> } | undefined

export function planOf(client: FlightClient, flightId: string): Promise<StoredPlan> {
  if (last?.client !== client || last.flightId !== flightId) {
    const plan = client.plan(flightId).catch((error) => {
      last = undefined
      throw error
    })
    last = { client, flightId, plan }
  }
  return last.plan
}

export function usePlan(flightId: string): Loaded<StoredPlan> {
  return useLoad((client) => planOf(client, flightId), [flightId])
}
