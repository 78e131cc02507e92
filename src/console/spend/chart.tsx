import type { VNode } from 'preact'
import { cost, usd } from '../../client/amounts.ts'
import { monthOf } from '../../contract/caps.ts'
import { knownPart, roundUsd, sumUsage, type Usage, type UsageRow } from '../../contract/usage.ts'
import { DAY_MS } from '../../util/time.ts'
import { dayOf, type Period, today } from './period.ts'

/** Past this many days a bar would be too thin to point at, so each is a month. */
const MOST_DAYS = 92

const MOST_LABELS = 4

const DATES = {
  day: new Intl.DateTimeFormat('en', { timeZone: 'UTC', month: 'short', day: 'numeric' }),
  month: new Intl.DateTimeFormat('en', { timeZone: 'UTC', month: 'short', year: 'numeric' }),
}

interface Bar {
  /** A day or a month. */
  name: string
  usage: Usage
  /** In dollars. A bar starts above zero where the chart is a running total. */
  bottom: number
  top: number
}

/** Every day or month of the period, empty ones too. A far end is cut back to the spend. */
function stepsOf(days: UsageRow[], { from, to }: Period): string[] {
  const [first, last] = [days[0]?.day ?? today(), days.at(-1)?.day ?? today()]
  const between = (start: string, end: string): number =>
    (Date.parse(end) - Date.parse(start)) / DAY_MS + 1
  const isNear = between(from ?? first, to ?? today()) <= MOST_DAYS
  const start = isNear ? (from ?? first) : first
  const length = between(start, isNear ? (to ?? today()) : last)
  const all = Array.from({ length }, (_, at) => dayOf(Date.parse(start) + at * DAY_MS))
  return length > MOST_DAYS ? [...new Set(all.map(monthOf))] : all
}

function barsOf(days: UsageRow[], period: Period, isRunning: boolean): Bar[] {
  let total = 0
  return stepsOf(days, period).map((name) => {
    const usage = sumUsage(days.filter(({ day }) => day?.startsWith(name)))
    const bottom = isRunning && name <= today() ? total : 0
    total += knownPart(usage, 'costUsd')
    return { name, usage, bottom, top: bottom + knownPart(usage, 'costUsd') }
  })
}

/** Round amounts from zero up to the first that reaches `most`. */
function ticksTo(most: number): number[] {
  const unit = 10 ** Math.floor(Math.log10(most / 4))
  const step = ([1, 2, 5].find((times) => times * unit * 4 >= most) ?? 10) * unit
  return Array.from({ length: Math.ceil(roundUsd(most / step)) + 1 }, (_, at) => at * step)
}

const percent = (share: number): string => `${share * 100}%`

interface Props {
  /** Oldest first. */
  days: UsageRow[]
  period: Period
  /** With a cap, the bars are the month's running total, which is what the cap limits. */
  capUsd: number | null
}

export function Chart({ days, period, capUsd }: Props): VNode | null {
  const isRunning = capUsd !== null
  const bars = barsOf(days, period, isRunning)
  const most = Math.max(capUsd ?? 0, ...bars.map(({ top }) => top))
  if (most === 0) return null
  const ticks = ticksTo(most)
  const share = (amount: number): number => amount / (ticks.at(-1) as number)
  const y = (amount: number): string => percent(1 - share(amount))
  const unit = bars[0]?.name === monthOf(bars[0]?.name ?? '') ? 'month' : 'day'
  const title = isRunning ? 'Running total against the cap' : `Known cost by ${unit}`
  const width = Math.min(0.7 / bars.length, 0.08)
  const column = (at: number, from: number, to: number, look: string): VNode => (
    <rect
      class={look}
      x={percent((at + 0.5) / bars.length - width / 2)}
      width={percent(width)}
      y={y(to)}
      height={percent(to > from ? Math.max(share(to - from), 0.006) : 0)}
    />
  )
  const summary = `${title}: ${cost(sumUsage(days))}${isRunning ? ` of ${usd(capUsd)}` : ' in all'}`
  return (
    <figure class="card chart">
      <figcaption>{title}</figcaption>
      <svg role="img" aria-label={summary}>
        {ticks.map((tick) => (
          <g key={tick}>
            <line x2="100%" y1={y(tick)} y2={y(tick)} />
            <text class="amount" x="-8" y={y(tick)}>
              {usd(tick)}
            </text>
          </g>
        ))}
        {bars.map(({ name, usage, bottom, top }, at) => (
          <g key={name} class="bar">
            <title>{`${name}: ${cost(usage)}${bottom > 0 ? `, making ${usd(top)}` : ''}`}</title>
            {column(at, 0, bottom, 'earlier')}
            {column(at, bottom, top, 'spent')}
            {at % Math.ceil(bars.length / MOST_LABELS) === 0 && (
              <text class="date" x={percent((at + 0.5) / bars.length)} y="100%" dy="20">
                {DATES[unit].format(Date.parse(name))}
              </text>
            )}
          </g>
        ))}
        {isRunning && (
          <g class="cap">
            <line x2="100%" y1={y(capUsd)} y2={y(capUsd)} />
            <text x="100%" y={y(capUsd)} dy="-6">
              Cap {usd(capUsd)}
            </text>
          </g>
        )}
      </svg>
    </figure>
  )
}
