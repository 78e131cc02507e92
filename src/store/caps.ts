import { and, eq, type SQL, type SQLWrapper, sql } from 'drizzle-orm'
import { type Cap, type Caps, monthOf } from '../contract/caps.ts'
import { roundUsd } from '../contract/usage.ts'
import { iso } from '../util/ids.ts'
import type { Db, Statement } from './db.ts'
import { caps, openSpend } from './schema.ts'

// What counts against a cap is in two tables: `spend` for ended flights, and `open_spend` for those
// in the air. A flight's closing batch moves it from one to the other, so no read sees it twice or
// misses it, and no reservation can outlive its flight.

/** A value, or a column of the query round it. */
type Operand = string | SQLWrapper

/** Stands in a key id's place for all the keys of a tenant. */
export const WHOLE_TENANT = '*'

/** The key of a row of `flights`. */
export const LAUNCHING_KEY = sql`flights.launched_by_json ->> 'keyId'`

export function thisMonth(): string {
  return monthOf(iso(Date.now()))
}

export function setCap(db: Db, tenant: string, keyId: string, usd: number | null): Statement {
  if (usd === null)
    return db.delete(caps).where(and(eq(caps.tenant, tenant), eq(caps.keyId, keyId)))
  return db
    .insert(caps)
    .values({ tenant, keyId, monthlyUsd: usd })
    .onConflictDoUpdate({ target: [caps.tenant, caps.keyId], set: { monthlyUsd: usd } })
}

export function limitOf(tenant: Operand, keyId: Operand): SQL<number | null> {
  return sql`(select monthly_usd from caps where caps.tenant = ${tenant} and caps.key_id = ${keyId})`
}

/** Whether this key or its tenant has a cap. */
export function hasCap(tenant: Operand, keyId: Operand): SQL<boolean> {
  return sql`exists (select 1 from caps where caps.tenant = ${tenant} and caps.key_id in (${keyId}, ${WHOLE_TENANT}))`.mapWith(
    Boolean,
  )
}

/** The columns of a `Cap`. A reservation has no month: its call may end in the next one. */
export function capColumns(tenant: Operand, keyId: Operand): { [F in keyof Cap]: SQL<Cap[F]> } {
  const month = thisMonth()
  const isOwn = sql`own.tenant = ${tenant}${keyId === WHOLE_TENANT ? undefined : sql` and own.key_id = ${keyId}`}`
  const spentIn = (table: SQL): SQL =>
    sql`(select total(spent_usd) from ${table} as own where ${isOwn} and own.month >= ${month})`
  return {
    month: sql`${month}`,
    monthlyBudgetUsd: limitOf(tenant, keyId),
    spentUsd: sql`${spentIn(sql`spend`)} + ${spentIn(sql`open_spend`)}`,
    reservedUsd: sql`(select total(reserved_usd) from open_spend as own where ${isOwn})`,
  }
}

export function capOf(row: Cap): Cap {
  return { ...row, spentUsd: roundUsd(row.spentUsd), reservedUsd: roundUsd(row.reservedUsd) }
}

export async function readCaps(db: Db, tenant: string, keyId: string): Promise<Caps> {
  const [row] = (await db
    .select({ key: capColumns(tenant, keyId), tenant: capColumns(tenant, WHOLE_TENANT) })
    .from(sql`(select 1)`)) as [Caps]
  return { key: capOf(row.key), tenant: capOf(row.tenant) }
}

/**
 * For the batch of a launch that saw no cap. If there is one by now, this writes a row that breaks
 * `RESERVED_CHECK`, so the flight is not launched outside it. Otherwise it writes nothing.
 */
export function failIfCapped(db: Db, tenant: string, keyId: string): Statement {
  return db
    .insert(openSpend)
    .select(sql`select '', '', '', '', 0, -1, '' where ${hasCap(tenant, keyId)}`)
}

/** A launch saw no cap, and there is one. */
export class UnseenCap extends Error {}
