import type { TrialDryRun } from '../contract/trial.ts'
import type { TrialTask } from '../contract/trial-request.ts'
import { roundUsd } from '../contract/usage.ts'
import { estimate } from '../engine/estimate.ts'
import type { CompiledPlan } from '../topology/compile.ts'
import { byteLength } from '../util/text.ts'
import type { Deps } from './deps.ts'

// The flights, calls and cost that a trial may come to, worked out from a sample of its tasks.

export type Bounds = TrialDryRun['judging']

/** A task, and how many tasks it stands for. */
export interface Sample {
  task: TrialTask
  index: number
  times: number
}

/** A task this short, with no sources, fits every model. */
const SHORT_BYTES = 2000

/** The longest of the short tasks stands for them all, to spare compiling a plan for each task and arm. */
export function samplesOf(
  tasks: TrialTask[],
  isWanted = (_: TrialTask): boolean => true,
): Sample[] {
  const all = tasks.flatMap((task, index) => (isWanted(task) ? { task, index, times: 1 } : []))
  const bytesOf = ({ task }: Sample): number =>
    task.sources?.length ? Infinity : byteLength(task.task)
  const short = all.filter((sample) => bytesOf(sample) <= SHORT_BYTES)
  const [longest] = short.toSorted((one, other) => bytesOf(other) - bytesOf(one))
  const others = all.filter((sample) => bytesOf(sample) > SHORT_BYTES)
  return longest ? [{ ...longest, times: short.length }, ...others] : others
}

export function sumBounds(parts: Bounds[], times = 1): Bounds {
  const sum = (field: keyof Bounds): number =>
    times * parts.reduce((total, part) => total + (part[field] ?? Number.NaN), 0)
  const cost = sum('costEstimateUsd')
  const costEstimateUsd = Number.isNaN(cost) ? null : roundUsd(cost)
  return { flights: sum('flights'), calls: sum('calls'), costEstimateUsd }
}

export function boundsOf({ config }: Deps, plan: CompiledPlan): Bounds {
  const { calls, costUsd } = estimate({ plan, providers: config.providers })
  return { flights: 1, calls, costEstimateUsd: costUsd }
}
