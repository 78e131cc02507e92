import { expect, test } from 'vitest'
import { sumUsage } from '../../../src/contract/usage.ts'
import { reduce } from '../../../src/flight-log/reduce.ts'
import { type Dice, diceFor } from '../../support/dice.ts'
import { audit, stateOf } from './audit.ts'
import { randomFork, wronglyReused } from './forks.ts'
import { wronglyRebuilt } from './prompts.ts'
import { randomShape, type Shape } from './shapes.ts'
import { type Flown, flyIn, forkOf, launchOf } from './world.ts'

const RUNS = 600

/** Tries `RUNS` seeds. A failure shows the smallest flight that broke each promise. */
async function forAll(name: string, hasNewWords: boolean, property, kinds: string[]) {
  const met = new Set<string>()
  const smallest = new Map<string, string>()
  for (let run = 0; run < RUNS; run++) {
    const dice = diceFor(`${name} ${run}`)
    const shape = randomShape(dice, hasNewWords)
    const check = (flown: Flown, more: string[] = [], note = '') => {
      const found = audit(shape, flown)
      for (const kind of found.met) met.add(kind)
      for (const breach of [...found.breaches, ...wronglyRebuilt(flown), ...more]) {
        const [promise] = breach.split(':')
        const story = `${breach}\nRun ${run}: ${JSON.stringify(shape)}\n${note}\n${storyOf(flown)}`
        if (!(smallest.get(promise)?.length < story.length)) smallest.set(promise, story)
      }
    }
    await property(dice, shape, check, met).catch((error) => {
      // Whether a used topology has a maker is left for the launch to say.
      if (!/Rounds need a maker/.test(JSON.stringify(error.errors))) throw error
    })
  }
  expect.soft(smallest.size, [...smallest.values()].join('\n\n')).toBe(0)
  expect(kinds.filter((kind) => !met.has(kind))).toEqual([])
}

function storyOf({ events, flight }: Flown): string {
  const steps = events.flatMap(({ type, nodeId, reused, error }) => {
    if (type !== 'node.ended') return type === 'node.started' ? `+${nodeId}` : []
    const node = flight.nodes.find((one) => one.nodeId === nodeId)
    return `${nodeId}=${stateOf(node)}${error ? `(${error.code})` : ''}${reused ? '(reused)' : ''}`
  })
  const decisions = flight.decisions.map(({ nodeId, vote }) => `${nodeId} ${vote}`)
  return `${steps.join(' ')} [${decisions}] => ${flight.status} ${flight.verdict} ${flight.error?.code}`
}

const failuresOf = ({ pick }: Dice) => pick([0, 0, 0.08, 0.25], 'failures')

async function anyTrouble(dice: Dice, shape: Shape, check) {
  const { pick, roll } = dice
  const launch = launchOf(shape, pick([undefined, undefined, 0.006, 0.02], 'budget'))
  const crashesAt = pick([[], [1], [1, 2]], 'crashes').map((nth) => nth * 25 * roll('crash', nth))
  const cancelAt = roll('cancel') < 0.08 ? pick([0, 2, 5], 'cancel') : undefined
  const flown = await flyIn(dice, launch, { failures: failuresOf(dice), crashesAt, cancelAt })
  check(flown)
  const { events, flight } = flown
  expect(events.reduce(reduce, null)).toEqual(flight)
  const calls = flight.nodes.flatMap(({ attempts }) => attempts.map(({ usage }) => usage))
  expect(flight.usage).toEqual(sumUsage(calls))
}

const endings = (whose: string, kind: string, ...states: string[]) =>
  states.map((state) => `${whose} ${kind} that ends as ${state}`)

