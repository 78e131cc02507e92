import { type Command, InvalidArgumentError } from 'commander'
import * as z from 'zod'
import type { KeyChange } from '../contract/keys.ts'
import { iso } from '../util/ids.ts'
import { DAY_MS, HOUR_MS } from '../util/time.ts'

/** False is what commander makes of `--no-NAME`. */
export interface LimitOptions {
  cap?: number | false
  models?: string[] | false
  squad?: string | false
  expires?: string | false
}

/** Strict, since `Number` reads an empty variable as 0, and `1,50` could be 1.5 or 150. */
export function capDollars(text: string): number {
  const [, amount] = /^\$?(\d+\.?\d*|\.\d+)$/.exec(text.trim()) ?? []
  if (amount) return Number(amount)
  throw new InvalidArgumentError('Give US dollars a month, such as 50 or 12.50.')
}

function patterns(text: string, earlier: string[] | false = []): string[] {
  return [...(earlier || []), ...text.split(',').map((pattern) => pattern.trim())]
}

const UNIT_MS = { h: HOUR_MS, d: DAY_MS }

function expiry(text: string): string {
  const [, amount, unit] = /^(\d{1,5})([hd])$/.exec(text) ?? []
  if (amount) return iso(Date.now() + Number(amount) * UNIT_MS[unit as 'h' | 'd'])
  if (z.iso.date().safeParse(text).success) return `${text}T23:59:59.999Z`
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return text
  throw new InvalidArgumentError(
    'Give hours or days such as 12h or 90d, its last UTC day such as 2027-06-30, or a time with its zone such as 2027-06-30T17:00:00+02:00.',
  )
}

export function withLimitOptions(command: Command): Command {
  return command
    .option('--cap <usd>', 'the most that it may spend in a UTC month', capDollars)
    .option('--models <patterns>', "what it may use, with commas, such as 'lab/*'", patterns)
    .option('--squad <name>', 'the squad of all its flights')
    .option('--expires <when>', 'such as 90d, or its last UTC day, such as 2027-06-30', expiry)
}

export function limitsOf({ cap, models, squad, expires }: LimitOptions): KeyChange {
  const orLifted = <T>(value: T | false): T | null => (value === false ? null : value)
  return {
    monthlyBudgetUsd: orLifted(cap),
    models: orLifted(models),
    squad: orLifted(squad),
    expiresAt: orLifted(expires),
  }
}
