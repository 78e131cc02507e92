import { and, eq, inArray, type SQL, sql } from 'drizzle-orm'
import pLimit from 'p-limit'
import type { Flight } from '../../contract/flight.ts'
import type { StoredPlan } from '../../contract/plan.ts'
import { Problem } from '../../contract/problem.ts'
import type { FlightRef } from '../../util/ids.ts'
import {
  BLOB_GONE,
  holdBlobs,
  isPending,
  newKey,
  PENDING_MS,
  reserveBlob,
  type Stores,
} from '../blobs.ts'
import { OPEN_AT_ONCE, type Pieces, putHashed, putObject } from '../bucket.ts'
import { MOVED_LOG } from '../chunks.ts'
import { type Db, listOf, retryWrite, violates } from '../db.ts'
import { planColumns } from '../launches.ts'
import type { Upload } from '../patches.ts'
import { endingColumns } from '../progress.ts'
import { blobs, flights, topologies } from '../schema.ts'
import { searchColumns } from '../search/tasks.ts'
import { isNamed } from '../topologies.ts'

// An imported flight's log goes straight to R2, where an old flight's belongs. Its objects are
// pending, under a name that means nothing to any flight, until one write adds its row and holds them.

const UPLOAD = 'import'

/** Gives the key of the new object, which is deleted after an hour unless a flight takes it. */
export async function putUpload(stores: Stores, ref: FlightRef, upload: Upload): Promise<string> {
  const key = await reserveBlob(stores.db, ref, UPLOAD, upload.bytes)
  const hash = await putHashed(stores.bucket, key, upload.pieces, upload.bytes)
  await retryWrite(() =>
    stores.db
      .update(blobs)
      .set({ name: `${UPLOAD} ${hash}` })
      .where(eq(blobs.key, key)),
  )
  return key
}

/** What the tenant has uploaded for this flight, by key. Another tenant's objects are never among them. */
export async function findUploads(
  db: Db,
  { tenant, id }: FlightRef,
): Promise<Map<string, { hash: string; bytes: number }>> {
  const rows = await db
    .select()
    .from(blobs)
    .where(and(eq(blobs.flightId, id), isPending))
  const own = rows.filter(
    ({ key, name }) => key.startsWith(`${tenant}/`) && name.startsWith(`${UPLOAD} `),
  )
  return new Map(
    own.map(({ key, name, bytes }) => [key, { hash: name.slice(UPLOAD.length + 1), bytes }]),
  )
}

/** The tenant of each of these flights that exists. */
export async function findOwners(db: Db, ids: string[]): Promise<Map<string, string>> {
  const rows = await db
    .select({ id: flights.id, tenant: flights.tenant })
    .from(flights)
    .where(inArray(flights.id, listOf(ids)))
  return new Map(rows.map(({ id, tenant }) => [id, tenant]))
}

export interface NewFlight {
  row: typeof flights.$inferInsert
  /** Its receipt and its log. */
  text: { pieces: Pieces; bytes: number }
  /** The uploads that it holds, with the name of each. */
  objects: { key: string; name: string }[]
}

/** Its signed record may name another tenant. The row says whose it is here. */
export function rowOfImported(tenant: string, plan: StoredPlan, flight: Flight): NewFlight['row'] {
  // Format 1 did not list these, and a flight is listed the same on both engines.
  const unlisted = plan.format === 1 && { forkedFrom: null, ultra: null }
  return {
    ...planColumns(plan),
    ...unlisted,
    ...endingColumns(flight),
    ...searchColumns(plan.task),
    tenant,
  }
}

function topologyKeyOf(tenant: string, id: string): SQL {
  return sql`(select id from ${topologies} where ${isNamed(tenant, [id])} order by tenant desc limit 1)`
}

/** Adds all of them, or none. */
export async function insertFlights({ db, bucket }: Stores, added: NewFlight[]): Promise<void> {
  if (added.length === 0) return
  const logs = added.map(({ row, text }) => ({
    id: row.id,
    key: newKey(row, 'log'),
    bytes: text.bytes,
  }))
  const pending = sql`select value ->> 'id', value ->> 'key', ${UPLOAD}, value ->> 'bytes', ${Date.now() + PENDING_MS}
    from json_each(${JSON.stringify(logs)}) where true`
  await retryWrite(() => db.insert(blobs).select(pending).onConflictDoNothing())
  await pLimit(OPEN_AT_ONCE).map(added, ({ text }, at) =>
    putObject(bucket, logs[at]?.key as string, text.pieces, text.bytes),
  )
  const held = added.map(({ objects }, at) => [
    ...objects,
    { key: logs[at]?.key as string, name: MOVED_LOG },
  ])
  try {
    await db.batch([
      db
        .update(blobs)
        .set({ name: sql`object.value ->> 'name'` })
        .from(sql`json_each(${JSON.stringify(held.flat())}) object`)
        .where(sql`${blobs.key} = object.value ->> 'key'`),
      ...added.flatMap(({ row }, at) => [
        db
          .insert(flights)
          .values({ ...row, topologyKey: topologyKeyOf(row.tenant, row.topologyId) }),
        ...holdBlobs(
          db,
          row.id,
          held[at]?.map(({ key }) => key) ?? [],
          eq(blobs.key, sql`wanted.value`),
        ),
      ]),
    ])
  } catch (error) {
    if (!violates(error, 'flights.id') && !violates(error, BLOB_GONE)) throw error
    throw new Problem('unavailable', 'Another import has come between. Try again.', [], 1)
  }
}
