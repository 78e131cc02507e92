import { and, count, desc, eq, inArray, type SQL, sql } from 'drizzle-orm'
import type { Stores } from '../blobs.ts'
import type { Db } from '../db.ts'
import {
  FLIGHT_ROW,
  type FlightRow,
  flights,
  SEARCH,
  searchBlocks,
  searchPages,
} from '../schema.ts'
import { idIn } from './blocks.ts'
import { slotsWithAll } from './pages.ts'
import { type Allowance, readTasks, selectUnread } from './tasks.ts'
import { queryTerms } from './terms.ts'

/** What one search does for flights that the sweep has yet to read. */
const CATCH_UP = { flights: 500, rounds: 4, queries: 60, objects: 200 }

/** Few at first, since the newest block often fills the page. */
const BLOCKS_AT_ONCE = { first: 2, later: 32 }
const MOST_SLOTS_AT_ONCE = 2000

/** Above every term that starts with what it is added to. */
const HIGHEST = sql.raw('char(1114111)')

export interface Search {
  tenant: string
  text: string
  /** The other filters as terms, and the same as a condition on `flights`. */
  filters: string[]
  where: SQL | undefined
  /** Ids from `from`, and before `below`. */
  from: string
  below: string
  most: number
}

export interface Found {
  /** Newest first. */
  rows: FlightRow[]
  /** How many of the tenant's flights could not be searched yet. */
  unread: number
}

/** The flights of a block that hold every term, and are not yet looked up. */
interface Candidates {
  block: string
  /** None of them has a higher id. */
  newest: string
  slots: number[]
}

interface BlockRow {
  id: string
  newest: string
  /** How many flights it holds. */
  size: number
  firstSlot: number
  /** A JSON list with the text that each term has in it. */
  texts: string
}

/** The pages of the block in scope that hold a term that starts with `term.value`. */
const PAGES_OF_TERM = sql`from ${searchPages} page where page.block = ${searchBlocks}.id
  and page.last >= term.value
  and page.last <= coalesce((select min(next.last) from ${searchPages} next
    where next.block = ${searchBlocks}.id and next.last >= term.value || ${HIGHEST}), ${HIGHEST})
  and instr(page.body, char(10) || term.value)`

/** The newest blocks after `after` that hold every term. */
// biome-ignore lint/nursery/useExplicitReturnType: Drizzle infers the type of a query.
function selectBlocks(db: Db, search: Search, terms: string[], after?: BlockRow) {
  const { id, tenant, newest, oldest } = searchBlocks
  const { from, below } = search
  const each = sql`json_each(${JSON.stringify(terms)}) term`
  const isAbove = sql`${idIn(sql`(low + high) / 2`)} >= ${below}`
  const size = sql<number>`length(${searchBlocks}.ids) / 16`
  const firstSlot = sql<number>`iif(${newest} < ${below}, 0, (with recursive halves(low, high) as (
    select 0, ${size} union all
    select iif(${isAbove}, (low + high) / 2 + 1, low), iif(${isAbove}, high, (low + high) / 2)
    from halves where low < high) select max(low) from halves))`.as('first_slot')
  const texts = sql<string>`(select json_group_array(
    (select group_concat(page.body, '') ${PAGES_OF_TERM})) from ${each})`.as('texts')
  return db
    .select({ id, newest, size: size.as('size'), firstSlot, texts })
    .from(searchBlocks)
    .where(
      and(
        eq(tenant, search.tenant),
        sql`${newest} >= ${from} and ${oldest} < ${below}`,
        after && sql`(${newest}, ${id}) < (${after.newest}, ${after.id})`,
        sql`not exists (select 1 from ${each} where not exists (select 1 ${PAGES_OF_TERM}))`,
      ),
    )
    .orderBy(desc(newest), desc(id))
    .limit(after ? BLOCKS_AT_ONCE.later : BLOCKS_AT_ONCE.first)
}

function candidatesOf(block: BlockRow, terms: string[]): Candidates {
  const { id, newest, size, firstSlot, texts } = block
  const slots = slotsWithAll(JSON.parse(texts), terms, size)
  return { block: id, newest, slots: slots.filter((slot) => slot >= firstSlot) }
}

/** The matches among flights whose terms are still in their rows. */
// biome-ignore lint/nursery/useExplicitReturnType: Drizzle infers the type of a query.
function selectUnpacked(db: Db, { tenant, where, from, below, most }: Search, words: string[]) {
  const ids = sql`(select id from ${flights} indexed by flights_search
    where search_state = ${SEARCH.read} and tenant = ${tenant} and id >= ${from} and id < ${below}
    and ${where ?? sql`true`} and instr(search_terms, ${` ${words[0]}`})
    and not exists (select 1 from json_each(${JSON.stringify(words.slice(1))}) where not instr(search_terms, ' ' || value))
    order by id desc limit ${most})`
  return db.select(FLIGHT_ROW).from(flights).where(inArray(flights.id, ids))
}

