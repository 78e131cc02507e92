import { afterEach, expect, test, vi } from 'vitest'
import { cacheRules, contentOf, markOf } from '../../../src/providers/caching.ts'
import { cacheBill } from '../../support/cache-bill.ts'
import { type Dice, diceFor } from '../../support/dice.ts'
import { randomShape, type Shape } from './shapes.ts'
import { flyIn, launchOf } from './world.ts'

const RUNS = 600
const LONG_WAIT_MS = 600_000
const rules = cacheRules({ api: 'anthropic', baseUrl: '' }, 'claude', () => 0)
const long = (word: string) => `${word} `.repeat(3000)

afterEach(() => vi.restoreAllMocks())

const seatsOf = ({ parts }: Shape): string[] =>
  parts.flatMap(({ id, by, body }) => (body ? seatsOf(body) : by === 'model' ? `model-${id}` : []))

function orderFor({ pick }: Dice, shape: Shape) {
  const models = pick([['m'], ['m', 'm', 'n'], ['m', 'n', 'o']], 'models')
  const seats = seatsOf(shape).map((seat) => [seat, { model: `lab/${pick(models, seat)}` }])
  const sources = ['a', 'b'].map((id) => ({
    id,
    text: pick([long, long, String], id)(`Of-${id}.`),
  }))
  return { task: pick([long, String], 'task')('Do-it.'), sources, seats: Object.fromEntries(seats) }
}

async function flyBilled(dice: Dice, shape: Shape) {
  let now = 0
  vi.spyOn(Date, 'now').mockImplementation(() => now)
  const { total, charge } = cacheBill('anthropic', () => now)
  const launch = launchOf(shape, dice.pick([undefined, 1000], 'budget'), orderFor(dice, shape))
  const limits = { maxConcurrency: dice.pick([undefined, undefined, 1], 'slots') }
  const { flight, isStuck } = await flyIn(dice, launch, {
    failures: 0,
    provider: { cacheRules: () => rules, limits },
    onRequest(request) {
      const content = contentOf(request.messages()[0], 'text', markOf(request))
      const { model, format } = request
      const { begin } = charge({ model, output_config: { format }, messages: [{ content }] })
      setTimeout(() => {
        begin()
        request.onBegin?.()
      }, 0)
    },
    onLongWait: () => {
      now += LONG_WAIT_MS
    },
  })
  return { flight, isStuck, total, hasWaited: now > 0 }
}

test('unless a node fails, all that a flight writes to the cache is read', async () => {
  const sum = { paid: 0, plain: 0, cachedAndWaited: 0 }
  const faults: string[] = []
  for (let run = 0; run < RUNS; run++) {
    const dice = diceFor(`caching ${run}`)
    const shape = randomShape(dice, true)
    const flown = await flyBilled(dice, shape).catch((error) => {
      // Whether a used topology has a maker is left for the launch to say.
      if (!/Rounds need a maker/.test(JSON.stringify(error.errors))) throw error
    })
    if (!flown) continue
    const { flight, isStuck, total, hasWaited } = flown
    expect(isStuck).toBe(false)
    if (flight.nodes.some(({ status }) => status === 'failed')) continue
    sum.paid += total.paid
    sum.plain += total.plain
    sum.cachedAndWaited += Number(hasWaited && total.read > 0)
    if (total.paid <= total.plain && total.read >= total.written) continue
    const story = flight.nodes.map(
      ({ nodeId, model, status, attempts }) =>
        `${nodeId} ${model} ${status} ${JSON.stringify(attempts.map(({ cache }) => cache))}`,
    )
    faults.push([`Run ${run}: ${JSON.stringify([total, shape])}`, ...story].join('\n'))
  }
  expect(faults.sort((one, other) => one.length - other.length).slice(0, 3)).toEqual([])
  // Marking nothing would keep the promise too.
  expect(sum.paid / sum.plain).toBeLessThan(0.8)
  expect(sum.cachedAndWaited).toBeGreaterThan(20)
})
