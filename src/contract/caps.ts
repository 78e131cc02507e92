import * as z from 'zod'

export const MonthlyBudget = z
  .number()
  .min(0, 'A cap cannot be negative. Send null for no cap.')
  .max(1e9)
  .describe('A hard ceiling on spend in each UTC month, in US dollars. 0 stops all launches.')

/** How a key or a tenant stands this month, whether or not it has a cap. */
export const Cap = z
  .object({
    month: z.string().describe('The UTC month that these amounts are for, such as `2027-01`.'),
    monthlyBudgetUsd: z.number().nullable().describe('Null if there is no cap.'),
    spentUsd: z.number().describe('The known cost of the calls that have ended this month.'),
    reservedUsd: z.number().describe('The worst case of the calls that are open under a cap.'),
  })
  .meta({ id: 'Cap' })
export type Cap = z.infer<typeof Cap>

/** The two that a flight must stay within. */
export const Caps = z.object({ key: Cap, tenant: Cap })
export type Caps = z.infer<typeof Caps>

/** How a tenant and some of its keys stand, at one moment. */
export interface Balances {
  tenant: Cap
  keys: Map<string, Cap>
}

export const TenantChange = z.strictObject({ monthlyBudgetUsd: MonthlyBudget.nullable() })
export type TenantChange = z.input<typeof TenantChange>

export const TenantSummary = z
  .object({
    tenant: z.string(),
    keys: z.int().describe('How many keys it has, without console sign-ins.'),
    ...Cap.shape,
  })
  .meta({ id: 'Tenant' })
export type TenantSummary = z.infer<typeof TenantSummary>

/** The UTC month of a timestamp or a day. */
export function monthOf(timestamp: string): string {
  return timestamp.slice(0, 7)
}
