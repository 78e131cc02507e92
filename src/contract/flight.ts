import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { followUpFields } from './follow-up.ts'
import { Decision, Failure, FlightNode } from './node.ts'
import { Claim, PointDecision, Verdict, Vote } from './outputs.ts'
import { Patch } from './patch.ts'
import { bodyFields, Format, headFields, launcherField, Plan, trialField } from './plan.ts'
import { traceField } from './trace-context.ts'
import { Usage } from './usage.ts'

export const FlightStatus = z.enum(['running', 'waiting', 'landed', 'failed', 'cancelled'])
export type FlightStatus = z.infer<typeof FlightStatus>

export { Verdict }

export const Wait = z
  .object({
    id: z.string(),
    kind: z.enum(['person', 'runner']),
    nodeId: z
      .string()
      .nullable()
      .describe('For a split vote: null, or the `use` node that it is in.'),
    round: z.int().optional().describe('For a split vote after the first round.'),
    deciders: z.array(z.string()).nullable(),
    agent: z.string().nullable(),
    deadline: Timestamp,
  })
  .meta({ id: 'Wait' })
export type Wait = z.infer<typeof Wait>

export const OpenWait = Wait.extend({
  flightId: z.string(),
  topologyId: z.string(),
  title: z.string(),
  openedAt: Timestamp,
}).meta({ id: 'OpenWait' })
export type OpenWait = z.infer<typeof OpenWait>

export const Tally = z
  .object({
    quorum: z.int(),
    approvals: z.int(),
    rejections: z.int(),
    ballots: z.array(
      z.object({
        nodeId: z.string(),
        vote: Vote.nullable().describe('Null for a voter that failed or was stopped.'),
        reason: z.string().nullable(),
      }),
    ),
  })
  .meta({ id: 'Tally' })
export type Tally = z.infer<typeof Tally>

export const Ranking = z
  .object({
    candidates: z.array(z.object({ nodeId: z.string(), mean: z.number() })).describe('Best first.'),
    tie: z.array(z.string()).describe('The candidates that share first place, if several do.'),
    dropped: z.array(z.string()).describe('Candidates that failed, and so were not judged.'),
  })
  .meta({ id: 'Ranking' })
export type Ranking = z.infer<typeof Ranking>

export const Findings = z
  .object({
    evidence: z.array(Claim).describe('Claims whose quotes were found in their sources.'),
    gaps: z.array(z.string()),
    points: z.array(
      z.object({
        critic: z.string(),
        id: z.string(),
        point: z.string(),
        answeredBy: z.string().nullable(),
        decision: PointDecision.nullable(),
        reason: z.string().nullable(),
      }),
    ),
  })
  .meta({ id: 'Findings' })
export type Findings = z.infer<typeof Findings>

export const Calls = z
  .object({
    total: z.int(),
    research: z.int(),
    planning: z.int(),
    review: z.int(),
    retries: z.int().describe('Retries, corrections and fallbacks.'),
    toolTurns: z.int(),
  })
  .describe("A phase counts each node's first call only.")
  .meta({ id: 'Calls' })
export type Calls = z.infer<typeof Calls>

export const FlightResult = z.object({
  status: z.enum(['landed', 'failed', 'cancelled']),
  output: z.string().nullable(),
  data: z.unknown().optional().describe('The data of the node that gave the output.'),
  patch: Patch.optional(),
  verdict: Verdict.nullable(),
  winner: z.string().nullable(),
  tally: Tally.nullable(),
  ranking: Ranking.nullable(),
  error: Failure.nullable(),
})
export type FlightResult = z.infer<typeof FlightResult>

export const FlightSummary = z
  .object({
    ...headFields,
    ...launcherField,
    continues: followUpFields.continues,
    ...trialField,
    ...traceField,
    title: z.string().describe('The start of the task.'),
    status: FlightStatus,
    verdict: Verdict.nullable(),
    winner: z.string().nullable(),
    error: Failure.nullable(),
    usage: Usage,
    endedAt: Timestamp.nullable(),
    forkedFrom: z.string().nullish().describe('For a fork: the flight that it came from.'),
    ultra: z.literal(true).optional().describe('It is an ultra plan.'),
    unchecked: z
      .literal(true)
      .optional()
      .describe('It was approved, but an agent changed its patch after the last check.'),
  })
  .meta({ id: 'FlightSummary' })
export type FlightSummary = z.infer<typeof FlightSummary>

export const FlightPage = z.object({
  items: z.array(FlightSummary),
  nextCursor: z.string().nullable(),
  unsearched: z
    .int()
    .optional()
    .describe(
      'With `q`, just after an upgrade or an import: how many flights are not indexed yet.',
    ),
})
export type FlightPage = z.infer<typeof FlightPage>

export const Flight = z
  .object({
    ...FlightResult.shape,
    ...FlightSummary.omit({ ultra: true, unchecked: true }).shape,
    ...bodyFields,
    ...followUpFields,
    format: Format.optional().describe('Left out on format 1.'),
    sourceIds: z.array(z.string()),
    calls: Calls,
    cacheSavedUsd: z
      .number()
      .optional()
      .describe(
        'What prompt caches saved, net of their writes. Left out if no priced call used one.',
      ),
    rounds: z.int().optional().describe('How many have flown. Left out on format 1.'),
    findings: Findings.nullable().describe('Evidence and critique points, if any node made them.'),
    waits: z.array(Wait).describe('Those still open.'),
    decisions: z.array(Decision),
    nodes: z.array(FlightNode),
  })
  .meta({ id: 'Flight' })
export type Flight = z.infer<typeof Flight>

export const DryRun = z
  .object({
    ...Plan.omit({ id: true, createdAt: true, sources: true, task: true, earlier: true }).shape,
    dryRun: z.literal(true),
    reused: z
      .array(z.string())
      .optional()
      .describe('For a fork: the nodes whose results it keeps.'),
    calls: z.int().describe('The most model and agent calls, without retries or tool turns.'),
    costCeilingUsd: z.number().nullable().meta({
      deprecated: true,
      description: 'The same as `costEstimateUsd`. Only `budgetUsd` is a ceiling.',
    }),
    costEstimateUsd: z
      .number()
      .nullable()
      .describe('Those calls at their longest, or the budget if that is less. Null if unpriced.'),
  })
  .meta({ id: 'DryRun' })
export type DryRun = z.infer<typeof DryRun>

export function formatOf(flight: Pick<Flight, 'format'>): Format {
  return flight.format ?? 1
}

export function isOver(flight: { status: FlightStatus }): boolean {
  return flight.status !== 'running' && flight.status !== 'waiting'
}
