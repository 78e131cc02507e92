import type { Interruption, Trial, TrialResult } from '../contract/trial.ts'
import { NO_USAGE, roundUsd, type Usage } from '../contract/usage.ts'
import { pairsOf, type TrialSpec } from './spec.ts'
import { conclude, type Tally } from './statistics.ts'
import { shareInterval } from './statistics-intervals.ts'

// How far a trial has come. It is a few kilobytes, however many tasks there are.

interface ArmTotals {
  passed: number
  graded: number
  /** The sum of its quality in each task, from 0 to 1. */
  score: number
  failures: number
  calls: number
  costUsd: number | null
  tokens: number
  ms: number
}

/** Over the tasks that have ended. */
export interface Totals {
  tasks: Omit<Trial['tasks'], 'total'>
  arms: ArmTotals[]
  tallies: Tally[]
}

/** A place among the flights in the air, and the part of the budget that goes with it. */
export interface Slot {
  budgetUsd: number | null
  /** It is all that was left, so a flight that needs more cannot be had. */
  isAllLeft: boolean
}

export interface Progress {
  /** False until D1 is known to list the trial. Until then, nothing is launched. */
  isListed: boolean
  stopped: Interruption | null
  nextTask: number
  openTasks: number[]
  /** By job. A slot is written before its launch, so a crash cannot lend its money twice. */
  slots: Record<string, Slot>
  /** By arm or judge: the least budget that its next flight is given. */
  floorsUsd: Record<string, number>
  spent: Usage
  spentOnJudges: Usage
  totals: Totals
}

export function newProgress({ arms }: TrialSpec): Progress {
  const counts = { passed: 0, graded: 0, score: 0, failures: 0 }
  const tallies = pairsOf(arms.map(({ name }) => name))
  return {
    isListed: false,
    stopped: null,
    nextTask: 0,
    openTasks: [],
    slots: {},
    floorsUsd: {},
    spent: NO_USAGE,
    spentOnJudges: NO_USAGE,
    totals: {
      tasks: { counted: 0, leftOut: 0, judged: 0 },
      arms: arms.map(() => ({ ...counts, calls: 0, costUsd: 0, tokens: 0, ms: 0 })),
      tallies: tallies.map((pair) => ({ ...pair, wins: 0, ties: 0, losses: 0 })),
    },
  }
}

const SHARES = { win: 1, tie: 0.5, loss: 0 } as const
const COUNTS = { win: 'wins', tie: 'ties', loss: 'losses' } as const

/** The share of its comparisons that an arm won in one task. */
function shareWon(name: string, { outcomes, runs }: TrialResult): number {
  const won = outcomes.reduce((sum, { arm, against, outcome }) => {
    if (arm === name) return sum + SHARES[outcome]
    return against === name ? sum + 1 - SHARES[outcome] : sum
  }, 0)
  return won / (runs.length - 1)
}

export function withResult(before: Totals, result: TrialResult): Totals {
  const totals = structuredClone(before)
  totals.tasks[result.leftOut ? 'leftOut' : 'counted']++
  if (result.leftOut) return totals
  if (result.gradedBy === 'judges') totals.tasks.judged++
  for (const [at, run] of result.runs.entries()) {
    const arm = totals.arms[at] as ArmTotals
    arm.graded += Number(run.passed !== null)
    arm.passed += Number(run.passed)
    arm.score += Number(run.passed ?? shareWon(run.arm, result))
    arm.failures += Number(run.status !== 'landed')
    arm.calls += run.calls
    arm.costUsd =
      arm.costUsd === null || run.costUsd === null ? null : roundUsd(arm.costUsd + run.costUsd)
    arm.tokens += run.tokens
    arm.ms += run.ms
  }
  for (const [at, { outcome }] of result.outcomes.entries())
    (totals.tallies[at] as Tally)[COUNTS[outcome]]++
  return totals
}

/** The trial as callers see it. It has ended if `endedAt` is given. */
export function summarize(
  spec: TrialSpec,
  { stopped, totals, spent, spentOnJudges }: Progress,
  { waiting = null, endedAt = null }: Partial<Pick<Trial, 'waiting' | 'endedAt'>> = {},
): Trial {
  const { id, name, startedBy, createdAt, simulated, judges, budgetUsd } = spec
  const { counted } = totals.tasks
  const ending = stopped?.code === 'cancelled' ? 'cancelled' : 'finished'
  const status = endedAt ? ending : 'running'
  const arms = spec.arms.map((head, at) => {
    const { score, ms, ...sums } = totals.arms[at] as ArmTotals
    return {
      ...head,
      ...sums,
      quality: counted > 0 ? score / counted : null,
      qualityInterval: counted > 0 ? shareInterval(score, counted) : null,
      meanMs: counted > 0 ? Math.round(ms / counted) : null,
    }
  })
  const conclusion = conclude({ status, plannedTasks: spec.tasks, arms, tallies: totals.tallies })
  // With a wrong API key, say, all arms tie: none is worth using, and more tasks would not tell.
  const hasWork = arms.some(({ failures, quality }) => failures < counted && quality !== 0)
  return {
    ...{ id, name, status, stopped, waiting, startedBy, createdAt, endedAt, simulated },
    tasks: { total: spec.tasks, ...totals.tasks },
    ...{ judges, budgetUsd, costUsd: spent.costUsd, judgingUsd: spentOnJudges.costUsd, arms },
    ...conclusion,
    ...(!hasWork && { recommended: null, moreTasks: null }),
    warnings: spec.warnings,
  }
}
