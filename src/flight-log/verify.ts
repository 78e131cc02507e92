import { compactVerify, createLocalJWKSet } from 'jose'
import type { Flight } from '../contract/flight.ts'
import { formatPath, type Path } from '../contract/parse.ts'
import type { StoredPlan } from '../contract/plan.ts'
import type { Jwks, Receipt } from '../contract/receipt.ts'
import { canonicalJson, hashBytes, hashJson } from '../util/hash.ts'
import { decodeText, messageOf } from '../util/text.ts'
import { asItMustBe } from './consistency.ts'
import { receiptOf } from './receipt.ts'

export interface Evidence {
  jws: string
  /** The engine's published keys, from a place that you trust. */
  jwks: Jwks
  /** Each of these, if given, is checked against what was signed. */
  receipt?: Receipt
  flight?: Flight
  plan?: StoredPlan
  /** The bytes of the patch of the flight's output. */
  patch?: Uint8Array
}

export interface Verification {
  valid: boolean
  /** What was signed; null if the signature is bad. */
  receipt: Receipt | null
  faults: string[]
  /** Set if the key that signed it came with a tenant's import, and is not the engine's own. */
  imported?: true
}

function differences(signed: unknown, held: unknown, path: Path = []): string[] {
  if (typeof signed !== 'object' || typeof held !== 'object' || !signed || !held) {
    return signed === held ? [] : [formatPath(path)]
  }
  return [...new Set([...Object.keys(signed), ...Object.keys(held)])].flatMap((key) =>
    differences(Reflect.get(signed, key), Reflect.get(held, key), [
      ...path,
      Array.isArray(signed) ? Number(key) : key,
    ]),
  )
}

/**
 * Checks a receipt with no network: its signature, then whatever else is given against it.
 *
 * @example
 * const { valid, faults } = await verifyReceipt({ ...(await client.receipt(id)), jwks, flight })
 */
export async function verifyReceipt(evidence: Evidence): Promise<Verification> {
  const { jws, jwks, receipt, flight, plan, patch } = evidence
  let signed: Receipt
  let imported: true | undefined
  try {
    const { payload, protectedHeader } = await compactVerify(jws, createLocalJWKSet(jwks), {
      algorithms: ['EdDSA'],
    })
    signed = JSON.parse(decodeText(payload))
    // With no `kid`, any of the keys may have matched.
    imported = jwks.keys.find(
      (key) => key.imported && key.kid === (protectedHeader.kid ?? key.kid),
    )?.imported
  } catch (error) {
    return { valid: false, receipt: null, faults: [`The signature is bad: ${messageOf(error)}.`] }
  }
  const faults: string[] = []
  if (receipt && canonicalJson(receipt) !== canonicalJson(signed)) {
    faults.push('The receipt is not the one that was signed.')
  }
  if (plan && (await hashJson(plan)) !== signed.planHash) {
    faults.push('The plan does not match planHash.')
  }
  if (patch && (await hashBytes(patch)) !== signed.patchHash) {
    faults.push('The patch does not match patchHash.')
  }
  if (flight) {
    try {
      for (const path of differences(signed, await receiptOf(flight, signed.planHash)))
        faults.push(`The flight does not match the receipt at ${path}.`)
      for (const path of differences(asItMustBe(flight, plan), flight))
        faults.push(`The flight's ${path} does not follow from what was signed.`)
    } catch {
      faults.push('The flight lacks fields that every flight has.')
    }
  }
  return { valid: faults.length === 0, receipt: signed, faults, ...(imported && { imported }) }
}
