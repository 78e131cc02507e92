import { monthOf } from '../../contract/caps.ts'
import type { Params } from '../router.ts'

/** UTC days, both included. An end that is left out is open. */
export interface Period {
  from?: string
  to?: string
}

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10)

export const today = (): string => dayOf(Date.now())

function monthsAgo(months: number): Period {
  const [year = 0, month = 0] = monthOf(today()).split('-').map(Number)
  return {
    from: dayOf(Date.UTC(year, month - 1 - months)),
    to: dayOf(Date.UTC(year, month - months, 0)),
  }
}

export const THIS_MONTH = 'this month'

export const PERIODS = new Map<string, () => Period>([
  [THIS_MONTH, () => monthsAgo(0)],
  ['last month', () => monthsAgo(1)],
  ['all time', () => ({})],
])

/** Days that were typed win over a named period, and then it has no name. */
export function periodOf({ from, to, period = THIS_MONTH }: Params): Period & { name?: string } {
  if (from || to) return { from, to }
  const name = PERIODS.has(period) ? period : THIS_MONTH
  return { name, ...PERIODS.get(name)?.() }
}
