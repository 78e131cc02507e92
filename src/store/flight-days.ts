import { and, gte, lt, type SQL, sql } from 'drizzle-orm'
import type { FlightQuery } from '../contract/requests.ts'
import { idAt } from '../util/ids.ts'
import { DAY_MS } from '../util/time.ts'
import type { Db } from './db.ts'
import { ENDED_ON_A_LATER_DAY, flights } from './schema.ts'

/** The lowest id that a flight which ended on or after this day can have. */
function earliestId(tenant: string, day: string): SQL {
  const start = Date.parse(day)
  const first = idAt('fl', start)
  return sql`(select min(coalesce(min(id), ${first}), ${first}) from flights indexed by flights_overnight
    where tenant = ${tenant} and ended_at >= ${start} and ${ENDED_ON_A_LATER_DAY})`
}

const endOf = (day: string): number => Date.parse(day) + DAY_MS

/**
 * The flights that usage counts on these days: those that ended on them. Lists are read in the
 * order of ids, so the ids are bounded too, or a last page would read every older flight.
 */
export function endedOnDays(tenant: string, { from, to }: FlightQuery): SQL | undefined {
  const bounds: SQL[] = []
  if (from)
    bounds.push(gte(flights.endedAt, Date.parse(from)), gte(flights.id, earliestId(tenant, from)))
  if (to) bounds.push(lt(flights.endedAt, endOf(to)), lt(flights.id, idAt('fl', endOf(to))))
  return and(...bounds)
}

/** The same bounds on ids as values, for a search. */
export async function idsOnDays(
  db: Db,
  tenant: string,
  { from, to }: FlightQuery,
): Promise<{ from?: string; below?: string }> {
  const earliest = from
    ? await db.get<{ id: string }>(sql`select ${earliestId(tenant, from)} as id`)
    : undefined
  return { from: earliest?.id, below: to && idAt('fl', endOf(to)) }
}
