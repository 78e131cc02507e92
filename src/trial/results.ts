import { LIMITS } from '../contract/limits.ts'
import type { Interruption, Judgement, TrialResult, TrialRun } from '../contract/trial.ts'
import { type TrialTask, taskIdOf } from '../contract/trial-request.ts'
import { AMOUNTS, knownPart } from '../contract/usage.ts'
import { byteLength, cut } from '../util/text.ts'
import { type Grade, gradedBy } from './grading.ts'
import { type JudgeReply, judgedOutcome, outcomeOf } from './judging.ts'
import { pairsOf, type TrialSpec } from './spec.ts'
import type { Ending, Job } from './storage.ts'

// One task's ended jobs, as its result.

/** Eight arms and five judges give 280 reasons, and a result must fit one row. */
const REASON_BYTES = 2048

export type Ended<T> = Job<T> & { ending: Ending }

export interface ArmReading extends Pick<TrialRun, 'output' | 'outputCut'> {
  /** Null where judges decide. */
  grade: Grade | null
}

/** The start of a text, whose JSON has no more than `bytes`. */
export function excerpt(text: string, bytes: number = LIMITS.excerptBytes): string {
  const start = cut(text, bytes)
  const size = byteLength(JSON.stringify(start)) - 2
  return size <= bytes
    ? start
    : excerpt(cut(start, Math.floor((start.length * bytes) / size)), bytes)
}

export function judgementOf(
  head: Pick<Judgement, 'judge' | 'first' | 'second'>,
  { flightId, usage, ending, reading }: Ended<JudgeReply>,
): Judgement {
  const reason = reading?.reason ?? ending.leftOut?.message ?? ending.error?.message ?? ''
  return {
    ...head,
    flightId,
    preferred: { A: head.first, B: head.second, tie: null }[reading?.better ?? 'tie'],
    failed: !reading,
    reason: excerpt(reason, REASON_BYTES),
    costUsd: usage.costUsd,
  }
}

function runOf(arm: string, job: Ended<ArmReading>, isGraded: boolean): TrialRun {
  const { flightId, calls, ms, usage, reading } = job
  const { status, error, leftOut } = job.ending
  const rejection = status === 'rejected' ? 'Its own checkers rejected the work.' : null
  const tokens = AMOUNTS.filter((amount) => amount !== 'costUsd')
  return {
    ...{ arm, flightId, status, calls, ms },
    output: reading?.output ?? null,
    outputCut: reading?.outputCut ?? false,
    passed: isGraded ? (reading?.grade?.passed ?? false) : null,
    reason: reading?.grade?.reason ?? leftOut?.message ?? error?.message ?? rejection,
    error,
    costUsd: usage.costUsd,
    tokens: tokens.reduce((sum, amount) => sum + knownPart(usage, amount), 0),
    outcome: null,
  }
}

/** A grader that fails on one output fails that output. One that fails on all, or cannot be read, has graded nothing. */
function graderFault(jobs: Ended<ArmReading>[]): Interruption | undefined {
  const grades = jobs.flatMap(({ reading }) => reading?.grade ?? [])
  const unread = grades.find(({ fault }) => fault === 'unreadable')
  const message = unread?.reason ?? (grades.every(({ fault }) => fault) && grades[0]?.reason)
  return message ? { code: 'grading', message } : undefined
}

export interface TaskWork {
  index: number
  task: TrialTask
  /** By arm. */
  jobs: Ended<ArmReading>[]
  judgements: Judgement[]
  /** Why an arm's flight or a judge's was stopped, if one was. */
  stopped: Interruption | null
}

export function resultOf(spec: TrialSpec, work: TaskWork): TrialResult {
  const { index, task, jobs, judgements } = work
  const method = gradedBy(task, spec.grader)
  const runs = spec.arms.map(({ name }, at) =>
    runOf(name, jobs[at] as Ended<ArmReading>, method !== 'judges'),
  )
  const merit = ({ passed, status }: TrialRun): number => Number(passed ?? status === 'landed')
  let leftOut = work.stopped ?? graderFault(jobs) ?? null
  const outcomes = pairsOf(runs).flatMap(({ arm, against }) => {
    const names = [arm.arm, against.arm]
    const own = judgements.filter(
      ({ first, second }) => names.includes(first) && names.includes(second),
    )
    const outcome =
      own.length > 0 ? judgedOutcome(arm.arm, own) : outcomeOf(merit(arm) - merit(against))
    if (outcome) return { arm: arm.arm, against: against.arm, outcome }
    const why = own.find(({ failed }) => failed)?.reason
    leftOut ??= { code: 'grading', message: `No judge answered in both orders. ${why}` }
    return []
  })
  const shown = excerpt(task.task)
  return {
    index,
    taskId: taskIdOf(task, index),
    task: shown,
    taskCut: shown.length < task.task.length,
    expected: task.expected ?? null,
    gradedBy: method,
    leftOut,
    runs: runs.map((run, at) =>
      leftOut ? { ...run, passed: null } : { ...run, outcome: outcomes[at - 1]?.outcome ?? null },
    ),
    outcomes: leftOut ? [] : outcomes,
    judgements,
  }
}
