import { and, gte, lt, type SQL, sql } from 'drizzle-orm'
import type { FlightQuery } from '../contract/requests.ts'
import { idAt } from '../util/ids.ts'
import { ENDED_ON_A_LATER_DAY, flights } from './schema.ts'

const DAY_MS = 86_400_000

/**
 * The flights that usage counts on these days: those that ended on them. Lists are read in the
 * order of ids, so the ids are bounded too, or a last page would read every older flight.
 */
export function endedOnDays(tenant: string, { from, to }: FlightQuery): SQL | undefined {
  const bounds: SQL[] = []
  if (from) {
    const start = Date.parse(from)
    const first = idAt('fl', start)
    const earliest = sql`(select min(coalesce(min(id), ${first}), ${first}) from flights indexed by flights_overnight
      where tenant = ${tenant} and ended_at >= ${start} and ${ENDED_ON_A_LATER_DAY})`
    bounds.push(gte(flights.endedAt, start), gte(flights.id, earliest))
  }
  if (to) {
    const end = Date.parse(to) + DAY_MS
    bounds.push(lt(flights.endedAt, end), lt(flights.id, idAt('fl', end)))
  }
  return and(...bounds)
}