test('verdicts are those of the model, through gates, chairs, splits, budgets and crashes', () =>
  forAll('plain', false, anyTrouble, [
    ...endings('a whole', 'pipeline', 'approve', 'reject', 'done', 'failed'),
    ...endings('a whole', 'council', 'approve', 'reject', 'failed'),
    ...endings('a whole', 'arena', 'approve', 'reject', 'done', 'failed'),
    'a shut gate',
    'a chair below a rejection',
    'a chair that fails',
    'a voter stopped early',
    'a split settled: approve',
    'a split settled: reject',
    'a cancel',
    'person: timeout',
    'model: budget_exceeded',
    'as many calls as the dry run',
  ]))

test('so are they with scripts, conditions, lists, used topologies and rounds, nested', () =>
  forAll('nested', true, anyTrouble, [
    ...endings('a used', 'pipeline', 'approve', 'reject', 'done', 'failed'),
    ...endings('a used', 'council', 'approve', 'reject', 'failed'),
    ...endings('a', 'list', 'approve', 'reject', 'done', 'failed'),
    'a list that lost an item',
    'a list that is too long',
    'a list of used topologies, nested',
    'a node passed by',
    'a gate passed by',
    'rounds',
    'rounds inside a group',
    'unchanged work',
    'a rejection kept in a group',
    'script: script_failed',
    'model: budget_exceeded',
  ]))

test('a crash at any event changes no outcome, and pays for nothing that had finished', () =>
  forAll(
    'crash',
    true,
    async (dice: Dice, shape: Shape, check, met) => {
      const [launch, failures] = [launchOf(shape), failuresOf(dice)]
      const calm = await flyIn(dice, launch, { failures })
      const crashesAt = [1, 2].map((nth) => calm.events.length * dice.roll('crash', nth))
      crashesAt.sort((a, b) => a - b)
      const crashed = await flyIn(dice, launch, { failures, crashesAt })
      const outcomeOf = ({ flight: { status, verdict, output, data, rounds } }: Flown) =>
        JSON.stringify([status, verdict, output, data, rounds])
      // A group that has failed waits for its open calls, and a crash ends that wait. So its failure
      // may overtake a rejection.
      const isRace =
        calm.flight.nodes.some(({ group, error }) => group && error?.code === 'flight_failed') &&
        [calm.flight.verdict, crashed.flight.status].join() === 'rejected,failed'
      const isSame = isRace || outcomeOf(calm) === outcomeOf(crashed)
      check(crashed, isSame ? [] : ['a crash changes no outcome'], storyOf(calm))
      met.add(`${crashed.crashes} crashes`)
    },
    ['2 crashes', 'rounds', 'rounds inside a group', 'a split settled: approve'],
  ))

test('a fork, and its fork, keep only what still stands, ask people again, and end', () =>
  forAll(
    'fork',
    true,
    async (dice: Dice, shape: Shape, check, met) => {
      const cancelAt = dice.pick([undefined, undefined, undefined, 3], 'cancel')
      let before = await flyIn(dice, launchOf(shape), { failures: failuresOf(dice), cancelAt })
      for (const generation of [1, 2]) {
        const luck = diceFor(`${dice.roll(generation)}`)
        const { way, order, asked } = randomFork(luck, before)
        let launch: ReturnType<typeof forkOf>
        try {
          launch = forkOf(before, order)
        } catch (error) {
          if (error.code === 'nothing_to_rerun' && way === 'unfinished') return
          return check(before, [`a fork is taken: ${error.message}`], JSON.stringify(order))
        }
        const crashesAt = [launch.reused.length + 30 * luck.roll('crash')]
        const fork = await flyIn(luck, launch, { failures: failuresOf(luck), crashesAt })
        const note = `${storyOf(before)}\nForked with ${JSON.stringify(order)}`
        check(fork, wronglyReused(before, fork, asked), note)
        if (launch.reused.length > 0) met.add(`reuse by ${way}`)
        for (const { reusedFrom, group, round } of fork.flight.nodes)
          if (reusedFrom) met.add(group ? 'a run reused' : `round ${round} reused`)
        before = fork
      }
    },
    [
      ...['unfinished', 'from', 'seat', 'node'].map((way) => `reuse by ${way}`),
      'a run reused',
      'round 2 reused',
    ],
  ))