/** Takes the first `most` slots of the queue. Undefined if the sweep has replaced one of their blocks. */
async function lookUp(
  db: Db,
  { tenant, where, from }: Search,
  queue: Candidates[],
  most: number,
): Promise<FlightRow[] | undefined> {
  let left = most
  const taken = queue.flatMap((candidates) => {
    const slots = candidates.slots.splice(0, left)
    left -= slots.length
    return slots.length > 0 ? { candidates, slots } : []
  })
  const json = JSON.stringify(taken.map(({ candidates, slots }) => [candidates.block, slots]))
  const blocks = sql`json_each(${json}) taken cross join ${searchBlocks} on ${searchBlocks}.id = taken.value ->> 0`
  const ids = sql`(select ${idIn(sql`slot.value`)} from ${blocks}, json_each(taken.value, '$[1]') slot)`
  const [lasts, rows] = await db.batch([
    db.select({ id: idIn(sql`taken.value ->> '$[1][#-1]'`).as('last') }).from(blocks),
    db
      .select(FLIGHT_ROW)
      .from(flights)
      // The `+` keeps SQLite to the ids, and off the indexes that start with the tenant.
      .where(and(inArray(flights.id, ids), sql`+${flights.tenant} = ${tenant}`, where)),
  ])
  if (lasts.length < taken.length) return undefined
  for (const [at, { candidates }] of taken.entries()) candidates.newest = lasts[at]?.id as string
  return rows.filter(({ id }) => id >= from)
}

/** Goes through the blocks from the newest, until none that is left could hold a flight of the page. */
async function addPacked(
  db: Db,
  search: Search,
  terms: string[],
  unpacked: FlightRow[],
  firstBlocks: BlockRow[],
): Promise<FlightRow[] | undefined> {
  const { most, from } = search
  let rows = unpacked
  let queue = firstBlocks.map((block) => candidatesOf(block, terms))
  let after = firstBlocks[BLOCKS_AT_ONCE.first - 1]
  for (let slots = most; ; ) {
    rows = [...new Map(rows.map((row) => [row.id, row])).values()]
      .sort((one, other) => (one.id < other.id ? 1 : -1))
      .slice(0, most)
    const floor = rows[most - 1]?.id ?? from
    queue = queue.filter(({ newest, slots }) => newest > floor && slots.length > 0)
    const queued = queue.reduce((sum, { slots }) => sum + slots.length, 0)
    if (after && after.newest > floor && queued < most) {
      const [blocks] = await db.batch([selectBlocks(db, search, terms, after)])
      queue.push(...blocks.map((block) => candidatesOf(block, terms)))
      after = blocks[BLOCKS_AT_ONCE.later - 1]
    } else if (queued > 0) {
      const found = await lookUp(db, search, queue, slots)
      if (!found) return undefined
      rows.push(...found)
      slots = Math.min(slots * 2, MOST_SLOTS_AT_ONCE)
    } else return rows
  }
}

async function countUnread(db: Db, tenant: string): Promise<number> {
  const [row] = await db
    .select({ flights: count() })
    .from(flights)
    .where(and(eq(flights.searchState, SEARCH.unread), eq(flights.tenant, tenant)))
  return row?.flights ?? 0
}

export async function searchFlights(stores: Stores, search: Search): Promise<Found> {
  const { db } = stores
  const words = queryTerms(search.text)
  if (words.length === 0) return { rows: [], unread: 0 }
  const terms = [...words, ...search.filters]
  const allowance: Allowance = { queries: CATCH_UP.queries, objects: CATCH_UP.objects }
  let isBehind = true
  let left = 0
  for (let round = 1; ; round++) {
    const most: number = isBehind ? CATCH_UP.flights : 0
    const [unread, unpacked, blocks] = await db.batch([
      selectUnread(db, most, search.tenant),
      selectUnpacked(db, search, words),
      selectBlocks(db, search, terms),
    ])
    if (unread.length > 0) {
      const read = await readTasks(stores, unread, allowance)
      // Flights launched since then are not waited for, or a busy tenant's search would never end.
      const isAll: boolean = read === unread.length && read < CATCH_UP.flights
      isBehind = !isAll && read > 0 && round < CATCH_UP.rounds
      if (!isAll && !isBehind) left = await countUnread(db, search.tenant)
      continue
    }
    const rows = await addPacked(db, search, terms, unpacked, blocks)
    if (rows) return { rows, unread: left }
  }
}
