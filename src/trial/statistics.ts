import {
  type Comparison,
  EQUAL_WITHIN,
  type Interval,
  type TrialStatus,
} from '../contract/trial.ts'
import { ALPHA, type Counts, pairedInterval } from './statistics-intervals.ts'

// What a trial's counts allow it to say.

export interface Tally extends Counts {
  arm: string
  against: string
}

interface ArmCost {
  name: string
  /** Over the same tasks for every arm. Null if any part of it is unknown. */
  costUsd: number | null
  /** Decides between arms that cost the same, as on a model that is free. */
  tokens?: number
  /** Its share of the tasks passed. Arms that pass none are equal, and none is worth using. */
  quality?: number | null
}

interface Evidence {
  status: TrialStatus
  plannedTasks: number
  arms: ArmCost[]
  /** Of every two arms. */
  tallies: Tally[]
}

interface Conclusion {
  comparisons: Comparison[]
  recommended: string | null
  /** About how many more tasks would single out the best, if they went as these did. */
  moreTasks: number | null
}

/** The chance of a false finding at any look before the end, all such looks together. */
const EARLY_ALPHA = 0.005

/** Past this, no number of tasks is named. */
const MOST_TASKS = 100_000

/**
 * Someone who watches a trial, and cancels it when an arm is ahead, has had a chance of a fluke
 * after every task. So a trial that has not run to its end gets intervals that hold at all of those
 * looks. A running one finds nothing at all: its quick tasks and its failures are counted first.
 */
export function conclude(evidence: Evidence): Conclusion {
  const { status, plannedTasks, arms, tallies } = evidence
  const alpha = status === 'finished' ? ALPHA : EARLY_ALPHA / plannedTasks
  const comparisons = compare(tallies, alpha)
  if (status === 'running') {
    const open = comparisons.map((each): Comparison => ({ ...each, finding: 'inconclusive' }))
    return { comparisons: open, recommended: null, moreTasks: null }
  }
  const best = bestArms(arms, comparisons)
  if (best) return { comparisons, recommended: cheapest(best), moreTasks: null }
  return { comparisons, recommended: null, moreTasks: tasksToTell(arms, tallies) }
}

/** The comparisons share `alpha` (Bonferroni), or eight equal arms would often have a winner. */
export function compare(tallies: Tally[], alpha: number): Comparison[] {
  return tallies.map((tally) => {
    const interval = pairedInterval(tally, alpha / tallies.length)
    return { ...tally, interval, finding: findingOf(interval) }
  })
}

function findingOf([low, high]: Interval): Comparison['finding'] {
  if (low > 0) return 'better'
  if (high < 0) return 'worse'
  return low >= -EQUAL_WITHIN && high <= EQUAL_WITHIN ? 'equal' : 'inconclusive'
}

/** An unknown cost goes last. */
function byCost(a: ArmCost, b: ArmCost): number {
  const dollars = (a.costUsd ?? Number.MAX_VALUE) - (b.costUsd ?? Number.MAX_VALUE)
  return dollars || (a.tokens ?? 0) - (b.tokens ?? 0)
}

/**
 * The arms that no other beats, the cheapest first. Null unless they beat the rest and the first
 * is equal to each of them.
 */
function bestArms(arms: ArmCost[], comparisons: Comparison[]): ArmCost[] | null {
  const defeats = comparisons.flatMap(({ arm, against, finding }) => {
    if (finding === 'better') return [{ winner: arm, loser: against }]
    return finding === 'worse' ? [{ winner: against, loser: arm }] : []
  })
  const unbeaten = arms
    .filter(({ name }) => !defeats.some(({ loser }) => loser === name))
    .sort(byCost)
  const first = unbeaten[0]?.name
  const equals = comparisons
    .filter(
      ({ arm, against, finding }) => finding === 'equal' && (arm === first || against === first),
    )
    .flatMap(({ arm, against }) => [arm, against])
  if (!unbeaten.slice(1).every(({ name }) => equals.includes(name))) return null
  // Judges can prefer A to B, B to C and C to A. That says nothing for a fourth arm.
  const placed = new Set(unbeaten.map(({ name }) => name))
  for (const name of placed) {
    for (const { winner, loser } of defeats) if (winner === name) placed.add(loser)
  }
  return placed.size === arms.length ? unbeaten : null
}

/** An unknown cost may be the lowest, so among equals it leaves no cheapest. */
function cheapest(best: ArmCost[]): string | null {
  if (best.length > 1 && best.some(({ costUsd }) => costUsd === null)) return null
  return best.find(({ quality }) => quality !== 0)?.name ?? null
}

/** Grows the trial, in the same shares of wins, ties and losses, until it would have a best arm. */
function tasksToTell(arms: ArmCost[], tallies: Tally[]): number | null {
  const tasks = Math.max(...tallies.map(({ wins, ties, losses }) => wins + ties + losses))
  if (tasks <= 0) return null
  for (let more = 5; more <= MOST_TASKS; more = nextRoundNumber(more)) {
    const scale = 1 + more / tasks
    const grown = tallies.map((tally) => ({
      ...tally,
      wins: tally.wins * scale,
      ties: tally.ties * scale,
      losses: tally.losses * scale,
    }))
    if (bestArms(arms, compare(grown, ALPHA))) return more
  }
  return null
}

/** 5, 10, 15 … 95, 100, 150 … 950, 1,000, 1,500: the estimate is no finer than that. */
function nextRoundNumber(number: number): number {
  return number + Math.max(5, 10 ** Math.floor(Math.log10(number)) / 2)
}
