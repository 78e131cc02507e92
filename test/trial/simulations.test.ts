import { expect, it } from 'vitest'
import { compare, conclude } from '../../src/trial/statistics.ts'
import { ALPHA, pairedInterval } from '../../src/trial/statistics-intervals.ts'

const TRIALS = 2000

/** Park and Miller's generator. */
function seeded(seed) {
  let state = seed
  return () => {
    state = (state * 48_271) % (2 ** 31 - 1)
    return state / (2 ** 31 - 1)
  }
}

/** Arms that pass at `rates`. On the `shared` part of the tasks, one draw decides for them all. */
const graded = (rates, shared) => (draw) => {
  const common = draw() < shared ? draw() : undefined
  return rates.map((rate) => Number((common ?? draw()) < rate))
}

/** Equal arms before a judge that never calls a tie, which is the noisiest that a trial can be. */
const ranked = (arms) => (draw) => Array.from({ length: arms }, draw)

/** The tallies of every pair. `look` sees them after each task. */
function simulate(task, tasks, draw, look) {
  let tallies = null
  for (let done = 0; done < tasks; done++) {
    const scores = task(draw)
    tallies ??= scores.flatMap((_, against) =>
      scores.map((_, arm) => ({ arm, against, wins: 0, ties: 0, losses: 0 })).slice(against + 1),
    )
    for (const tally of tallies) {
      const lead = scores[tally.arm] - scores[tally.against]
      if (lead > 0) tally.wins++
      else if (lead < 0) tally.losses++
      else tally.ties++
    }
    look?.(tallies)
  }
  return tallies
}

function shareOfTrials(happens, trials = TRIALS) {
  const draw = seeded(1)
  return Array.from({ length: trials }, () => happens(draw)).filter(Boolean).length / trials
}

const differ = ({ finding }) => finding === 'better' || finding === 'worse'

const SIZES = [5, 30, 200].flatMap((tasks) => [2, 8].map((arms) => [tasks, arms]))

it.each(SIZES)(
  'calls equal arms different in at most 1 trial in 20: %i tasks, %i arms',
  (n, arms) => {
    const worlds = [0.1, 0.5, 0.8].flatMap((rate) =>
      [0, 0.6].map((shared) => graded(Array(arms).fill(rate), shared)),
    )
    for (const task of [...worlds, ranked(arms)]) {
      const share = shareOfTrials((draw) => compare(simulate(task, n, draw), ALPHA).some(differ))
      expect(share).toBeLessThanOrEqual(0.05)
    }
  },
)

it.each([
  [2, 0.35, 0],
  [2, 0.35, 0.6],
  [2, 0.1, 0],
  [2, 0.65, 0],
  [8, 0.35, 0],
  [8, 0.6, 0.6],
])(
  'finds a 30-point gap in 4 of 5 trials of 100 tasks: %i arms at %s, %s shared',
  (arms, rate, shared) => {
    const task = graded(
      Array(arms)
        .fill(rate)
        .with(1, rate + 0.3),
      shared,
    )
    const found = (draw) => compare(simulate(task, 100, draw), ALPHA)[0].finding === 'better'
    expect(shareOfTrials(found)).toBeGreaterThanOrEqual(0.8)
  },
)

it.each([5, 30, 200])('has the true gap in 19 of 20 intervals of %i tasks', (tasks) => {
  for (const [base, gap] of [
    [0.35, 0.3],
    [0.85, 0.1],
    [0.02, 0.9],
  ]) {
    const holds = (draw) => {
      const [tally] = simulate(graded([base, base + gap], 0.3), tasks, draw)
      const [low, high] = pairedInterval(tally, ALPHA)
      return low <= gap && gap <= high
    }
    expect(shareOfTrials(holds)).toBeGreaterThanOrEqual(0.95)
  }
})

it('gives no more than 5% of false findings to someone who cancels whenever that would give one', () => {
  const arms = [0, 1].map((name) => ({ name, costUsd: 1 }))
  const finds = (status, tallies) =>
    conclude({ status, plannedTasks: 60, arms, tallies }).comparisons.some(differ)
  const fooled = (draw) => {
    let early = false
    const tallies = simulate(ranked(2), 60, draw, (sofar) => {
      early ||= finds('cancelled', sofar)
    })
    return early || finds('finished', tallies)
  }
  expect(shareOfTrials(fooled, 400)).toBeLessThanOrEqual(0.05)
})
