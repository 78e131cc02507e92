import type { FlightClient } from '../../src/client/index.ts'

/** All that `verifyReceipt` can check of an ended flight, as the engine has it stored. */
export async function evidenceOf(client: FlightClient, id: string) {
  const signed = await client.receipt(id)
  const [flight, plan, jwks] = await Promise.all([
    client.flight(id),
    client.plan(id),
    client.jwks(),
  ])
  return { ...signed, flight, plan, jwks }
}
