import { and, eq, gte, lte, type SQL, sql } from 'drizzle-orm'
import type * as z from 'zod'
import type { Page } from '../contract/fields.ts'
import type { Flight } from '../contract/flight.ts'
import { roundUsd, type Usage, type UsageQuery, type UsageRow } from '../contract/usage.ts'
import { type Db, type Statement, toPage, whileUnfinished } from './db.ts'
import { usage } from './schema.ts'

const DIMENSIONS = {
  day: 'day',
  squad: 'squad',
  project: 'project',
  topology: 'topologyId',
  model: 'model',
} as const

/** What one call adds to each total, in the order of the table's columns. */
const MEASURES = {
  calls: () => 1,
  inputTokens: (call) => call.inputTokens ?? 0,
  outputTokens: (call) => call.outputTokens ?? 0,
  cacheReadTokens: (call) => call.cacheReadTokens ?? 0,
  cacheWriteTokens: (call) => call.cacheWriteTokens ?? 0,
  costUsd: (call) => call.costUsd ?? 0,
  uncountedCalls: (call) => Number(call.inputTokens === null && !call.partial),
  unpricedCalls: (call) => Number(call.costUsd === null && !call.partial),
  estimatedCalls: (call) => Number(call.estimated),
  partialCalls: (call) => Number(call.partial),
} satisfies Record<string, (call: Usage) => number>

type Total = keyof typeof MEASURES | 'flights' | 'distinctFlights'
const TOTALS = ['flights', 'distinctFlights', ...Object.keys(MEASURES)] as Total[]

function forTotals<T>(value: (total: Total) => T): Record<Total, T> {
  return Object.fromEntries(TOTALS.map((total) => [total, value(total)])) as Record<Total, T>
}

const ADD_TO_ROW = {
  target: [usage.tenant, usage.day, usage.squad, usage.project, usage.topologyId, usage.model],
  set: forTotals((total) => sql.raw(`${usage[total].name} + excluded.${usage[total].name}`)),
}

/** Adds an ended flight to the totals of the day on which it ended. For the closing batch. */
export function addUsage(db: Db, flight: Flight): Statement[] {
  const byModel = Map.groupBy(
    flight.nodes.flatMap(({ attempts }) => attempts),
    ({ model }) => model,
  )
  if (byModel.size === 0) byModel.set('', [])
  const key = [
    flight.tenant,
    flight.endedAt?.slice(0, 10),
    flight.squad ?? '',
    flight.project ?? '',
    flight.topologyId,
  ]
  return Array.from(byModel, ([model, attempts], at) => {
    const sums = Object.values(MEASURES).map((measure) =>
      attempts.reduce((sum, attempt) => sum + measure(attempt.usage), 0),
    )
    const values = [...key, model, 1, Number(at === 0), ...sums].map((value) => sql`${value}`)
    const row = sql`select ${sql.join(values, sql`, `)} where ${whileUnfinished(flight)}`
    return db.insert(usage).select(row).onConflictDoUpdate(ADD_TO_ROW)
  })
}

function usageRowOf(sums: Record<Total, number>, byModel: boolean): UsageRow {
  // As on a flight: a whole call that is unknown, or nothing but cut calls, makes a total unknown.
  const known = (sum: number, unknownCalls: number): number | null =>
    unknownCalls > 0 || (sum === 0 && sums.partialCalls === sums.calls && sums.calls > 0)
      ? null
      : sum
  return {
    flights: byModel ? sums.flights : sums.distinctFlights,
    calls: sums.calls,
    inputTokens: known(sums.inputTokens, sums.uncountedCalls),
    outputTokens: known(sums.outputTokens, sums.uncountedCalls),
    cacheReadTokens: known(sums.cacheReadTokens, sums.uncountedCalls),
    cacheWriteTokens: known(sums.cacheWriteTokens, sums.uncountedCalls),
    costUsd: known(roundUsd(sums.costUsd), sums.unpricedCalls),
    knownCostUsd: roundUsd(sums.costUsd),
    estimated: sums.estimatedCalls > 0,
    partial: sums.partialCalls > 0,
  }
}

export async function queryUsage(
  db: Db,
  tenant: string,
  query: z.output<typeof UsageQuery>,
): Promise<Page<UsageRow>> {
  const { from, to, cursor, limit } = query
  const by = [...new Set(query.by)].map((dimension) => DIMENSIONS[dimension])
  const columns = by.map((name) => usage[name])
  const filters = (['squad', 'project', 'topologyId', 'model'] as const).map(
    (name): SQL | undefined =>
      query[name] === undefined ? undefined : eq(usage[name], query[name]),
  )
  const offset = Number(cursor ?? 0)
  const rows = await db
    .select({
      group: Object.fromEntries(by.map((name) => [name, usage[name]])),
      sums: forTotals((total) => sql<number>`sum(${usage[total]})`),
    })
    .from(usage)
    .where(
      and(
        eq(usage.tenant, tenant),
        from ? gte(usage.day, from) : undefined,
        to ? lte(usage.day, to) : undefined,
        ...filters,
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
      ...Object.fromEntries(by.map((name) => [name, group[name] || null])),
      ...usageRowOf(sums, by.includes('model') || query.model !== undefined),
    }),
  )
}
