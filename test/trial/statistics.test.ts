import { describe, expect, it } from 'vitest'
import { conclude } from '../../src/trial/statistics.ts'
import { pairedInterval, shareInterval } from '../../src/trial/statistics-intervals.ts'

// Wins, ties, losses, comparisons and the interval, from SciPy 1.17.1: `minimize_scalar` on the
// likelihood for each gap, and `brentq` on the corrected score against `norm.isf`.
const PAIRED = [
  [0, 1, 0, 1, -1.0, 1.0],
  [1, 0, 0, 1, -0.890758, 1.0],
  [5, 0, 0, 1, -0.074112, 1.0],
  [6, 0, 0, 1, 0.033634, 1.0],
  [0, 30, 0, 1, -0.166704, 0.166704],
  [0, 200, 0, 28, -0.055625, 0.055625],
  [9, 19, 2, 1, -0.018921, 0.466713],
  [12, 16, 2, 1, 0.062199, 0.564913],
  [12, 16, 2, 7, -0.040764, 0.627992],
  [3, 50, 7, 3, -0.231989, 0.092333],
  [0, 10, 20, 1, -0.833353, -0.422411],
  [42, 46, 12, 28, 0.064286, 0.503445],
  [310, 400, 290, 6, -0.045619, 0.085431],
]

// Passes, tasks and SciPy 1.17.1's `binomtest(k, n).proportion_ci(method='wilsoncc')`.
const SHARES = [
  [0, 1, 0.0, 0.945379],
  [0, 30, 0.0, 0.14132],
  [1, 5, 0.01053, 0.701209],
  [21, 30, 0.504421, 0.845872],
  [30, 30, 0.85868, 1.0],
  [37, 60, 0.481901, 0.736472],
  [999, 1000, 0.993531, 0.999948],
]

const near = (...values) => values.map((value) => expect.closeTo(value, 5))

describe('intervals', () => {
  it.each(PAIRED)('match SciPy at %i-%i-%i in %i', (wins, ties, losses, among, low, high) => {
    expect(pairedInterval({ wins, ties, losses }, 0.05 / among)).toEqual(near(low, high))
  })

  it.each(SHARES)('match SciPy at %i passed of %i', (passed, tasks, low, high) => {
    expect(shareInterval(passed, tasks)).toEqual(near(low, high))
  })

  it('rule nothing out before a task is counted', () => {
    expect(pairedInterval({ wins: 0, ties: 0, losses: 0 }, 0.05)).toEqual([-1, 1])
    expect(shareInterval(0, 0)).toEqual([0, 1])
  })
})

/** `costs` by arm, and counts under keys such as 'b a', for b against a. */
function trial(costs, counts, status = 'finished') {
  const tallies = Object.entries(counts).map(([pair, [wins, ties, losses]]) => {
    const [arm, against] = pair.split(' ')
    return { arm, against, wins, ties, losses }
  })
  const arms = Object.entries(costs).map(([name, costUsd]) => ({ name, costUsd }))
  return conclude({ status, plannedTasks: 200, arms, tallies })
}

const [BETTER, WORSE, EQUAL, OPEN] = [
  [80, 110, 10],
  [10, 110, 80],
  [2, 196, 2],
  [52, 100, 48],
]

describe('a finding', () => {
  it.each([
    [BETTER, 'better'],
    [WORSE, 'worse'],
    [EQUAL, 'equal'],
    [OPEN, 'inconclusive'],
    [[0, 0, 0], 'inconclusive'],
    [[0, 30, 0], 'inconclusive'],
    [[0, 60, 0], 'equal'],
    [[5, 0, 0], 'inconclusive'],
    [[6, 0, 0], 'better'],
    [[0, 960, 40], 'worse'],
  ])('of %j is %s', (counts, finding) => {
    expect(trial({ a: 1, b: 2 }, { 'b a': counts }).comparisons[0].finding).toBe(finding)
  })

  it('waits for the end of the trial', () => {
    expect(trial({ a: 1, b: 2 }, { 'b a': [150, 0, 0] }, 'running')).toMatchObject({
      comparisons: [{ finding: 'inconclusive' }],
      recommended: null,
      moreTasks: null,
    })
  })

  it('takes more evidence in a trial that someone chose to stop', () => {
    const ended = (counts, status) => trial({ a: 1, b: 2 }, { 'b a': counts }, status).recommended
    expect(ended([12, 16, 2], 'finished')).toBe('b')
    expect(ended([12, 16, 2], 'cancelled')).toBe(null)
    expect(ended([28, 2, 0], 'cancelled')).toBe('b')
  })
})

