import type { Cap, Caps } from '../contract/caps.ts'
import { roundUsd } from '../contract/usage.ts'
import { formatUsd } from './pricing.ts'

/** What has not been spent. Open calls may have reserved some of it, and will give most of that back. */
export function restOf({ monthlyBudgetUsd, spentUsd }: Cap): number {
  return monthlyBudgetUsd === null ? Infinity : roundUsd(monthlyBudgetUsd - spentUsd)
}

const REMEDIES: Record<keyof Caps, string> = {
  tenant: 'The operator can raise it.',
  key: 'An admin can raise it.',
}

/** Why a call that could cost `leastUsd` cannot be made this month, if it cannot. */
export function capRefusal(caps: Caps, leastUsd: number): string | undefined {
  for (const holder of ['tenant', 'key'] as const) {
    const { month, monthlyBudgetUsd, spentUsd } = caps[holder]
    const rest = restOf(caps[holder])
    if (monthlyBudgetUsd === null || (rest > 0 && leastUsd <= rest)) continue
    const need = rest > 0 ? `, and the next call could cost ${formatUsd(leastUsd)}` : ''
    return `This ${holder} has spent ${formatUsd(spentUsd)} of its ${formatUsd(monthlyBudgetUsd)} cap for ${month} (UTC)${need}. ${REMEDIES[holder]}`
  }
  return undefined
}
