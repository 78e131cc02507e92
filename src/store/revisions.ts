import { eq, type SQL, sql } from 'drizzle-orm'
import { LRUCache } from 'lru-cache'
import { Problem } from '../contract/problem.ts'
import { doublingPause } from '../util/backoff.ts'
import type { Catalog } from './catalog.ts'
import { type Db, type Statement, violates } from './db.ts'
import { revisions } from './schema.ts'

// A launch reads topologies and settings that seldom change. Every write to them raises the
// tenant's revision in the same batch, and every look-up of a key reads it, so what was read at
// this revision is still exactly what D1 holds.

/** A tenant as it stood when its caller's key was read. `ADMIN_KEY` is not read, and has no revision. */
export interface Snapshot {
  tenant: string
  revision?: number
  /** Stands in for what D1 holds now, so that all the flights of a trial's arm are alike. */
  catalog?: Catalog
}

/**
 * For the batch of any write that a launch must see. If the tenant is no longer at the revision
 * `seen`, it sets the column to null, which D1 refuses, and so the whole batch is undone.
 */
export function revise(db: Db, tenant: string, seen?: number): Statement {
  const now = revisions.revision
  return db
    .insert(revisions)
    .values({ tenant, revision: 1 })
    .onConflictDoUpdate({
      target: revisions.tenant,
      set: { revision: sql`iif(${now} = ${seen ?? now}, ${now} + 1, null)` },
    })
}

/** The tenant's name while it is at this revision, and after that null, which fails a write of it. */
export function tenantAt(tenant: string, revision: number): SQL<string> {
  return sql`(select tenant from revisions where tenant = ${tenant} and revision = ${revision})`
}

const TRIES = 40
const LONGEST_PAUSE_MS = 2000

/**
 * Makes reads, checks and one write act as a single step, although D1 has no transactions. `work`
 * hands `seen` to its write, and is run again if the tenant changed anything in between.
 */
export async function atomically<T>(
  db: Db,
  tenant: string,
  work: (seen: number) => Promise<T>,
): Promise<T> {
  for (let tries = 1; tries <= TRIES; tries++) {
    const row = await db.select().from(revisions).where(eq(revisions.tenant, tenant)).get()
    try {
      return await work(row?.revision ?? 0)
    } catch (error) {
      if (!violates(error, 'revisions.revision')) throw error
    }
    await scheduler.wait(Math.random() * doublingPause(tries, 20, LONGEST_PAUSE_MS))
  }
  throw new Problem('edit_conflict', 'Too many changes are being saved at once. Try again.')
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
