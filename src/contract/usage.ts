import * as z from 'zod'
import { Id } from './fields.ts'
import { Tenant } from './keys.ts'
import { Priority, PriorityTag } from './settings.ts'
import { Tag } from './tags.ts'

export const AMOUNTS = [
  'inputTokens',
  'outputTokens',
  'cacheReadTokens',
  'cacheWriteTokens',
  'costUsd',
] as const

export const Usage = z
  .object({
    inputTokens: z.number().nullable().describe('Leaves out cache reads and writes.'),
    outputTokens: z.number().nullable(),
    cacheReadTokens: z.number().nullable(),
    cacheWriteTokens: z.number().nullable(),
    costUsd: z.number().nullable(),
    estimated: z.boolean().describe('A call without usage was charged its whole reservation.'),
    partial: z.boolean().describe('A call was cut before its usage came, so these are floors.'),
    known: z
      .partialRecord(z.enum(AMOUNTS), z.number())
      .optional()
      .describe(
        'On a total, the known part of each amount that is null because a whole call lacks it.',
      ),
  })
  .describe('Null is unknown. Nothing unknown is ever counted as zero.')
  .meta({ id: 'Usage' })
export type Usage = z.infer<typeof Usage>

export const NO_USAGE: Usage = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
  estimated: false,
  partial: false,
}

export const UNKNOWN_USAGE: Usage = {
  ...NO_USAGE,
  inputTokens: null,
  outputTokens: null,
  cacheReadTokens: null,
  cacheWriteTokens: null,
  costUsd: null,
}

/** Drops the dust of binary fractions, so that 0.1 + 0.2 dollars reads 0.3. */
export function roundUsd(usd: number): number {
  return Math.round(usd * 1e12) / 1e12
}

export type Amount = (typeof AMOUNTS)[number]

export function knownPart(usage: Usage, amount: Amount): number {
  return usage[amount] ?? usage.known?.[amount] ?? 0
}

/** Whether a call that ran to its end, or a total that holds one, has no such amount. */
function lacks(usage: Usage, amount: Amount): boolean {
  return usage[amount] === null && (!usage.partial || usage.known?.[amount] !== undefined)
}

/**
 * Adds calls, or totals of calls, to the same result in any order and any grouping. A whole call
 * that lacks an amount makes it null, with the known part in `known`. A call that was cut short
 * only makes it a floor, or every council that stops a voter early would have no cost at all.
 * A floor of zero says nothing, so it too is null.
 */
export function sumUsage(usages: Usage[]): Usage {
  const total: Usage = {
    ...NO_USAGE,
    estimated: usages.some(({ estimated }) => estimated),
    partial: usages.some(({ partial }) => partial),
  }
  for (const amount of AMOUNTS) {
    const sum = usages.reduce((sum, usage) => sum + knownPart(usage, amount), 0)
    const known = amount === 'costUsd' ? roundUsd(sum) : sum
    const isLacking = usages.some((usage) => lacks(usage, amount))
    if (isLacking) total.known = { ...total.known, [amount]: known }
    total[amount] = isLacking || (total.partial && known === 0) ? null : known
  }
  return total
}

export const UsageDimension = z.enum([
  'squad',
  'project',
  'topology',
  'model',
  'day',
  'key',
  'label',
  'priority',
])
export type UsageDimension = z.infer<typeof UsageDimension>

export const UsageQuery = z.strictObject({
  by: z
    .string()
    .default('day')
    .transform((list) => list.split(','))
    .pipe(z.array(UsageDimension))
    .describe(`What to group by, with commas: ${UsageDimension.options.join(', ')}.`),
  tenant: Tenant.optional().describe(
    "By default, the caller's. Only `ADMIN_KEY` may name another.",
  ),
  from: z.iso.date().optional().describe('The first day, in UTC.'),
  to: z.iso.date().optional().describe('The last day, in UTC.'),
  squad: Tag.optional(),
  project: Tag.optional(),
  label: Tag.optional(),
  priority: PriorityTag.optional(),
  keyId: z.string().min(1).max(200).optional(),
  topologyId: Id.optional(),
  model: z.string().max(200).optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
  cursor: z
    .string()
    .regex(/^\d{1,9}$/, 'Use the `nextCursor` of the page before.')
    .optional(),
})
export type UsageQuery = z.input<typeof UsageQuery>

export const UsageRow = z
  .object({
    day: z.string().optional(),
    squad: z.string().nullable().optional(),
    project: z.string().nullable().optional(),
    label: z.string().nullable().optional(),
    priority: Priority.nullable().optional(),
    keyId: z.string().nullable().optional().describe('Null for flights of version 0.1.'),
    keyName: z.string().nullable().optional(),
    topologyId: z.string().optional(),
    model: z.string().nullable().optional(),
    flights: z.int(),
    calls: z.int(),
    ...Usage.shape,
    knownCostUsd: z.number().describe('The sum of the costs that are known.'),
  })
  .meta({ id: 'UsageRow' })
export type UsageRow = z.infer<typeof UsageRow>
