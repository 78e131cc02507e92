import { and, eq, inArray, lt, notExists, type SQL, sql } from 'drizzle-orm'
import pLimit from 'p-limit'
import { logError } from '../logger.ts'
import { type FlightRef, idAt } from '../util/ids.ts'
import { discardBlobs, isHeld, isPending, newKey, PENDING_MS, type Stores } from './blobs.ts'
import { OPEN_AT_ONCE, type Pieces, putObject } from './bucket.ts'
import { AT_ONCE, MOVED_LOG, readWhole, textsInD1 } from './chunks.ts'
import { type Db, listOf, retryWrite } from './db.ts'
import { blobs, chunks, flights, PARTS } from './schema.ts'

/**
 * Moves the logs and receipts of ended flights from D1 to R2, a batch at a time:
 *   1. Make a pending row for each, which also keeps other sweeps off it.
 *   2. Write the objects.
 *   3. In one write, hold those that R2 took and delete their chunks.
 * Until 3, readers use the chunks. If it never comes, the rows expire and the move begins again.
 */

/** A batch is read in one query. A flight that is larger goes alone, a few chunks at a time. */
const BATCH = { flights: 200, bytes: 4 * 1024 * 1024 }

/** Every chunk but the last of a part has about this many bytes, or more. */
const CHUNK_BYTES = 500_000

interface Move extends FlightRef {
  key: string
  bytes: number
}

export interface Moved {
  flights: number
  failed: number
  /** At most. */
  queries: number
}

function hasNoLogBlob(db: Db, flightId: SQL | typeof flights.id): SQL {
  const isLog = and(eq(blobs.flightId, flightId), eq(blobs.name, MOVED_LOG))
  return notExists(db.select({ key: blobs.key }).from(blobs).where(isLog))
}

/** The oldest first. Only flights that are not yet moved have chunks, so those are the queue. */
async function nextBatch(db: Db, endedBefore: number): Promise<Move[]> {
  const size = sql<number>`(select sum(octet_length(body)) from ${chunks} own where own.flight_id = ${flights.id})`
  const due = await db
    .select({ id: flights.id, tenant: flights.tenant, bytes: size })
    .from(chunks)
    .crossJoin(flights)
    .where(
      and(
        lt(chunks.flightId, idAt('fl', endedBefore)),
        eq(chunks.part, PARTS.receipt),
        eq(chunks.chunk, 0),
        eq(flights.id, chunks.flightId),
        lt(flights.endedAt, endedBefore),
        hasNoLogBlob(db, flights.id),
      ),
    )
    .orderBy(chunks.flightId)
    .limit(BATCH.flights)
  let bytes = 0
  return due
    .filter((flight, at) => {
      bytes += flight.bytes
      return at === 0 || bytes <= BATCH.bytes
    })
    .map((flight) => ({ ...flight, key: newKey(flight, 'log') }))
}

/** Those that no other sweep has taken meanwhile. */
async function reserve(db: Db, batch: Move[], now: number): Promise<Move[]> {
  const rows = sql`select value ->> 'id', value ->> 'key', ${MOVED_LOG}, value ->> 'bytes', ${now + PENDING_MS}
    from json_each(${JSON.stringify(batch)}) where ${hasNoLogBlob(db, sql`value ->> 'id'`)}`
  const made = await db.insert(blobs).select(rows).returning({ key: blobs.key })
  const keys = new Set(made.map(({ key }) => key))
  return batch.filter(({ key }) => keys.has(key))
}

/** The text of each blob, by flight. One that has been deleted meanwhile may have none. */
async function textsOf(stores: Stores, moves: Move[]): Promise<Map<string, Pieces>> {
  const [first] = moves
  if (first && first.bytes > BATCH.bytes) return new Map([[first.id, readWhole(stores, first)]])
  return textsInD1(
    stores.db,
    moves.map(({ id }) => id),
  )
}

/** Says how many of them are held. */
async function commit(db: Db, keys: string[]): Promise<number> {
  const isWritten = inArray(blobs.key, listOf(keys))
  const isNotErased = sql`exists (select 1 from ${flights} where ${flights.id} = ${blobs.flightId})`
  const moved = db.select({ id: blobs.flightId }).from(blobs).where(and(isWritten, isHeld))
  const [, , held] = await db.batch([
    db
      .update(blobs)
      .set({ expiresAt: null })
      .where(and(isWritten, isPending, isNotErased)),
    db.delete(chunks).where(inArray(chunks.flightId, moved)),
    moved,
  ])
  return held.length
}

/** Moves one batch of the flights that ended before `endedBefore`. Undefined if there are none. */
export async function moveLogs(
  stores: Stores,
  endedBefore: number,
  now: number,
): Promise<Moved | undefined> {
  const { db, bucket } = stores
  const batch = await nextBatch(db, endedBefore)
  if (batch.length === 0) return undefined
  const moves = await reserve(db, batch, now)
  const texts = await textsOf(stores, moves)
  const written: Move[] = []
  let failed = 0
  await pLimit(OPEN_AT_ONCE).map(moves, async (move) => {
    const { id, key, bytes } = move
    const text = texts.get(id)
    try {
      if (!text) return
      await putObject(bucket, key, text, bytes)
      written.push(move)
    } catch (error) {
      logError('move.failed', error, { flightId: id })
      failed++
    }
  })
  const held = await retryWrite(() =>
    commit(
      db,
      written.map(({ key }) => key),
    ),
  )
  // The rest were deleted meanwhile, or taken over by another sweep.
  if (held < written.length) await discardBlobs(stores, written)
  const pages = Math.floor((batch[0] as Move).bytes / CHUNK_BYTES / AT_ONCE)
  return { flights: held, failed, queries: 8 + pages }
}
