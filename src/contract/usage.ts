import * as z from 'zod'
import { Id, Name } from './fields.ts'

export const Usage = z
  .object({
    inputTokens: z.number().nullable().describe('Leaves out cache reads and writes.'),
    outputTokens: z.number().nullable(),
    cacheReadTokens: z.number().nullable(),
    cacheWriteTokens: z.number().nullable(),
    costUsd: z.number().nullable(),
    estimated: z.boolean().describe('A call without usage was charged its whole reservation.'),
    partial: z.boolean().describe('A call was cut before its usage came, so these are floors.'),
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

type Amount = Exclude<keyof Usage, 'estimated' | 'partial'>

/** Drops the dust of binary fractions, so that 0.1 + 0.2 dollars reads 0.3. */
export function roundUsd(usd: number): number {
  return Math.round(usd * 1e12) / 1e12
}

/**
 * A whole call with an unknown amount makes the total unknown. A call that was cut short only
 * makes it a floor: otherwise every council that stops a voter early would have no cost at all.
 */
function total(usages: Usage[], amount: Amount): number | null {
  let sum = 0
  let missing = false
  for (const usage of usages) {
    const value = usage[amount]
    if (value !== null) sum += value
    else if (usage.partial) missing = true
    else return null
  }
  if (missing && sum === 0) return null
  return amount === 'costUsd' ? roundUsd(sum) : sum
}

export function sumUsage(usages: Usage[]): Usage {
  return {
    inputTokens: total(usages, 'inputTokens'),
    outputTokens: total(usages, 'outputTokens'),
    cacheReadTokens: total(usages, 'cacheReadTokens'),
    cacheWriteTokens: total(usages, 'cacheWriteTokens'),
    costUsd: total(usages, 'costUsd'),
    estimated: usages.some((usage) => usage.estimated),
    partial: usages.some((usage) => usage.partial),
  }
}

export const UsageDimension = z.enum(['squad', 'project', 'topology', 'model', 'day'])
export type UsageDimension = z.infer<typeof UsageDimension>

export const UsageQuery = z.strictObject({
  by: z
    .string()
    .default('day')
    .transform((list) => list.split(','))
    .pipe(z.array(UsageDimension))
    .describe('What to group by, with commas: squad, project, topology, model, day.'),
  from: z.iso.date().optional().describe('The first day, in UTC.'),
  to: z.iso.date().optional().describe('The last day, in UTC.'),
  squad: Name.optional(),
  project: Name.optional(),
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
    topologyId: z.string().optional(),
    model: z.string().nullable().optional(),
    flights: z.int(),
    calls: z.int(),
    ...Usage.shape,
    knownCostUsd: z.number().describe('The sum of the costs that are known.'),
  })
  .meta({ id: 'UsageRow' })
export type UsageRow = z.infer<typeof UsageRow>
