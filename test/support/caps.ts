import { expect } from 'vitest'
import { FlightClient, type KeyRequest } from '../../src/client/index.ts'
import type { Rig } from './rig.ts'

let tenants = 0

/** A tenant that no other test has spent in. */
export const newTenant = () => `team-${++tenants}`

/** An admin key with these limits, in a new tenant unless they name one. */
export async function limitedKey(rig: Rig, limits: Partial<KeyRequest> = {}) {
  const made = await rig.client.createKey({ scope: 'admin', tenant: newTenant(), ...limits })
  return { ...made, client: new FlightClient({ url: rig.engine.url, key: made.key }) }
}

/** A launch whose calls each reserve a little over $0.02: 10,000 tokens out at $2 a million. */
export const TWO_CENTS = { maxOutputTokens: 10_000 }

/** A reply that uses all of that, and costs `FULL_USD`. */
export const FULL = { usage: { input: 10, output: 10_000 } }
export const FULL_USD = 0.02001

export const WAIT = { wait: 50 }

export const usd = (amount: number) => expect.closeTo(amount, 9)
