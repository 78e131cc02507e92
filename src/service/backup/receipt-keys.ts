import { calculateJwkThumbprint } from 'jose'
import type { BackupHeader } from '../../contract/backup.ts'
import { LIMITS } from '../../contract/limits.ts'
import { refusal } from '../../contract/parse.ts'
import { Problem } from '../../contract/problem.ts'
import type { Jwks, PublicKey } from '../../contract/receipt.ts'
import { listImportedKeys, saveKeys } from '../../store/backup/receipt-keys.ts'
import { allow, type Principal } from '../access.ts'
import type { Deps } from '../deps.ts'
import { publishedKeys } from '../keys.ts'

// Whoever imports a key can sign anything with it. So it is kept for that tenant and marked as
// imported, and only the operator can have it published beside the engine's own.

export async function receiptKeysOf(deps: Deps, tenant: string): Promise<Jwks> {
  const [{ keys }, imported] = await Promise.all([
    publishedKeys(deps),
    listImportedKeys(deps.db, tenant),
  ])
  return { keys: [...keys, ...imported.filter(({ kid }) => !keys.some((key) => key.kid === kid))] }
}

export function getReceiptKeys(deps: Deps, principal: Principal): Promise<Jwks> {
  allow(principal, 'read')
  return receiptKeysOf(deps, principal.tenant)
}

/** A key's id must be its own hash, or it could pass for one of this engine's. */
async function checked({ kty, crv, x, kid }: PublicKey, at: number): Promise<PublicKey> {
  const isSound = kty === 'OKP' && crv === 'Ed25519' && /^[\w-]{43}$/.test(x)
  if (isSound && kid === (await calculateJwkThumbprint({ kty, crv, x })))
    return { kty, crv, x, kid, alg: 'EdDSA', use: 'sig' }
  const message = 'This is not an Ed25519 key whose kid is its thumbprint.'
  throw refusal('invalid', [{ path: ['header', 'keys', at], message }])
}

/** Gives every key that the tenant now has, and the ids of those that were published just now. */
export async function importKeys(
  deps: Deps,
  tenant: string,
  header: BackupHeader,
  isTrusted: boolean,
): Promise<{ jwks: Jwks; published: string[] }> {
  const known = new Map((await receiptKeysOf(deps, tenant)).keys.map((key) => [key.kid, key]))
  const added: PublicKey[] = []
  for (const [at, given] of header.keys.entries()) {
    // One that a tenant had imported on the other engine does not gain trust by being moved.
    const key: PublicKey = {
      ...(await checked(given, at)),
      ...((given.imported || !isTrusted) && { imported: true }),
    }
    const before = known.get(key.kid)
    if (before && (!before.imported || key.imported)) continue
    known.set(key.kid, key)
    added.push(key)
  }
  if (added.length > 0 && known.size > LIMITS.importedKeys)
    throw new Problem('too_large', `A tenant can import up to ${LIMITS.importedKeys} receipt keys.`)
  await saveKeys(deps.db, tenant, added)
  return {
    jwks: { keys: [...known.values()] },
    published: added.flatMap(({ kid, imported }) => (imported ? [] : kid)),
  }
}
