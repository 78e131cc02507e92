import * as z from 'zod'
import { quote } from '../util/suggest.ts'
import { byteLength } from '../util/text.ts'
import {
  boundedList,
  filledText,
  Id,
  JsonValue,
  ModelName,
  Name,
  PageQuery,
  sizeLimit,
} from './fields.ts'
import { DEFAULTS, LIMITS } from './limits.ts'
import { FlightQuery, FlightRequest, LaunchQuery } from './requests.ts'
import { Tags } from './settings.ts'
import { TrialStatus } from './trial.ts'

const launch = FlightRequest.shape

function withinJson(
  what: string,
  bytes: number,
): [(value: unknown) => boolean, z.core.$ZodCustomParams] {
  const fits = (value: unknown): boolean => byteLength(JSON.stringify(value) ?? '') <= bytes
  // A value that is too deep has been refused already, and could not be written out.
  return [fits, { ...sizeLimit(what, bytes), when: ({ issues }) => issues.length === 0 }]
}

function checkDistinct(names: string[], field: string[], context: z.RefinementCtx): void {
  const seen = new Set<string>()
  for (const [at, name] of names.entries()) {
    const message = `${quote(name)} is used twice.`
    if (seen.has(name)) context.addIssue({ code: 'custom', path: [at, ...field], message })
    seen.add(name)
  }
}

export const TrialTask = z
  .strictObject({
    id: Name.nullish().describe('By default, its place in the list, from 1.'),
    task: launch.task,
    sources: launch.sources,
    expected: JsonValue.refine(...withinJson('An expected value', LIMITS.expectedBytes))
      .optional()
      .describe("The output's last line, or its `data`. Null is the same as none."),
  })
  .meta({ id: 'TrialTask' })
export type TrialTask = z.infer<typeof TrialTask>

export function taskIdOf({ id }: Pick<TrialTask, 'id'>, index: number): string {
  return id ?? String(index + 1)
}

export const ArmRequest = FlightRequest.omit({
  task: true,
  sources: true,
  continues: true,
  withoutPatch: true,
  withoutSources: true,
})
  .extend({ name: Name.nullish().describe('By default, its `topologyId`.') })
  .meta({ id: 'ArmRequest' })
export type ArmRequest = z.input<typeof ArmRequest>

export function armNameOf(arm: Pick<ArmRequest, 'name' | 'topologyId'>, index: number): string {
  return arm.name ?? arm.topologyId ?? `arm ${index + 1}`
}

export const RecentFlights = FlightQuery.pick({
  squad: true,
  project: true,
  priority: true,
  label: true,
  topologyId: true,
  since: true,
}).extend({ limit: z.int().min(1).max(LIMITS.recentTasks).default(DEFAULTS.recentTasks) })
export type RecentFlights = z.output<typeof RecentFlights>

export const TrialRequest = z
  .strictObject({
    name: Name.nullish(),
    tasks: boundedList('tasks', TrialTask, LIMITS.trialTasks)
      .refine((tasks) => tasks.length > 0, 'Give at least one task.')
      .superRefine((tasks, context) => checkDistinct(tasks.map(taskIdOf), ['id'], context))
      .nullish(),
    recent: RecentFlights.nullish().describe(
      'In place of `tasks`: the tasks and sources of the newest flights that match, each once.',
    ),
    arms: boundedList('arms', ArmRequest, LIMITS.trialArms)
      .refine(...withinJson('The total of all arms', LIMITS.allArmsBytes))
      .refine((arms) => arms.length > 1, 'Give at least two arms.')
      .superRefine((arms, context) => checkDistinct(arms.map(armNameOf), ['name'], context))
      .describe('The first is the baseline.'),
    judges: boundedList('judges', ModelName, LIMITS.trialJudges)
      .superRefine((judges, context) => checkDistinct(judges, [], context))
      .nullish()
      .describe('Models that compare every two arms, where code cannot grade a task.'),
    criteria: filledText('The criteria', LIMITS.metadataBytes)
      .nullish()
      .describe('What the judges should value.'),
    grader: z
      .strictObject({ js: filledText('A script', LIMITS.scriptBytes) })
      .nullish()
      .describe(
        'Grades every task. It sees `task`, `sources`, `expected`, `output` and `data`, and gives true to pass; false, or a string with the reason, to fail.',
      ),
    budgetUsd: launch.budgetUsd.describe('A hard ceiling on all flights and judging together.'),
    concurrency: z
      .int()
      .min(1)
      .max(LIMITS.trialConcurrency)
      .nullish()
      .describe(`The most flights in the air at once; ${DEFAULTS.trialConcurrency} by default.`),
  })
  .refine(({ tasks, recent }) => !tasks !== !recent, {
    path: ['tasks'],
    error: 'Give either "tasks" or "recent".',
  })
  .meta({ id: 'TrialRequest' })
export type TrialRequest = z.input<typeof TrialRequest>

export const TrialWaitQuery = z.strictObject({
  wait: LaunchQuery.shape.wait.describe('Seconds to hold the answer, until the trial ends.'),
})

export const TrialStartQuery = TrialWaitQuery.extend({
  dryRun: LaunchQuery.shape.dryRun.describe(
    'Return the calls and the most that they can cost, and spend nothing.',
  ),
})

export const TrialQuery = PageQuery.extend({ status: TrialStatus.optional() })
export type TrialQuery = Partial<z.output<typeof TrialQuery>>

export const ResultQuery = PageQuery.extend({
  cursor: z
    .string()
    .regex(/^\d{1,4}$/, 'Use the `nextCursor` of the page before.')
    .optional(),
})

export const AdoptRequest = Tags.extend({
  arm: Name.nullish().describe('By default, the recommended one.'),
  saveAs: Id.nullish().describe(
    "A route names only a topology, so an arm's own settings are saved in a copy of it. This is the copy's id.",
  ),
}).meta({ id: 'AdoptRequest' })
export type AdoptRequest = z.input<typeof AdoptRequest>
