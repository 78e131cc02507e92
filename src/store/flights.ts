import { and, desc, eq, gte, inArray, isNotNull, lt, lte, type SQL, sql } from 'drizzle-orm'
import type { PageQuery } from '../contract/fields.ts'
import type { FlightPage, FlightSummary } from '../contract/flight.ts'
import { type Pin, pinOf } from '../contract/pin.ts'
import type { FlightQuery } from '../contract/requests.ts'
import type { Tags } from '../contract/settings.ts'
import { tagKey } from '../contract/tags.ts'
import { UNKNOWN_USAGE } from '../contract/usage.ts'
import { type FlightRef, idAt, iso } from '../util/ids.ts'
import { isHeld, releaseBlobs, type Stores } from './blobs.ts'
import { hasCap, LAUNCHING_KEY } from './caps.ts'
import { type Db, isFlight, toPage } from './db.ts'
import { endedOnDays, idsOnDays } from './flight-days.ts'
import { OBJECT_NAME } from './objects.ts'
import { blobs, chunks, FLIGHT_FILTERS, FLIGHT_ROW, type FlightRow, flights } from './schema.ts'
import { markForPurge } from './search/blocks.ts'
import { searchFlights } from './search/find.ts'
import { filterTerm } from './search/terms.ts'
import { findNewest } from './topologies.ts'

/** The columns that these tags are found by. */
export function tagKeysOf({
  squad,
  project,
  label,
}: Tags): Partial<Record<'squadKey' | 'projectKey' | 'labelKey', string>> {
  const keyOf = (tag?: string | null): string | undefined => (tag ? tagKey(tag) : undefined)
  return { squadKey: keyOf(squad), projectKey: keyOf(project), labelKey: keyOf(label) }
}

function summaryOf(row: FlightRow): FlightSummary {
  const {
    tenant: _t,
    topologyKey: _k,
    idempotencyKey: _i,
    requestHash: _h,
    checkAt: _c,
    squadKey: _s,
    projectKey: _p,
    labelKey: _l,
    continues,
    forkedFrom,
    ultra,
    unchecked,
    trial,
    launchedBy,
    ...shown
  } = row
  return {
    ...shown,
    ...(continues && { continues }),
    ...(forkedFrom && { forkedFrom }),
    ...(ultra && { ultra }),
    ...(unchecked && { unchecked }),
    ...(launchedBy && { launchedBy }),
    ...(trial && { trial }),
    // D1 is not written while a flight runs, so until it ends only the flight itself knows.
    usage: row.usage ?? { ...UNKNOWN_USAGE, partial: true },
    createdAt: iso(row.createdAt),
    endedAt: row.endedAt === null ? null : iso(row.endedAt),
  }
}

export function findFlight(db: Db, ref: FlightRef): Promise<FlightRow | undefined> {
  return db.select(FLIGHT_ROW).from(flights).where(isFlight(ref)).get()
}

/** Undefined unless `name` is `ID@VERSION`, and is not itself a topology's id. */
async function pinIn(db: Db, tenant: string, name = ''): Promise<Pin | undefined> {
  const pin = pinOf(name)
  return pin && !(await findNewest(db, tenant, [name])).has(name) ? pin : undefined
}

/** Sorts after every flight's id. */
const END_OF_IDS = 'fl~'

/** Newest first. */
export async function listFlights(
  stores: Stores,
  tenant: string,
  query: FlightQuery & PageQuery,
): Promise<FlightPage> {
  const { cursor, limit, since, before, q } = query
  const pin = await pinIn(stores.db, tenant, query.topologyId)
  const wanted = { ...query, ...tagKeysOf(query), ...(pin && { topologyId: pin.id }) }
  const given = FLIGHT_FILTERS.filter((name) => wanted[name] !== undefined)
  const where = and(
    ...given.map((name) => eq(flights[name], wanted[name] as string)),
    endedOnDays(tenant, query),
    pin && eq(flights.topologyVersion, pin.version),
  )
  const from = idAt('fl', since ? Date.parse(since) : 0)
  const [below = END_OF_IDS] = [cursor, before && idAt('fl', Date.parse(before))]
    .filter(Boolean)
    .sort()
  const most = limit + 1
  const pageOf = (rows: FlightRow[]): FlightPage => toPage(rows, limit, ({ id }) => id, summaryOf)
  if (q?.trim()) {
    const filters = given.map((name) => filterTerm(name, wanted[name] as string))
    const days = await idsOnDays(stores.db, tenant, query)
    const ids = {
      from: days.from && days.from > from ? days.from : from,
      below: days.below && days.below < below ? days.below : below,
    }
    const search = { tenant, text: q, filters, where, ...ids, most }
    const { rows, unread } = await searchFlights(stores, search)
    return { ...pageOf(rows), ...(unread > 0 && { unsearched: unread }) }
  }
  const rows = await stores.db
    .select(FLIGHT_ROW)
    .from(flights)
    .where(and(eq(flights.tenant, tenant), where, lt(flights.id, below), gte(flights.id, from)))
    .orderBy(desc(flights.id))
    .limit(most)
  return pageOf(rows)
}

/** Flights expire all the time, and writing their block again for each would cost more than all else. */
const PURGE_EXPIRED_MS = 3_600_000

/** Erases up to `most` ended flights, releases their blobs, and says how many. Their usage stays. */
async function erase(
  db: Db,
  which: SQL | undefined,
  most: number,
  purgeAt: number,
): Promise<number> {
  const ids = db
    .select({ id: flights.id })
    .from(flights)
    .where(and(which, isNotNull(flights.endedAt)))
    .orderBy(flights.id)
    .limit(most)
  const [, , , { meta }] = await db.batch([
    markForPurge(db, inArray(flights.id, ids), purgeAt),
    releaseBlobs(db, and(inArray(blobs.flightId, ids), isHeld)),
    db.delete(chunks).where(inArray(chunks.flightId, ids)),
    db.delete(flights).where(inArray(flights.id, ids)),
  ])
  return meta.changes
}

export function eraseFlight(db: Db, ref: FlightRef): Promise<number> {
  return erase(db, isFlight(ref), 1, 0)
}

export function eraseEndedBefore(db: Db, time: number, most: number): Promise<number> {
  return erase(
    db,
    and(lt(flights.id, idAt('fl', time)), lt(flights.endedAt, time)),
    most,
    Date.now() + PURGE_EXPIRED_MS,
  )
}

const CHECK_AGAIN_MS = { running: 60_000, waiting: 3_600_000 }

/** Unfinished flights that are due a look, each put off until its next. */
export function takeDueFlights(
  db: Db,
  now: number,
  most: number,
): Promise<(FlightRef & { isCapped: boolean; object: string })[]> {
  const due = db
    .select({ id: flights.id })
    .from(flights)
    .where(lte(flights.checkAt, now))
    .orderBy(flights.checkAt)
    .limit(most)
  const { running, waiting } = CHECK_AGAIN_MS
  return db
    .update(flights)
    .set({ checkAt: sql`${now} + iif(${flights.status} = 'waiting', ${waiting}, ${running})` })
    .where(inArray(flights.id, due))
    .returning({
      tenant: flights.tenant,
      id: flights.id,
      isCapped: hasCap(sql`flights.tenant`, LAUNCHING_KEY),
      object: OBJECT_NAME,
    })
}
