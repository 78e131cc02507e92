import { and, between, eq, inArray, isNotNull, isNull, type SQL, sql } from 'drizzle-orm'
import { Problem } from '../contract/problem.ts'
import { type LoggedPlan, LogReader } from '../flight-log/chunks.ts'
import type { FlightRef } from '../util/ids.ts'
import { Throttle } from '../util/throttle.ts'
import { isHeld, openBlob, type Stores } from './blobs.ts'
import { textOf } from './bucket.ts'
import { type Db, listOf } from './db.ts'
import { blobs, chunks, flights, PARTS } from './schema.ts'

/** Chunks in one query: a few megabytes, however large the flight is. */
export const AT_ONCE = 4

/** The name of the blob that has taken the place of a flight's chunks: its receipt on one line, and then its log. */
export const MOVED_LOG = 'log'

/** Nothing says how large a log is until it is read, and many large ones at once would fill the heap. */
const readers = new Throttle(16, 2000)

/** What to read, and the state that the flight must be in. */
const READS = {
  /** Only while it is unfinished: an object that finds this may start the flight. */
  opening: { from: PARTS.opening, to: PARTS.opening, state: isNull(flights.endedAt) },
  /** For a reader that stops at the end of the first line. */
  plan: { from: PARTS.opening, to: PARTS.opening, state: undefined },
  log: { from: PARTS.opening, to: PARTS.events, state: isNotNull(flights.endedAt) },
  receipt: { from: PARTS.receipt, to: PARTS.receipt, state: isNotNull(flights.endedAt) },
}
type Read = keyof typeof READS

/** From D1 or from R2, wherever it is. Yields nothing if the tenant has no such flight in that state. */
export async function* readChunks(
  stores: Stores,
  ref: FlightRef,
  what: Read,
): AsyncGenerator<string> {
  const leave = await readers.enter(1)
  try {
    yield* queryChunks(stores, ref, what)
  } finally {
    leave()
  }
}

/** An ended flight's receipt and then its log, as its blob has them. */
export async function* readWhole(stores: Stores, ref: FlightRef): AsyncGenerator<string> {
  yield* readChunks(stores, ref, 'receipt')
  yield* readChunks(stores, ref, 'log')
}

/** The same for many small flights, in one query. One that has been moved or deleted is left out. */
export async function textsInD1(db: Db, ids: string[]): Promise<Map<string, string[]>> {
  const rows = await db
    .select({ id: chunks.flightId, body: chunks.body })
    .from(chunks)
    .where(inArray(chunks.flightId, listOf(ids)))
    .orderBy(sql`${chunks.part} != ${PARTS.receipt}`, chunks.part, chunks.chunk)
  const texts = new Map<string, string[]>()
  for (const { id, body } of rows) texts.set(id, [...(texts.get(id) ?? []), body])
  return texts
}

/** The key of the object that holds a flight's log, or null while that is in D1. */
export function movedLogKey(db: Db, flightId: string | SQL): SQL<string | null> {
  const moved = db
    .select({ key: blobs.key })
    .from(blobs)
    .where(and(eq(blobs.flightId, flightId), eq(blobs.name, MOVED_LOG), isHeld))
  return sql`${moved}`
}

/** Reads a log as far as the end of its plan. */
export async function planIn(log: AsyncIterable<string>): Promise<LoggedPlan | undefined> {
  const reader = new LogReader()
  for await (const chunk of log) {
    reader.read(chunk.slice(0, chunk.indexOf('\n') + 1 || undefined))
    if (reader.logged) break
  }
  return reader.logged
}

async function* queryChunks(stores: Stores, ref: FlightRef, what: Read): AsyncGenerator<string> {
  const { from, to, state } = READS[what]
  const key = movedLogKey(stores.db, ref.id)
  // The `+` keeps SQLite to the unique index. With the tenant's, it sorts all the chunks for each page.
  const isThisFlight = sql`${flights.id} = ${ref.id} and +${flights.tenant} = ${ref.tenant}`
  let after: SQL | undefined
  let given = 0
  do {
    // One query finds either the chunks or the blob, so no move can come between the two.
    const rows = await stores.db
      .select({ part: chunks.part, chunk: chunks.chunk, body: chunks.body, key })
      .from(flights)
      .leftJoin(chunks, and(eq(chunks.flightId, ref.id), between(chunks.part, from, to), after))
      .where(and(isThisFlight, state))
      .orderBy(chunks.part, chunks.chunk)
      .limit(AT_ONCE)
    if (after && rows.length === 0)
      throw new Problem('not_found', 'The flight was deleted while it was read.')
    if (rows[0]?.key) return yield* skipping(given, readMoved(stores, rows[0].key, what))
    for (const { body } of rows) {
      given += body?.length ?? 0
      if (body) yield body
    }
    const last = rows[AT_ONCE - 1]
    after = last && sql`(${chunks.part}, ${chunks.chunk}) > (${last.part}, ${last.chunk})`
  } while (after)
}

export async function* readMoved(stores: Stores, key: string, what: Read): AsyncGenerator<string> {
  let isInLog = false
  for await (const piece of textOf(await openBlob(stores, key))) {
    const logStart: number = isInLog ? 0 : piece.indexOf('\n') + 1 || Infinity
    isInLog = logStart !== Infinity
    yield what === 'receipt' ? piece.slice(0, logStart) : piece.slice(logStart)
    if (what === 'receipt' && isInLog) return
  }
}

/** A flight that is moved while it is read goes on from the same place in its text. */
export async function* skipping(
  length: number,
  pieces: AsyncIterable<string>,
): AsyncGenerator<string> {
  let left = length
  for await (const piece of pieces) {
    if (piece.length > left) yield piece.slice(left)
    left = Math.max(0, left - piece.length)
  }
}
