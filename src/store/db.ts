import { and, DrizzleQueryError, eq, isNull, type SQL, sql } from 'drizzle-orm'
import type { BatchItem } from 'drizzle-orm/batch'
import { type DrizzleD1Database, drizzle } from 'drizzle-orm/d1'
import type { Page } from '../contract/fields.ts'
import type { FlightRef } from '../util/ids.ts'
import { flights } from './schema.ts'

export type Db = DrizzleD1Database & { $client: D1Database }
export type Statement = BatchItem<'sqlite'>

export function connect(binding: D1Database): Db {
  return drizzle(binding)
}

export function isFlight({ tenant, id }: FlightRef): SQL {
  return and(eq(flights.id, id), eq(flights.tenant, tenant)) as SQL
}

export function isUnfinished(ref: FlightRef): SQL {
  return and(isFlight(ref), isNull(flights.endedAt)) as SQL
}

/** Guards a write, so that repeating it after the flight has ended or been deleted does nothing. */
export function whileUnfinished(ref: FlightRef): SQL {
  return sql`exists (select 1 from ${flights} where ${isUnfinished(ref)})`
}

/** A list of any length as one parameter. D1 takes only 100. */
export function listOf(values: unknown[]): SQL {
  return sql`(select value from json_each(${JSON.stringify(values)}))`
}

/** In UTF-16 units, each of which is at most three bytes. */
const LIST_LENGTH = 300_000

/** Values as JSON lists, each of which fits one parameter. */
export function* jsonLists(values: Iterable<unknown>): Generator<string> {
  let list = ''
  for (const value of values) {
    const json = JSON.stringify(value)
    if (list && list.length + json.length > LIST_LENGTH) {
      yield `${list}]`
      list = ''
    }
    list += (list ? ',' : '[') + json
  }
  if (list) yield `${list}]`
}

/** Whether a write failed on a constraint or unique column: that of this name, or else any. */
export function violates(error: unknown, name = ''): boolean {
  if (!(error instanceof Error)) return false
  if (error.cause) return violates(error.cause, name)
  return error.message.includes('constraint failed') && error.message.includes(name)
}

export function isQueryFailure(error: unknown): boolean {
  return error instanceof DrizzleQueryError
}

/** What D1's documentation lists as safe to try again. Overload is not: it calls for less load. */
const TRANSIENT =
  /network connection lost|caused object to be reset|code was updated|transient issue/i
const RETRY_PAUSES_MS = [50, 250]

/** D1 tries a read again by itself, but never a write. This one must be safe to repeat. */
export async function retryWrite<T>(write: () => Promise<T>): Promise<T> {
  for (const pause of RETRY_PAUSES_MS) {
    try {
      return await write()
    } catch (error) {
      if (!TRANSIENT.test(String((error as Error).cause ?? error))) throw error
      await scheduler.wait(pause * (0.5 + Math.random()))
    }
  }
  return write()
}

/** A page from the `limit + 1` rows that were asked for. */
export function toPage<R, T>(
  rows: R[],
  limit: number,
  cursorOf: (row: R) => string,
  itemOf: (row: R) => T,
): Page<T> {
  const kept = rows.slice(0, limit)
  return {
    items: kept.map(itemOf),
    nextCursor: rows.length > limit ? cursorOf(kept.at(-1) as R) : null,
  }
}
