import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { Failure } from './node.ts'
import { Route } from './settings.ts'

export const TrialStatus = z.enum(['running', 'finished', 'cancelled'])
export type TrialStatus = z.infer<typeof TrialStatus>

export const Interval = z.tuple([z.number(), z.number()])
export type Interval = z.infer<typeof Interval>

/** Two arms are equal if the whole interval of their gap is this close to zero. */
export const EQUAL_WITHIN = 0.1

export const Comparison = z
  .object({
    arm: z.string(),
    against: z.string(),
    wins: z.int(),
    ties: z.int(),
    losses: z.int(),
    interval: Interval.describe(
      'The 95% interval of (wins − losses) ÷ tasks, allowing for the number of comparisons.',
    ),
    finding: z.enum(['better', 'worse', 'equal', 'inconclusive']),
  })
  .meta({ id: 'Comparison' })
export type Comparison = z.infer<typeof Comparison>

const armHead = {
  name: z.string(),
  topologyId: z.string(),
  topologyVersion: z.int(),
  settings: z
    .record(z.string(), z.unknown())
    .describe('The other launch fields that the arm was given.'),
}

export const TrialArm = z
  .object({
    ...armHead,
    passed: z.int(),
    graded: z.int().describe('The counted tasks that `expected` or the grader decided.'),
    quality: z
      .number()
      .nullable()
      .describe(
        'From 0 to 1: the share of tasks passed. A judged task counts the share of its comparisons won, a tie as half.',
      ),
    qualityInterval: Interval.nullable().describe(
      'Its own 95% interval. Null until a task is counted.',
    ),
    failures: z.int().describe('Flights that failed, or whose work was rejected.'),
    calls: z.int(),
    costUsd: z.number().nullable().describe('Over the counted tasks. Null if unpriced.'),
    tokens: z.int().describe('Input and output, over the counted tasks.'),
    meanMs: z.number().nullable().describe('From launch to end. Null until a task is counted.'),
  })
  .meta({ id: 'TrialArm' })
export type TrialArm = z.infer<typeof TrialArm>

/** Why a task counts for no arm, or why a trial ended before its last task. */
export const Interruption = z
  .object({
    code: z.enum(['budget', 'cancelled', 'cap', 'key', 'grading', 'refused']),
    message: z.string(),
  })
  .meta({ id: 'Interruption' })
export type Interruption = z.infer<typeof Interruption>

export const Trial = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    status: TrialStatus,
    stopped: Interruption.nullable().describe('Why it did not fly every task.'),
    waiting: z.string().nullable().describe('Why a running trial cannot launch just now.'),
    startedBy: z.string().describe('The name of the key.'),
    createdAt: Timestamp,
    endedAt: Timestamp.nullable(),
    simulated: z.boolean(),
    tasks: z
      .object({ total: z.int(), counted: z.int(), leftOut: z.int(), judged: z.int() })
      .describe('`judged` of the counted tasks were left to judges, and are model-labelled.'),
    judges: z.array(z.string()),
    budgetUsd: z.number().nullable(),
    costUsd: z.number().nullable().describe('Every ended flight, judges and left-out tasks too.'),
    judgingUsd: z.number().nullable(),
    arms: z.array(TrialArm),
    comparisons: z.array(Comparison).describe("Of every two arms, the baseline's first."),
    recommended: z.string().nullable().describe('Null if the evidence does not say.'),
    moreTasks: z.int().nullable().describe('About how many more would tell, if it cannot yet.'),
    warnings: z.array(z.string()),
  })
  .meta({ id: 'Trial' })
export type Trial = z.infer<typeof Trial>

export const Outcome = z.enum(['win', 'tie', 'loss'])
export type Outcome = z.infer<typeof Outcome>

export const TrialRun = z
  .object({
    arm: z.string(),
    flightId: z.string().nullable().describe('Null if it was never launched.'),
    status: z.enum(['landed', 'rejected', 'failed', 'stopped']),
    output: z.string().nullable(),
    outputCut: z.boolean().describe('True if only its start is here. The flight has it whole.'),
    passed: z.boolean().nullable().describe('Null if the task was left to judges, or left out.'),
    reason: z.string().nullable().describe('Why it did not pass.'),
    error: Failure.nullable(),
    calls: z.int(),
    costUsd: z.number().nullable(),
    tokens: z.int(),
    ms: z.int(),
    outcome: Outcome.nullable().describe(
      'Against the baseline. Null for the baseline, and in a task that is left out.',
    ),
  })
  .meta({ id: 'TrialRun' })
export type TrialRun = z.infer<typeof TrialRun>

export const Judgement = z
  .object({
    judge: z.string(),
    flightId: z.string().nullable(),
    first: z.string().describe('The arm whose output the judge read first.'),
    second: z.string(),
    preferred: z.string().nullable().describe('An arm. Null for a tie, or if the judge failed.'),
    failed: z.boolean(),
    reason: z.string().describe("The judge's words, or why it failed."),
    costUsd: z.number().nullable(),
  })
  .meta({ id: 'Judgement' })
export type Judgement = z.infer<typeof Judgement>

export const TrialResult = z
  .object({
    index: z.int().describe("The task's place in the trial, from 0."),
    taskId: z.string(),
    task: z.string(),
    taskCut: z.boolean(),
    expected: z.unknown().describe('Null if it has none.'),
    gradedBy: z.enum(['expected', 'grader', 'judges']),
    leftOut: Interruption.nullable(),
    runs: z.array(TrialRun).describe("In the arms' order."),
    outcomes: z
      .array(z.object({ arm: z.string(), against: z.string(), outcome: Outcome }))
      .describe('In the order of the comparisons. Empty if the task is left out.'),
    judgements: z.array(Judgement),
  })
  .meta({ id: 'TrialResult' })
export type TrialResult = z.infer<typeof TrialResult>

const bounds = {
  flights: z.int(),
  calls: z.int().describe('The most, without retries or tool turns.'),
  costEstimateUsd: z
    .number()
    .nullable()
    .describe('Those calls at their longest. Null if unpriced.'),
}

export const TrialDryRun = z
  .object({
    dryRun: z.literal(true),
    tasks: z.int(),
    ...bounds,
    costEstimateUsd: bounds.costEstimateUsd.describe(
      'Those calls at their longest, or the budget if that is less. Null if unpriced.',
    ),
    budgetUsd: z.number().nullable(),
    simulated: z.boolean(),
    arms: z.array(z.object({ ...armHead, ...bounds })),
    judging: z.object(bounds),
    warnings: z.array(z.string()),
  })
  .meta({ id: 'TrialDryRun' })
export type TrialDryRun = z.infer<typeof TrialDryRun>

export const Adoption = z
  .object({
    arm: z.string(),
    route: Route,
    replaced: Route.nullable().describe('The route that had the same tags.'),
    savedTopology: z.boolean().describe("True if the route's topology was saved for the arm."),
    warnings: z.array(z.string()),
  })
  .meta({ id: 'Adoption' })
export type Adoption = z.infer<typeof Adoption>
