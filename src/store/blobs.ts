import { and, eq, gt, inArray, isNotNull, isNull, lte, type SQL, sql } from 'drizzle-orm'
import { Problem } from '../contract/problem.ts'
import { logError } from '../logger.ts'
import { randomHex } from '../util/hash.ts'
import type { FlightRef } from '../util/ids.ts'
import { deleteObjects, getObject } from './bucket.ts'
import { type Db, retryWrite, type Statement } from './db.ts'
import { blobs } from './schema.ts'

/**
 * A blob is an object in R2, with a row in D1 for each flight that has a claim on it. No write is
 * atomic across the two, so the row is made before the object and removed after it. A crash can
 * then leave a row with no object, which is harmless, but never an object that nothing names.
 *
 * A row only moves forward, through the states that `expiresAt` tells apart:
 *   pending   a time   The object is being written. If its writer dies, the row expires.
 *   held      null     The flight uses the object. Another may share it only from such a row.
 *   released  0        The row will go, and the object too unless another row holds it.
 *
 * Each key is new and is written once, so no write can race the deletion of an earlier object.
 */

export interface Stores {
  db: Db
  bucket: R2Bucket
}

/** Far longer than a writer takes, so that no object lands after its row has gone. */
export const PENDING_MS = 3_600_000

/** As many as R2 deletes in one call. */
export const COLLECTED_AT_ONCE = 1000

const PRIMARY_KEY = [blobs.flightId, blobs.key]

export const isPending: SQL = gt(blobs.expiresAt, 0)
export const isHeld: SQL = isNull(blobs.expiresAt)

type BlobKind = 'sources' | 'patch' | 'log' | 'import'

export function newKey({ tenant, id }: FlightRef, kind: BlobKind): string {
  return `${tenant}/${id}/${kind}-${randomHex(6)}`
}

/** Makes the pending row of an object that is about to be written, and gives its key. */
export async function reserveBlob(
  db: Db,
  ref: FlightRef,
  kind: BlobKind,
  bytes: number,
): Promise<string> {
  const key = newKey(ref, kind)
  const row = { flightId: ref.id, key, name: kind, bytes, expiresAt: Date.now() + PENDING_MS }
  await retryWrite(() => db.insert(blobs).values(row).onConflictDoNothing())
  return key
}

/** What a batch fails on if `holdBlobs` finds that one has gone. */
export const BLOB_GONE = 'blobs.key'

/**
 * Has a flight hold a blob for each of `wanted`, or fails the batch. `matches` picks a row for
 * `wanted.value`, which must be held, or be this flight's own and pending.
 */
export function holdBlobs(db: Db, flightId: string, wanted: string[], matches: SQL): Statement[] {
  if (wanted.length === 0) return []
  const isUsable = sql`(${isHeld} or (${blobs.flightId} = ${flightId} and ${isPending}))`
  const rows = sql`select ${flightId}, ${blobs.key}, ${blobs.name}, ${blobs.bytes}, null
    from json_each(${JSON.stringify(wanted)}) wanted left join ${blobs} on ${matches} and ${isUsable}
    where true group by wanted.value`
  return [
    db
      .insert(blobs)
      .select(rows)
      .onConflictDoUpdate({ target: PRIMARY_KEY, set: { expiresAt: null } }),
  ]
}

export function releaseBlobs(db: Db, which: SQL | undefined): Statement {
  return db.update(blobs).set({ expiresAt: 0 }).where(which)
}

/** An object that is held. If R2 lacks it, says whether it was deleted meanwhile or is lost. */
export async function openBlob(
  { db, bucket }: Stores,
  key: string,
): Promise<ReadableStream<Uint8Array>> {
  const body = await getObject(bucket, key)
  if (body) return body
  const holder = await db
    .select({ flightId: blobs.flightId })
    .from(blobs)
    .where(and(eq(blobs.key, key), isHeld))
    .get()
  if (!holder) throw new Problem('not_found', 'The flight was deleted while it was read.')
  const detail = `The bucket lacks the object ${key}. Restore it from a backup, or bind the bucket that has it.`
  logError('bucket.missing', detail, holder)
  throw new Problem('not_configured', detail)
}

interface Unheld {
  flightId: string
  key: string
  /** Whether another row holds its object. */
  isShared: number
}

const UNHELD = {
  flightId: blobs.flightId,
  key: blobs.key,
  isShared: sql<number>`exists (select 1 from blobs other where other.key = blobs.key and other.expires_at is null)`,
}

/** Deletes the objects that no flight holds, and then those of the rows that are released. */
async function drop({ db, bucket }: Stores, rows: Unheld[]): Promise<void> {
  if (rows.length === 0) return
  await deleteObjects(bucket, [...new Set(rows.flatMap((row) => (row.isShared ? [] : row.key)))])
  const pairs = JSON.stringify(rows.map(({ flightId, key }) => [flightId, key]))
  const isListed = sql`(${blobs.flightId}, ${blobs.key}) in (select value ->> 0, value ->> 1 from json_each(${pairs}))`
  await db.delete(blobs).where(and(isListed, eq(blobs.expiresAt, 0)))
}

/** Deletes blobs that are released or have expired, and says how many rows that was. */
export async function collectBlobs(stores: Stores, now: number): Promise<number> {
  const { db } = stores
  const due = db
    .select({ rowid: sql`rowid` })
    .from(blobs)
    .where(lte(blobs.expiresAt, now))
    .limit(COLLECTED_AT_ONCE)
  // Released first, so that a writer that is only late cannot hold what is being deleted.
  const rows = await db
    .update(blobs)
    .set({ expiresAt: 0 })
    .where(inArray(sql`rowid`, due))
    .returning(UNHELD)
  await drop(stores, rows)
  return rows.length
}

/** Does at once what the sweep would do later, so a failure is only logged. */
async function tidy(stores: Stores, rows: Promise<Unheld[]>): Promise<void> {
  try {
    await drop(stores, await rows)
  } catch (error) {
    logError('tidying.failed', error)
  }
}

/**
 * Gives up objects that have been written, unless the write that holds one got through after all.
 * A writer that was very slow may find its row collected, and so makes it again.
 */
export function discardBlobs(
  stores: Stores,
  written: { id: string; key: string }[],
): Promise<void> {
  const rows = sql`select value ->> 'id', value ->> 'key', '', 0, 0 from json_each(${JSON.stringify(written)}) where true`
  const released = stores.db
    .insert(blobs)
    .select(rows)
    .onConflictDoUpdate({
      target: PRIMARY_KEY,
      set: { expiresAt: 0 },
      setWhere: isNotNull(blobs.expiresAt),
    })
  return tidy(stores, released.returning(UNHELD))
}

/** For a flight that has been erased. A pending row stays, since its object may yet land. */
export function dropBlobsOf(stores: Stores, flightId: string): Promise<void> {
  const isLeft = and(eq(blobs.flightId, flightId), isNotNull(blobs.expiresAt))
  return tidy(stores, stores.db.select(UNHELD).from(blobs).where(isLeft).limit(COLLECTED_AT_ONCE))
}
