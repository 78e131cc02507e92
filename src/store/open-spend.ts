import { and, eq, notExists, or, type SQL, sql } from 'drizzle-orm'
import { type Balances, monthOf } from '../contract/caps.ts'
import type { Flight } from '../contract/flight.ts'
import { distinct } from '../util/distinct.ts'
import type { FlightRef } from '../util/ids.ts'
import { capColumns, capOf, hasCap, LAUNCHING_KEY, thisMonth, WHOLE_TENANT } from './caps.ts'
import type { Db, Statement } from './db.ts'
import { OBJECT_NAME } from './objects.ts'
import { flights, openSpend } from './schema.ts'
import { type UsageLine, usageLines } from './usage-lines.ts'

// What flights in the air have spent and reserved. Only the ledger writes a reservation, and only
// the flight its lines. Both write what it has spent, which therefore never falls within a month.

export interface Spent {
  flightId: string
  /** Empty for a flight of version 0.1, which counts against its tenant alone. */
  keyId: string
  month: string
  spentUsd: number
}

export interface Holding extends Spent {
  reservedUsd: number
}

export function spentBy(flight: Flight, lines: UsageLine[] = usageLines(flight)): Spent {
  const month = thisMonth()
  const spentUsd = lines.reduce(
    (sum, line) => sum + (monthOf(line.day) >= month ? line.costUsd : 0),
    0,
  )
  return { flightId: flight.id, keyId: flight.launchedBy?.keyId ?? '', month, spentUsd }
}

/** Does nothing for a flight that has ended, so that a late write cannot leave money reserved. */
function upsert(
  db: Db,
  tenant: string,
  rows: (Holding & { lines: UsageLine[] })[],
  owned: 'reservedUsd' | 'lines',
): Statement {
  const select = sql`select flights.id, tenant, value ->> 'keyId', value ->> 'month', value ->> 'spentUsd', value ->> 'reservedUsd', value -> 'lines'
    from json_each(${JSON.stringify(rows)}) cross join flights on flights.id = value ->> 'flightId'
    where tenant = ${tenant} and ended_at is null`
  return db
    .insert(openSpend)
    .select(select)
    .onConflictDoUpdate({
      target: openSpend.flightId,
      set: {
        month: sql`max(month, excluded.month)`,
        spentUsd: sql`iif((excluded.month, excluded.spent_usd) > (month, spent_usd), excluded.spent_usd, spent_usd)`,
        [owned]: sql.raw(`excluded.${openSpend[owned].name}`),
      },
    })
}

export function saveOpenUsage(db: Db, flight: Flight): Statement {
  const lines = usageLines(flight)
  return upsert(db, flight.tenant, [{ ...spentBy(flight, lines), reservedUsd: 0, lines }], 'lines')
}

/** Whether a flight has a cap, or has yet to give back what it reserved from one that was lifted. */
export function answersToLedger({ id, tenant, launchedBy }: Flight): SQL<boolean> {
  const holds = sql`exists (select 1 from open_spend where flight_id = ${id} and reserved_usd > 0)`
  return sql`${hasCap(tenant, launchedBy?.keyId ?? '')} or ${holds}`.mapWith(Boolean)
}

/** Writes these, and says how the tenant and those keys then stand. */
export async function saveHoldings(
  db: Db,
  tenant: string,
  holdings: Holding[],
  keyIds: string[],
): Promise<Balances> {
  const rows = holdings.map(({ flightId, keyId, month, spentUsd, reservedUsd }) => ({
    ...{ flightId, keyId, month, spentUsd, reservedUsd },
    lines: [],
  }))
  const keyId = sql<string>`asked.value`
  const [, ofTenant, ofKeys] = await db.batch([
    upsert(db, tenant, rows, 'reservedUsd'),
    db.select(capColumns(tenant, WHOLE_TENANT)).from(sql`(select 1)`),
    db
      .select({ keyId, ...capColumns(tenant, keyId) })
      .from(sql`json_each(${JSON.stringify(distinct(keyIds))}) as asked`),
  ])
  return {
    tenant: capOf(ofTenant[0] as Balances['tenant']),
    keys: new Map(ofKeys.map(({ keyId, ...cap }) => [keyId, capOf(cap)])),
  }
}

/** Flights whose spend D1 may not have. One that waits for people has written it, unless version 0.1 left it so. */
export function unreportedFlights(
  db: Db,
  tenant: string,
  keyId: string,
  most: number,
): Promise<(FlightRef & { object: string })[]> {
  const hasNoRow = notExists(db.select().from(openSpend).where(eq(openSpend.flightId, flights.id)))
  const byKey: SQL | undefined = keyId === WHOLE_TENANT ? undefined : eq(LAUNCHING_KEY, keyId)
  const isUnfinished = sql`${flights.status} in ('running', 'waiting')`
  return db
    .select({
      tenant: flights.tenant,
      id: flights.id,
      object: OBJECT_NAME,
    })
    .from(flights)
    .where(
      and(
        eq(flights.tenant, tenant),
        isUnfinished,
        or(eq(flights.status, 'running'), hasNoRow),
        byKey,
      ),
    )
    .limit(most)
}
