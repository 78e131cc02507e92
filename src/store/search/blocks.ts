import { and, desc, eq, inArray, isNotNull, lte, type SQL, sql } from 'drizzle-orm'
import { FlightStatus, Verdict } from '../../contract/flight.ts'
import { randomHex } from '../../util/hash.ts'
import { type Db, jsonLists, listOf, type Statement } from '../db.ts'
import { FLIGHT_FILTERS, flights, SEARCH, searchBlocks, searchPages } from '../schema.ts'
import { addPosting, linesOf, type Postings, slotsOf, toPages } from './pages.ts'
import { filterTerm } from './terms.ts'

/**
 * The search index, in ordinary tables: `wrangler d1 export` refuses a database that uses FTS5, and
 * a row for each word would cost several times all else that a flight writes.
 *
 * A flight is `unread` at launch. `tasks.ts` then puts its terms in its row, where a search scans them.
 * Once a tenant has enough of those they are packed into a block, which never changes. Small blocks
 * are merged into larger ones, and one that holds a deleted flight is written again without it.
 */

/** What a block of weight 1 holds, whichever comes first. It is also the most that a search should scan. */
const UNIT = { flights: 128, length: 32 * 1024, postings: 16 * 1024 }

/** Blocks under each of these weights are merged once they come to it together. The last bounds a merge's memory. */
const TIERS = [8, 64]

const PACKED_AT_ONCE = { flights: 1024, bytes: 1024 * 1024 }
const ID_BYTES = 16

type Filters = Pick<typeof flights.$inferSelect, (typeof FLIGHT_FILTERS)[number]>

export const FILTER_COLUMNS = Object.fromEntries(
  FLIGHT_FILTERS.map((name) => [name, flights[name]]),
) as Pick<typeof flights, keyof Filters>

/** The id of the flight in a slot of the block in scope. */
export function idIn(slot: SQL): SQL<string> {
  return sql`'fl_' || lower(hex(substr(${searchBlocks}.ids, (${slot}) * ${sql.raw(`${ID_BYTES} + 1, ${ID_BYTES}`)})))`
}

/** A flight in the air is filed under every way that it could end. A search checks the row as well. */
export function addFlight(
  postings: Postings,
  flight: Filters & { id: string; endedAt: number | null },
  terms: string[],
): void {
  const open: Partial<Record<keyof Filters, string[]>> =
    flight.endedAt === null ? { status: FlightStatus.options, verdict: Verdict.options } : {}
  for (const term of terms) addPosting(postings, term, flight.id)
  for (const name of FLIGHT_FILTERS) {
    for (const value of open[name] ?? [flight[name]])
      if (value !== null) addPosting(postings, filterTerm(name, value), flight.id)
  }
}

/** Writes a block of these flights. Two sweeps may both do so: a search takes each flight once. */
export function insertBlock(
  db: Db,
  tenant: string,
  flightIds: string[],
  postings: Postings,
): Statement[] {
  if (flightIds.length === 0) return []
  const ids = [...new Set(flightIds)].sort().reverse()
  const pages = [...toPages(postings, ids)]
  const length = pages.reduce((sum, [, body]) => sum + body.length, 0)
  // A bitmap is short, but a merge holds each of its flights in memory.
  const held = postings.values().reduce((sum, holders) => sum + holders.length, 0)
  const id = randomHex(8)
  const left = sql`(select count(*) from ${flights} where ${inArray(flights.id, listOf(ids))})`
  return [
    db.insert(searchBlocks).values({
      id,
      tenant,
      newest: ids[0] as string,
      oldest: ids.at(-1) as string,
      weight: Math.max(ids.length / UNIT.flights, length / UNIT.length, held / UNIT.postings),
      // A flight that was deleted while this block was made could not mark it.
      purgeAt: sql`iif(${left} < ${ids.length}, 0, null)`,
      ids: sql`unhex(${ids.map((flightId) => flightId.slice(3)).join('')})`,
    }),
    ...Array.from(jsonLists(pages), (some) =>
      db
        .insert(searchPages)
        .select(sql`select ${id}, value ->> 0, value ->> 1 from json_each(${some})`),
    ),
  ]
}

export function markPacked(db: Db, ids: string[]): Statement {
  return db
    .update(flights)
    .set({ searchState: null, searchTerms: null })
    .where(inArray(flights.id, listOf(ids)))
}

