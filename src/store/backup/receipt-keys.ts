import { eq } from 'drizzle-orm'
import type { PublicKey } from '../../contract/receipt.ts'
import type { Db } from '../db.ts'
import { importedKeys, receiptKeys } from '../schema.ts'

export async function listImportedKeys(db: Db, tenant: string): Promise<PublicKey[]> {
  const rows = await db.select().from(importedKeys).where(eq(importedKeys.tenant, tenant))
  return rows.map(({ jwk }) => jwk)
}

/** A key that is marked as imported is the tenant's alone. Any other is published for all. */
export async function saveKeys(db: Db, tenant: string, keys: PublicKey[]): Promise<void> {
  const [first, ...rest] = keys.map((jwk) =>
    jwk.imported
      ? db.insert(importedKeys).values({ tenant, kid: jwk.kid, jwk }).onConflictDoNothing()
      : db.insert(receiptKeys).values({ kid: jwk.kid, jwk }).onConflictDoNothing(),
  )
  if (first) await db.batch([first, ...rest])
}
