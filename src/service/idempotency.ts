import { Problem } from '../contract/problem.ts'
import { hashLargeJson } from '../store/json-hash.ts'

export interface Idempotency {
  key: string
  requestHash: string
}

/** An `Idempotency-Key` header, with a hash of what was asked for under it. */
export async function idempotencyOf(
  header: string | undefined,
  identity: unknown[],
): Promise<Idempotency | undefined> {
  const key = header?.replace(/^"(.*)"$/, '$1')
  if (key === undefined) return undefined
  if (key.length === 0 || key.length > 255)
    throw new Problem('malformed', 'An Idempotency-Key has 1 to 255 characters.')
  // Only a body that no schema would accept is too deep, or has a number too large, to be hashed.
  return { key, requestHash: await hashLargeJson(identity).catch(() => '') }
}

export function refuseIfReused(
  first: { requestHash: string | null },
  { requestHash }: Idempotency,
): void {
  if (first.requestHash === requestHash) return
  throw new Problem('idempotency_mismatch', 'This Idempotency-Key was used for another request.')
}
