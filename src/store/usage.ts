import { and, eq, getTableColumns, gte, lte, min, type Query, type SQL, sql } from 'drizzle-orm'
import type * as z from 'zod'
import type { Page } from '../contract/fields.ts'
import type { Flight } from '../contract/flight.ts'
import { tagKey } from '../contract/tags.ts'
import {
  knownPart,
  NO_USAGE,
  sumUsage,
  UNKNOWN_USAGE,
  type Usage,
  type UsageQuery,
  type UsageRow,
} from '../contract/usage.ts'
import type { FlightRef } from '../util/ids.ts'
import { type Db, toPage, whileUnfinished } from './db.ts'
import { prebuilt } from './prebuilt.ts'
import { openSpend, spend, USAGE_KEY, usage } from './schema.ts'
import { TOTALS, type Total, usageLines } from './usage-lines.ts'

/** For each way to group: the fields that a row shows, and the column that makes two rows one. */
const DIMENSIONS = {
  day: { fields: ['day'], key: usage.day },
  squad: { fields: ['squad'], key: usage.squadKey },
  project: { fields: ['project'], key: usage.projectKey },
  topology: { fields: ['topologyId'], key: usage.topologyId },
  model: { fields: ['model'], key: usage.model },
  key: { fields: ['keyId', 'keyName'], key: usage.keyId },
  label: { fields: ['label'], key: usage.labelKey },
  priority: { fields: ['priority'], key: usage.priority },
} as const

function forTotals<T>(value: (total: Total) => T): Record<Total, T> {
  return Object.fromEntries(TOTALS.map((total) => [total, value(total)])) as Record<Total, T>
}

const COLUMNS = Object.entries(getTableColumns(usage))
const COLUMN_NAMES = sql.raw(COLUMNS.map(([, { name }]) => name).join(', '))

/** The columns of `usage`, from the JSON of a `UsageLine` that is named `value`. */
export const LINE_COLUMNS = sql.raw(COLUMNS.map(([field]) => `value ->> '${field}'`).join(', '))

const ADD_TO_ROW = {
  target: USAGE_KEY.map((field) => usage[field]),
  set: forTotals((total) => sql.raw(`${usage[total].name} + excluded.${usage[total].name}`)),
}

const addLines = prebuilt((db, { json, ...ref }: FlightRef & { json: string }) => {
  const lines = sql`json_each(${json}) where ${whileUnfinished(ref)}`
  return [
    db
      .insert(usage)
      .select(sql`select ${LINE_COLUMNS} from ${lines}`)
      .onConflictDoUpdate(ADD_TO_ROW),
    db
      .insert(spend)
      .select(
        sql`select value ->> 'tenant', substr(value ->> 'day', 1, 7), value ->> 'keyId', value ->> 'costUsd' from ${lines} and value ->> 'costUsd' > 0`,
      )
      .onConflictDoUpdate({
        target: [spend.tenant, spend.month, spend.keyId],
        set: { spentUsd: sql`spent_usd + excluded.spent_usd` },
      }),
    db.delete(openSpend).where(eq(openSpend.flightId, ref.id)),
  ]
})

/** Moves an ended flight from what is in the air to the totals. For the closing batch. */
export function addUsage(flight: Flight): Query[] {
  const { tenant, id } = flight
  return addLines({ tenant, id, json: JSON.stringify(usageLines(flight)) })
}

/** Stands in for the table in a query: its rows, and those of the tenant's flights in the air. */
function withOpenFlights(tenant: string): SQL {
  return sql`(select ${COLUMN_NAMES} from usage where tenant = ${tenant}
    union all select ${LINE_COLUMNS} from open_spend, json_each(lines_json) where tenant = ${tenant}) as usage`
}

function usageRowOf(sums: Record<Total, number>, byModel: boolean): UsageRow {
  // The table has the known part, and counts of the whole calls that lack tokens or a cost.
  const parts: Usage[] = [
    { ...sums, estimated: sums.estimatedCalls > 0, partial: sums.partialCalls > 0 },
  ]
  if (sums.uncountedCalls > 0) parts.push({ ...UNKNOWN_USAGE, costUsd: 0 })
  if (sums.unpricedCalls > 0) parts.push({ ...NO_USAGE, costUsd: null })
  const total = sumUsage(parts)
  return {
    flights: byModel ? sums.flights : sums.distinctFlights,
    calls: sums.calls,
    ...total,
    knownCostUsd: knownPart(total, 'costUsd'),
  }
}

export async function queryUsage(
  db: Db,
  tenant: string,
  query: z.output<typeof UsageQuery>,
): Promise<Page<UsageRow>> {
  const { from, to, squad, project, label, priority, keyId, topologyId, model, cursor, limit } =
    query
  const by = [...new Set(query.by)].map((dimension) => DIMENSIONS[dimension])
  const columns = by.map(({ key }) => key)
  const fields = by.flatMap((dimension) => dimension.fields)
  const offset = Number(cursor ?? 0)
  const rows = await db
    .select({
      // A tag that was spelled in several ways is shown in the one that sorts first.
      group: Object.fromEntries(fields.map((field) => [field, min(usage[field])])),
      sums: forTotals((total) => sql<number>`sum(${usage[total]})`),
    })
    .from(withOpenFlights(tenant))
    .where(
      and(
        from ? gte(usage.day, from) : undefined,
        to ? lte(usage.day, to) : undefined,
        squad ? eq(usage.squadKey, tagKey(squad)) : undefined,
        project ? eq(usage.projectKey, tagKey(project)) : undefined,
        label ? eq(usage.labelKey, tagKey(label)) : undefined,
        priority ? eq(usage.priority, priority) : undefined,
        keyId ? eq(usage.keyId, keyId) : undefined,
        topologyId ? eq(usage.topologyId, topologyId) : undefined,
        model === undefined ? undefined : eq(usage.model, model),
      ),
    )
    .groupBy(...columns)
    .orderBy(...columns)
    .limit(limit + 1)
    .offset(offset)
  return toPage(
    rows,
    limit,
    () => `${offset + limit}`,
    ({ group, sums }) => ({
      ...Object.fromEntries(fields.map((field) => [field, group[field] || null])),
      ...usageRowOf(sums, query.by.includes('model') || model !== undefined),
    }),
  )
}
