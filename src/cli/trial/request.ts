import { LIMITS } from '../../contract/limits.ts'
import { parse } from '../../contract/parse.ts'
import { type ArmRequest, TrialRequest } from '../../contract/trial-request.ts'
import { CliError } from '../errors.ts'
import { readText } from '../input.ts'
import { type OrderOptions, settingsOf } from '../order.ts'
import { readSchema } from '../schema-file.ts'
import { warn } from '../terminal/print.ts'
import { type ArmsFile, readArms, readTasks } from './files.ts'

export interface RequestOptions extends Omit<OrderOptions, 'model' | 'budget'> {
  topology?: string[]
  model?: string[]
  arms?: string
  recent?: number
  judge?: string[]
  criteria?: string
  grader?: string
  budget?: number
  concurrency?: number
  name?: string
}

/** Without its undefined fields, which would overwrite those that it is spread over. */
function given<T extends object>(values: T): Partial<T> {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined)
  return Object.fromEntries(entries) as Partial<T>
}

const NAMED_BY = ['topologyId', 'model', 'effort', 'rounds'] as const

/** An arm without a name is called by what sets it apart, such as `solo-v1 high`. */
function withNames(arms: ArmRequest[]): ArmRequest[] {
  const differing = NAMED_BY.filter((field) => arms.some((arm) => arm[field] !== arms[0]?.[field]))
  const names = arms.map((arm) => {
    const parts = differing
      .filter((field) => arm[field])
      .map((field) => (field === 'rounds' ? `rounds=${arm.rounds}` : arm[field]))
    return parts.join(' ') || (arm.topologyId ?? 'routed')
  })
  return names.map((name, at) => {
    const before = names.slice(0, at).filter((other) => other === name).length
    return { ...arms[at], name: arms[at]?.name ?? (before > 0 ? `${name} #${before + 1}` : name) }
  })
}

/** Each topology or arm of the file, once for each `--model` unless it names its own. */
async function armsOf(listed: ArmRequest[], options: RequestOptions): Promise<ArmRequest[]> {
  const { model: models = [], budget, ...launch } = options
  const schema = options.schema === undefined ? undefined : await readSchema(options.schema)
  const shared = given({ ...settingsOf(launch), schema })
  const arms = listed.flatMap((arm): ArmRequest[] => {
    if (arm.model || models.length < 2) return [{ ...shared, model: models[0], ...arm }]
    return models.map((model) => ({
      ...shared,
      ...arm,
      model,
      name: arm.name && `${arm.name} ${model}`,
    }))
  })
  if (arms.length > 1) return withNames(arms)
  throw new CliError(
    'usage',
    'Give at least two arms: -t solo-v1 -t debate-v1, or --model twice, or --arms FILE.',
  )
}

async function tasksOf(
  file: string | undefined,
  { recent: limit, squad, project, priority, label }: RequestOptions,
): Promise<Pick<TrialRequest, 'tasks' | 'recent'>> {
  if ((file === undefined) === (limit === undefined))
    throw new CliError('usage', 'Give either a file of tasks or --recent COUNT.')
  if (file === undefined)
    return { recent: given({ limit, squad, project, priority, label }) } as TrialRequest
  const { tasks, warnings } = await readTasks(file)
  for (const warning of warnings) warn(warning)
  return { tasks }
}

/** A flag overrides the file's setting for the trial, and fills in what an arm does not say. */
export async function requestOf(
  file: string | undefined,
  options: RequestOptions,
): Promise<TrialRequest> {
  const { topology = [undefined], judge: judges, criteria, concurrency, name } = options
  const { arms, ...settings }: ArmsFile = options.arms
    ? await readArms(options.arms)
    : { arms: topology.map((topologyId) => ({ topologyId })) }
  const js = options.grader && (await readText(options.grader, 'a grader', LIMITS.scriptBytes))
  const grader = js === undefined ? undefined : { js }
  return parse(TrialRequest, {
    ...settings,
    ...given({ judges, criteria, concurrency, name, grader, budgetUsd: options.budget }),
    ...(await tasksOf(file, options)),
    arms: await armsOf(arms, options),
  })
}
