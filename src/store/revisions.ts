import { sql } from 'drizzle-orm'
import { LRUCache } from 'lru-cache'
import type { Db, Statement } from './db.ts'
import { revisions } from './schema.ts'

// A launch reads topologies and settings that seldom change. Every write to them raises the
// tenant's revision in the same batch, and every look-up of a key reads it, so what was read at
// this revision is still exactly what D1 holds.

/** A tenant as it stood when its caller's key was read. `ADMIN_KEY` is not read, and has no revision. */
export interface Snapshot {
  tenant: string
  revision?: number
}

/** For the batch of any write that a launch must see. */
export function revise(db: Db, tenant: string): Statement {
  return db
    .insert(revisions)
    .values({ tenant, revision: 1 })
    .onConflictDoUpdate({
      target: revisions.tenant,
      set: { revision: sql`${revisions.revision} + 1` },
    })
}

const remembered = new LRUCache<string, object>({
  maxSize: 1_000_000,
  sizeCalculation: (value, key) => JSON.stringify(value).length + key.length,
})

/** What `read` gives, from memory if this isolate has read it at this revision. Do not change it. */
export async function atRevision<T extends object>(
  { tenant, revision }: Snapshot,
  what: string[],
  read: () => Promise<T>,
): Promise<T> {
  if (revision === undefined) return read()
  const key = JSON.stringify([tenant, revision, what])
  const known = remembered.get(key)
  if (known) return known as T
  const value = await read()
  remembered.set(key, value)
  return value
}
