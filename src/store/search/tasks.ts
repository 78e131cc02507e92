import { and, desc, eq, inArray, type SQL, sql } from 'drizzle-orm'
import pLimit from 'p-limit'
import { Problem } from '../../contract/problem.ts'
import { logError } from '../../logger.ts'
import type { Stores } from '../blobs.ts'
import { movedLogKey, planIn, readChunks, readMoved } from '../chunks.ts'
import { type Db, jsonLists, listOf } from '../db.ts'
import { chunks, flights, PARTS, SEARCH } from '../schema.ts'
import { addFlight, FILTER_COLUMNS, insertBlock, markPacked } from './blocks.ts'
import type { Postings } from './pages.ts'
import { taskTerms } from './terms.ts'

// Reads the tasks of `unread` flights from their logs. A launch writes nothing for search, so
// new flights, imported ones and those from before there was a search all come this way.

/** Bounds the logs that one query reads tasks from, and the terms that are held until they are saved. */
const BATCH_BYTES = 4 * 1024 * 1024

/** Terms beyond this go into a block at once: every search would scan them, and they may not fit a row. */
const LONGEST_IN_ROW = 64 * 1024

/** Each task may be a megabyte, in a plan of many more. */
const READ_AT_ONCE = 3

/** What a caller may still spend. Cloudflare limits both for each invocation. */
export interface Allowance {
  queries: number
  objects: number
}

const rowText = (terms: string[]): string => ['', ...terms].join(' ')

/** For a writer that has the task at hand. A flight with too many terms for its row stays `unread`. */
export function searchColumns(task: string): { searchState?: number; searchTerms?: string } {
  const searchTerms = rowText(taskTerms(task))
  return searchTerms.length > LONGEST_IN_ROW ? {} : { searchState: SEARCH.read, searchTerms }
}

const isFirstChunk = and(eq(chunks.part, PARTS.opening), eq(chunks.chunk, 0))

export type Unread = Awaited<ReturnType<typeof selectUnread>>[number]

/** A tenant's newest first. */
// biome-ignore lint/nursery/useExplicitReturnType: Drizzle infers the type of a query.
export function selectUnread(db: Db, most: number, tenant?: string) {
  const { id, title, endedAt } = flights
  const ofTenant: SQL = tenant === undefined ? sql`true` : eq(flights.tenant, tenant)
  const ids = sql`(select id from ${flights} indexed by flights_search
    where ${flights.searchState} = ${SEARCH.unread} and ${ofTenant} order by tenant desc, id desc limit ${most})`
  const bytes = sql<number | null>`(select octet_length(body) from ${chunks}
    where flight_id = ${flights}.id and ${isFirstChunk})`.as('bytes')
  const key = movedLogKey(db, sql`${flights}.id`).as('log_key')
  return db
    .select({ ...FILTER_COLUMNS, id, tenant: flights.tenant, title, endedAt, bytes, key })
    .from(flights)
    .where(inArray(id, ids))
    .orderBy(desc(id))
}

/** The tasks, as JSON, of those whose plan is whole in its first chunk. */
async function tasksInD1(db: Db, ids: string[]): Promise<Map<string, string | null>> {
  const plan = sql`substr(${chunks.body}, 1, instr(${chunks.body}, char(10)))`
  const rows = await db
    .select({
      id: chunks.flightId,
      task: sql<string | null>`iif(json_valid(${plan}), ${plan} -> 'task', null)`,
    })
    .from(chunks)
    .where(and(inArray(chunks.flightId, listOf(ids)), isFirstChunk))
  return new Map(rows.map(({ id, task }) => [id, task]))
}

/** Undefined if it must wait for another turn. */
async function taskInLog(
  stores: Stores,
  flight: Unread,
  allowance: Allowance,
): Promise<string | undefined> {
  const { key, id, title } = flight
  if (key ? allowance.objects-- <= 0 : allowance.queries-- <= 0) return undefined
  try {
    const log = key ? readMoved(stores, key, 'plan') : readChunks(stores, flight, 'plan')
    return (await planIn(log))?.outline.task ?? title
  } catch (error) {
    if (error instanceof Problem && error.code === 'unavailable') {
      allowance.objects = 0
      return undefined
    }
    if (!(error instanceof Problem || error instanceof SyntaxError)) throw error
    // Its log is lost or damaged. Trying for ever would hold up the flights behind it.
    logError('search.unreadable', error, { flightId: id })
    return title
  }
}

/** Makes as many of these flights searchable as it can, and says how many. */
export async function readTasks(
  stores: Stores,
  unread: Unread[],
  allowance: Allowance,
): Promise<number> {
  const { db } = stores
  let total = 0
  const batch = unread.filter(({ bytes }) => {
    total += bytes ?? 0
    return total <= BATCH_BYTES
  })
  const tasks = await tasksInD1(
    db,
    batch.map(({ id }) => id),
  )
  let done = 0
  const read: [id: string, terms: string][] = []
  let length = 0
  allowance.queries -= 2
  await pLimit(READ_AT_ONCE).map(batch, async (flight) => {
    if (allowance.queries <= 0 || length > BATCH_BYTES) return
    const { id, tenant } = flight
    const json = tasks.get(id)
    const task: string | undefined = json
      ? JSON.parse(json)
      : await taskInLog(stores, flight, allowance)
    if (task === undefined) return
    const terms = taskTerms(task)
    const text = rowText(terms)
    done++
    length += text.length
    if (text.length > LONGEST_IN_ROW) {
      const postings: Postings = new Map()
      addFlight(postings, flight, terms)
      allowance.queries--
      await db.batch([markPacked(db, [id]), ...insertBlock(db, tenant, [id], postings)])
    } else read.push([id, text])
  })
  // The state is checked again, since another reader may have had the flight packed by now.
  const [first, ...rest] = Array.from(jsonLists(read), (rows) =>
    db
      .update(flights)
      .set({ searchState: SEARCH.read, searchTerms: sql`task.value ->> 1` })
      .from(sql`json_each(${rows}) task`)
      .where(sql`${flights.id} = task.value ->> 0 and +search_state = ${SEARCH.unread}`),
  )
  if (first) await db.batch([first, ...rest])
  return done
}
