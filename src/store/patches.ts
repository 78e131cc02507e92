import { and, eq, like, notExists, notInArray, type SQL, sql } from 'drizzle-orm'
import { formatBytes, LIMITS } from '../contract/limits.ts'
import type { StoredPatch } from '../contract/patch.ts'
import { Problem } from '../contract/problem.ts'
import { hashText } from '../util/hash.ts'
import type { FlightRef } from '../util/ids.ts'
import {
  discardBlobs,
  holdBlobs,
  isHeld,
  isPending,
  openBlob,
  releaseBlobs,
  reserveBlob,
  type Stores,
} from './blobs.ts'
import { putHashed } from './bucket.ts'
import { type Db, listOf, retryWrite, type Statement, whileUnfinished } from './db.ts'
import { blobs } from './schema.ts'

// A patch is a blob, which its flight finds by the patch's hash.

export interface Upload {
  bytes: number
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>
}

const nameOf = (hash: string): string => `patch ${hash}`

const isPatchOf = (flightId: string): SQL =>
  and(eq(blobs.flightId, flightId), like(blobs.name, nameOf('%')), isHeld) as SQL

const isPatch = (flightId: string, hash: string): SQL =>
  and(eq(blobs.flightId, flightId), eq(blobs.name, nameOf(hash)), isHeld) as SQL

function findPatch(
  db: Db,
  flightId: string,
  hash: string,
): Promise<typeof blobs.$inferSelect | undefined> {
  return db.select().from(blobs).where(isPatch(flightId, hash)).get()
}

/** Whether the flight has this patch, whole. One with no bytes needs no storing. */
export async function hasPatch(db: Db, flightId: string, patch: StoredPatch): Promise<boolean> {
  if (patch.bytes === 0) return patch.hash === (await hashText(''))
  return (await findPatch(db, flightId, patch.hash))?.bytes === patch.bytes
}

/** The blob gets its hash as a name only once all of it has come, so no patch is ever half there. */
export async function putPatch(
  stores: Stores,
  ref: FlightRef,
  { bytes, pieces }: Upload,
): Promise<StoredPatch> {
  const { db, bucket } = stores
  if (bytes === 0) return { hash: await hashText(''), bytes }
  const total = sql<number>`coalesce(sum(${blobs.bytes}), 0)`
  const held = await db.select({ total }).from(blobs).where(isPatchOf(ref.id)).get()
  if (bytes > Math.min(LIMITS.patchBytes, LIMITS.allPatchesBytes - (held?.total ?? 0))) {
    const [one, all] = [LIMITS.patchBytes, LIMITS.allPatchesBytes].map(formatBytes)
    throw new Problem('too_large', `A patch is limited to ${one}, and a flight's to ${all}.`)
  }

  const key = await reserveBlob(db, ref, 'patch', bytes)
  const hash = await putHashed(bucket, key, pieces, bytes)
  const twin = db.select().from(blobs).where(isPatch(ref.id, hash))
  const isWanted = and(whileUnfinished(ref), notExists(twin))
  const { meta } = await retryWrite(() =>
    db
      .update(blobs)
      .set({ name: nameOf(hash), expiresAt: null })
      .where(and(eq(blobs.key, key), isPending, isWanted)),
  )
  if (meta.changes === 0) await discardBlobs(stores, [{ id: ref.id, key }])
  return { hash, bytes }
}

/** The stream has its length, so a reader can tell a patch that was cut short from a whole one. */
export async function readPatch(
  stores: Stores,
  flightId: string,
  { hash, bytes }: StoredPatch,
): Promise<ReadableStream<Uint8Array>> {
  if (bytes === 0) return new Blob([]).stream()
  const found = await findPatch(stores.db, flightId, hash)
  if (!found) throw new Problem('not_found', 'The patch was deleted while it was read.')
  return openBlob(stores, found.key)
}

/** Part of the write that launches a fork. It fails if the first flight has been erased meanwhile. */
export function sharePatches(db: Db, from: string, to: string, patches: string[]): Statement[] {
  const matches = and(eq(blobs.flightId, from), eq(blobs.name, sql`wanted.value`)) as SQL
  return holdBlobs(db, to, patches.map(nameOf), matches)
}

/** Releases uploads whose result never came. */
export function keepOnlyPatches(db: Db, flightId: string, hashes: string[]): Statement {
  const isUnused = notInArray(blobs.name, listOf(hashes.map(nameOf)))
  return releaseBlobs(db, and(isPatchOf(flightId), isUnused))
}
