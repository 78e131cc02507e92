import { bisect, probit } from 'simple-statistics'
import type { Interval } from '../contract/trial.ts'

/** How one arm did against another, task by task. */
export interface Counts {
  wins: number
  ties: number
  losses: number
}

/** The chance that a 95% interval misses. */
export const ALPHA = 0.05

/**
 * The interval of (wins − losses) ÷ tasks that misses with a chance of `alpha`: Tango's score
 * interval for paired proportions, with a continuity correction.
 *
 * The textbook mean ± z × standard error has no width when every task is a tie, and so would call
 * two arms equal after one task. Without the correction, five tosses of a coin give a finding one
 * time in sixteen.
 */
export function pairedInterval({ wins, ties, losses }: Counts, alpha: number): Interval {
  const z = probit(1 - alpha / 2)
  // `0 -` and not a bare minus, which would make −0.
  return [
    lowerEnd({ wins, ties, losses }, z),
    0 - lowerEnd({ wins: losses, ties, losses: wins }, z),
  ]
}

/**
 * The 95% interval of the share of tasks that an arm passes. With no ties the paired interval is
 * Wilson's, with its continuity correction. A `score` may count a tie as half a task.
 */
export function shareInterval(score: number, tasks: number): Interval {
  const [low, high] = pairedInterval({ wins: score, ties: 0, losses: tasks - score }, ALPHA)
  return [(1 + low) / 2, (1 + high) / 2]
}

/** The smallest true gap from which the observed one is within `z` standard errors. */
function lowerEnd(counts: Counts, z: number): number {
  const tasks = counts.wins + counts.ties + counts.losses
  const lead = counts.wins - counts.losses - 1
  if (lead <= -tasks) return -1
  const excess = (gap: number): number =>
    lead - tasks * gap - z * Math.sqrt(tasks * varianceAt(gap, counts))
  return bisect(excess, -1, lead / tasks, 60, 1e-10)
}

/** The variance of one task's result, at the likeliest share of losses for a true `gap`. */
function varianceAt(gap: number, { wins, ties, losses }: Counts): number {
  const tasks = wins + ties + losses
  const b = (2 * tasks - wins + losses) * gap - wins - losses
  const c = -losses * gap * (1 - gap)
  const lossShare = (Math.sqrt(Math.max(0, b * b - 8 * tasks * c)) - b) / (4 * tasks)
  return Math.max(0, 2 * lossShare + gap * (1 - gap))
}
