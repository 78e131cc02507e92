import { usd } from '../../client/amounts.ts'
import type { Cap } from '../../contract/caps.ts'

/** Such as `$1.20 of $5.00, $0.30 reserved`. */
export function spentOfCap({ spentUsd, monthlyBudgetUsd, reservedUsd }: Cap): string {
  const cap = monthlyBudgetUsd === null ? ', no cap' : ` of ${usd(monthlyBudgetUsd)}`
  return `${usd(spentUsd)}${cap}${reservedUsd > 0 ? `, ${usd(reservedUsd)} reserved` : ''}`
}