/** Packs one block, if any tenant has enough ended flights for it. */
export async function packBlock(db: Db): Promise<boolean> {
  const isReady = and(eq(flights.searchState, SEARCH.read), isNotNull(flights.endedAt))
  const bytes = sql`octet_length(${flights.searchTerms})`
  const tenant = db
    .select({ tenant: flights.tenant })
    .from(flights)
    .where(isReady)
    .groupBy(flights.tenant)
    .having(sql`count(*) >= ${UNIT.flights} or sum(${bytes}) >= ${UNIT.length * 4}`)
    .limit(1)
  const first = sql`(select id from (select id, sum(bytes) over (order by id) as total from
    (select id, ${bytes} as bytes from ${flights} indexed by flights_search
      where ${isReady} and tenant = ${tenant} order by id limit ${PACKED_AT_ONCE.flights}))
    where total <= ${PACKED_AT_ONCE.bytes})`
  const { id, endedAt, searchTerms } = flights
  const rows = await db
    .select({ ...FILTER_COLUMNS, id, tenant: flights.tenant, endedAt, searchTerms })
    .from(flights)
    .where(inArray(id, first))
  if (!rows[0]) return false
  const postings: Postings = new Map()
  for (const row of rows) addFlight(postings, row, row.searchTerms?.split(' ').slice(1) ?? [])
  const ids = rows.map((row) => row.id)
  await db.batch([markPacked(db, ids), ...insertBlock(db, rows[0].tenant, ids, postings)])
  return true
}

/** Replaces blocks with one that has those of their flights that still exist. */
async function rewrite(db: Db, tenant: string, blockIds: string[]): Promise<void> {
  const isOld = inArray(searchBlocks.id, listOf(blockIds))
  const isOldPage = inArray(searchPages.block, listOf(blockIds))
  const [blocks, pages] = await db.batch([
    db
      .select({ id: searchBlocks.id, hex: sql<string>`lower(hex(${searchBlocks.ids}))` })
      .from(searchBlocks)
      .where(isOld),
    db.select().from(searchPages).where(isOldPage),
  ])
  const idsOf = new Map(
    blocks.map(({ id, hex }) => [id, Array.from(hex.match(/.{32}/g) ?? [], (id) => `fl_${id}`)]),
  )
  const postings: Postings = new Map()
  for (const { block, body } of pages) {
    const ids = idsOf.get(block) as string[]
    for (const [term, list] of linesOf(body))
      for (const slot of slotsOf(list, ids.length)) addPosting(postings, term, ids[slot] as string)
  }
  const kept = await db
    .select({ id: flights.id })
    .from(flights)
    .where(
      and(
        inArray(flights.id, listOf([...idsOf.values()].flat())),
        sql`+${flights.tenant} = ${tenant}`,
      ),
    )
  const ids = kept.map(({ id }) => id)
  await db.batch([
    db.delete(searchBlocks).where(isOld),
    db.delete(searchPages).where(isOldPage),
    ...insertBlock(db, tenant, ids, postings),
  ])
}

/** Merges one run of small blocks, if any tenant has one. */
export async function mergeBlocks(db: Db): Promise<boolean> {
  const { id, tenant, weight, newest } = searchBlocks
  const small = await db
    .select({ id, tenant, weight })
    .from(searchBlocks)
    .where(sql`${weight} < ${TIERS.at(-1)}`)
    .orderBy(desc(newest))
  const runs = new Map<string, typeof small>()
  for (const block of small) {
    const tier = TIERS.find((most) => block.weight < most) as number
    const key = `${tier} ${block.tenant}`
    const run = [...(runs.get(key) ?? []), block]
    runs.set(key, run)
    if (run.reduce((sum, { weight }) => sum + weight, 0) < tier) continue
    await rewrite(
      db,
      block.tenant,
      run.map(({ id }) => id),
    )
    return true
  }
  return false
}

/**
 * Has the blocks that hold these flights written again by `time`. It goes before their deletion, in its batch.
 * One that is not packed may be in a block too, if it was deleted and then imported.
 */
export function markForPurge(db: Db, which: SQL, time: number): Statement {
  const holders = sql`(select held.id from ${flights} cross join ${searchBlocks} held
    where ${which} and held.tenant = ${flights.tenant}
    and held.newest >= ${flights.id} and held.oldest <= ${flights.id}
    and coalesce(held.purge_at > ${time}, true) and instr(held.ids, unhex(substr(${flights.id}, 4))))`
  return db.update(searchBlocks).set({ purgeAt: time }).where(inArray(searchBlocks.id, holders))
}

/** Takes the words of deleted flights out of one block, if any is due. */
export async function purgeBlock(db: Db, now: number): Promise<boolean> {
  const due = await db
    .select({ id: searchBlocks.id, tenant: searchBlocks.tenant })
    .from(searchBlocks)
    .where(lte(searchBlocks.purgeAt, now))
    .limit(1)
    .get()
  if (due) await rewrite(db, due.tenant, [due.id])
  return due !== undefined
}
