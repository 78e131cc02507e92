import type { Trial, TrialArm } from '../contract/trial.ts'
import type { ArmRequest } from '../contract/trial-request.ts'

export type ArmHead = Pick<TrialArm, 'name' | 'topologyId' | 'topologyVersion' | 'settings'>

/** All that is fixed when a trial starts, but for its tasks and its arms' catalogs. */
export interface TrialSpec
  extends Pick<
    Trial,
    'id' | 'name' | 'startedBy' | 'createdAt' | 'simulated' | 'judges' | 'budgetUsd' | 'warnings'
  > {
  tenant: string
  /** The key that launches its flights. It is read again for each, so revoking it stops them. */
  keyId: string
  tasks: number
  arms: ArmHead[]
  criteria: string | null
  grader: string | null
  concurrency: number
}

/** What an arm's flights ask for, but for their task and sources. */
export function requestOf({ topologyId, settings }: ArmHead): Omit<ArmRequest, 'name'> {
  return { ...settings, topologyId }
}

/** Every two of a list, those with its first item first. */
export function pairsOf<T>(arms: T[]): { arm: T; against: T }[] {
  return arms.flatMap((against, at) => arms.slice(at + 1).map((arm) => ({ arm, against })))
}
