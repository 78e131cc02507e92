import type { Flight } from '../contract/flight.ts'
import { tagKey } from '../contract/tags.ts'
import type { Usage } from '../contract/usage.ts'
import { distinct } from '../util/distinct.ts'
import type { usage } from './schema.ts'

export type UsageLine = typeof usage.$inferSelect

/** What one call adds to each total. */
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

type Measure = keyof typeof MEASURES
export type Total = Measure | 'flights' | 'distinctFlights'
export const TOTALS = ['flights', 'distinctFlights', ...Object.keys(MEASURES)] as Total[]

function sumsOf(calls: { usage: Usage }[]): Record<Measure, number> {
  const sums = Object.entries(MEASURES).map(([name, measure]) => [
    name,
    calls.reduce((sum, { usage }) => sum + measure(usage), 0),
  ])
  return Object.fromEntries(sums)
}

/**
 * A flight's rows of the `usage` table, so far. A call counts on the day on which it ended, so a
 * flight that waits over a month's end moves no money into the next. The flight itself counts on
 * the day of its end, and until then on that of its launch.
 */
export function usageLines(flight: Flight): UsageLine[] {
  const { tenant, topologyId, launchedBy } = flight
  const [squad, project, label] = [flight.squad ?? '', flight.project ?? '', flight.label ?? '']
  const filedUnder = {
    ...{ tenant, topologyId, squad, project, label, priority: flight.priority ?? '' },
    ...{ squadKey: tagKey(squad), projectKey: tagKey(project), labelKey: tagKey(label) },
    ...{ keyId: launchedBy?.keyId ?? '', keyName: launchedBy?.name ?? '', origin: '' },
  }
  const calls = flight.nodes
    .flatMap(({ actor, attempts }) => (actor === 'command' ? [] : attempts))
    .flatMap(({ model, usage, endedAt }) =>
      endedAt ? { model, usage, day: endedAt.slice(0, 10) } : [],
    )
  const flightDay = (flight.endedAt ?? flight.createdAt).slice(0, 10)
  const byModel =
    calls.length > 0 ? [...Map.groupBy(calls, ({ model }) => model)] : [['', calls] as const]
  return byModel.flatMap(([model, own], at) =>
    distinct([flightDay, ...own.map(({ day }) => day)]).map((day) => ({
      ...{ ...filedUnder, day, model, ...sumsOf(own.filter((call) => call.day === day)) },
      flights: Number(day === flightDay),
      distinctFlights: Number(day === flightDay && at === 0),
    })),
  )
}