describe('the recommended arm', () => {
  const three = { a: 1, b: 3, c: 2 }
  it.each([
    ['is the better, at any cost', { a: 1, b: 9 }, { 'b a': BETTER }, 'b'],
    ['is the better, at an unknown cost', { a: 1, b: null }, { 'b a': BETTER }, 'b'],
    ['is the baseline if the other is worse', { a: 9, b: 1 }, { 'b a': WORSE }, 'a'],
    ['is the cheaper of equals', { a: 2, b: 1 }, { 'b a': EQUAL }, 'b'],
    ['is the earlier of equals that cost the same', { a: 0, b: 0 }, { 'b a': EQUAL }, 'a'],
    ['is none of equals with an unknown cost', { a: 2, b: null }, { 'b a': EQUAL }, null],
    ['is none without evidence', { a: 1, b: 9 }, { 'b a': OPEN }, null],
    [
      'is none of two winners too close',
      three,
      { 'b a': BETTER, 'c a': BETTER, 'c b': OPEN },
      null,
    ],
    ['is the cheaper equal winner', three, { 'b a': BETTER, 'c a': BETTER, 'c b': EQUAL }, 'c'],
    [
      'is a cheap baseline that equals the rest',
      three,
      { 'b a': EQUAL, 'c a': EQUAL, 'c b': OPEN },
      'a',
    ],
    ['beats an arm through another', three, { 'b a': BETTER, 'c a': WORSE, 'c b': OPEN }, 'b'],
    [
      'is not a cheap equal that is beaten',
      three,
      { 'b a': EQUAL, 'c a': BETTER, 'c b': BETTER },
      'c',
    ],
    [
      'is not a bystander to a circle of wins',
      { ...three, d: 0 },
      { 'b a': BETTER, 'c b': BETTER, 'c a': WORSE, 'd a': OPEN, 'd b': OPEN, 'd c': OPEN },
      null,
    ],
  ])('%s', (_, costs, counts, expected) => {
    expect(trial(costs, counts).recommended).toBe(expected)
  })
})

describe('the tasks that would tell', () => {
  const two = (counts) => trial({ a: 1, b: 2 }, { 'b a': counts })

  it.each([[[0, 30, 0]], [[9, 19, 2]], [[3, 1, 1]], [[10, 10, 10]], [OPEN]])(
    'do tell after %j, and half as many do not',
    (counts) => {
      const tasks = counts[0] + counts[1] + counts[2]
      const grown = (more) => two(counts.map((each) => each * (1 + more / tasks))).recommended
      const { moreTasks } = two(counts)
      expect(grown(moreTasks)).not.toBe(null)
      expect(grown(moreTasks / 2 - 2.5)).toBe(null)
    },
  )

  it('are not named once it is told, or from no task at all', () => {
    expect([BETTER, EQUAL, [0, 0, 0]].map((each) => two(each).moreTasks)).toEqual([
      null,
      null,
      null,
    ])
  })
})

it.each([
  ['none of arms that passed nothing', { quality: 0 }, { quality: 0 }, null],
  ['the free arm that takes fewer tokens', { tokens: 700 }, { tokens: 100 }, 'b'],
])('recommends %s', (_, a, b, expected) => {
  const arms = Object.entries({ a, b }).map(([name, own]) => ({ name, costUsd: 0, ...own }))
  const tallies = [{ arm: 'b', against: 'a', wins: 0, ties: 200, losses: 0 }]
  const { recommended } = conclude({ status: 'finished', plannedTasks: 200, arms, tallies })
  expect(recommended).toBe(expected)
})
