import { parseTasks } from '../../client/trial-tasks.ts'
import { describeFault } from '../../contract/problem.ts'
import type { ArmRequest, TrialRequest } from '../../contract/trial-request.ts'
import { given, listOf, numberOf } from '../format.ts'
import { faultAt } from '../ui/faults.ts'
import { type LengthValues, lengthsOf } from '../ui/length-fields.tsx'
import { faultsOf } from '../ui/wording.ts'

// The form of a new trial, and the request that it stands for.

export const ORIGINS = ['A file', 'Typed here', 'Recent flights'] as const

export interface ArmValues extends LengthValues {
  /** Keeps a fault with its arm when another is removed. */
  key: string
  topologyId: string
  name?: string
  model?: string
  rounds?: string
}

export interface TrialValues {
  origin: string
  arms: ArmValues[]
  name?: string
  tasks?: string
  squad?: string
  limit?: string
  judges?: string
  criteria?: string
  grader?: string
  budgetUsd?: string
}

export interface TaskFile {
  name: string
  text: string
}

export const BLANK_TRIAL: TrialValues = {
  origin: ORIGINS[0],
  arms: [
    { key: 'first', topologyId: 'solo-v1' },
    { key: 'second', topologyId: 'debate-v1' },
  ],
}

/** Arms of one topology differ in their settings, so those are in the name. */
export function defaultName({
  topologyId,
  model,
  effort,
  rounds,
  maxOutputTokens,
}: ArmValues): string {
  const parts = [topologyId, given(model), effort, rounds && `${rounds} rounds`]
  return [...parts, maxOutputTokens && `${maxOutputTokens} tokens`].filter(Boolean).join(' ')
}

function armOf(arm: ArmValues): ArmRequest {
  return {
    name: given(arm.name) ?? defaultName(arm),
    topologyId: arm.topologyId,
    model: given(arm.model),
    rounds: numberOf(arm.rounds),
    ...lengthsOf(arm),
  }
}

/** Throws the first few faults as one, for the field that the tasks came from. */
export function readTasks({ name, text }: TaskFile): ReturnType<typeof parseTasks> {
  try {
    return parseTasks(name, text)
  } catch (error) {
    throw faultAt('tasks', faultsOf(error).slice(0, 3).map(describeFault).join(' '))
  }
}

export function requestOf(
  values: TrialValues,
  file: TaskFile | null,
): { request: TrialRequest; warnings: string[] } {
  const { origin, squad, limit, grader } = values
  const source = origin === 'Typed here' ? { name: '', text: values.tasks ?? '' } : file
  if (origin === 'A file' && !file) throw faultAt('tasks', 'Choose a file of tasks.')
  const read = origin !== 'Recent flights' && source ? readTasks(source) : undefined
  const request = {
    name: given(values.name),
    ...(read ? { tasks: read.tasks } : { recent: { squad: given(squad), limit: numberOf(limit) } }),
    arms: values.arms.map(armOf),
    judges: listOf(values.judges ?? ''),
    criteria: given(values.criteria),
    grader: grader?.trim() ? { js: grader } : undefined,
    budgetUsd: numberOf(values.budgetUsd),
  }
  return { request, warnings: read?.warnings ?? [] }
}
