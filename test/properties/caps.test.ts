import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isWithinCaps, shareCaps } from '../../src/engine/caps.ts'
import { matchesPattern } from '../../src/util/wildcard.ts'

const KEYS = ['a', 'b', 'c']
const limit = fc.option(fc.integer({ min: 0, max: 2000 }).map((cents) => cents / 1000))
const call = fc.record({
  keyId: fc.constantFrom(...KEYS),
  inputUsd: fc.integer({ min: 0, max: 5000 }).map((units) => units / 1e5),
  outputTokens: fc.integer({ min: 1, max: 64_000 }),
  mayShrink: fc.boolean(),
  /** The part of its reservation that it is charged. */
  used: fc.constantFrom(0, 0.01, 0.5, 1),
})

test('however calls come and settle, no cap is passed and every call gets a ruling', () => {
  fc.assert(
    fc.property(
      fc.tuple(limit, limit, limit, limit),
      fc.array(call, { maxLength: 60, size: 'max' }),
      fc.infiniteStream(fc.nat()),
      (limits, calls, choices) => {
        const [tenant, ...own] = limits.map((monthlyBudgetUsd) => ({
          ...{ month: '2027-01', monthlyBudgetUsd, spentUsd: 0, reservedUsd: 0 },
        }))
        const balances = { tenant, keys: new Map(KEYS.map((keyId, at) => [keyId, own[at]])) }
        let waiting = calls.map(({ keyId, used, ...ask }, id) => ({
          ...{ flightId: `${id}`, keyId, used, spentUsd: 0, openCalls: 0 },
          asks: [{ ...ask, id, askedAt: id, wholeUsd: ask.inputUsd + ask.outputTokens * 2e-6 }],
        }))
        const open = []
        const recount = () => {
          const heldBy = (calls) => calls.reduce((sum, { usd }) => sum + usd, 0)
          tenant.reservedUsd = heldBy(open)
          for (const [id, cap] of balances.keys)
            cap.reservedUsd = heldBy(open.filter(({ keyId }) => keyId === id))
        }
        while (waiting.length + open.length > 0) {
          const rulings = shareCaps(balances, waiting, open)
          waiting = waiting.filter(({ flightId, keyId, used, asks: [ask] }) => {
            const [ruling] = rulings.get(flightId)
            if (ruling && 'usd' in ruling) {
              expect(ruling.usd).toBeCloseTo(ask.inputUsd + ruling.outputTokens * 2e-6, 10)
              expect(ruling.outputTokens).toBeGreaterThanOrEqual(
                Math.min(ask.outputTokens, ask.mayShrink ? 1024 : Infinity),
              )
              open.push({ keyId, used, usd: ruling.usd, calls: 1 })
            }
            return !ruling
          })
          recount()
          for (const keyId of KEYS) expect(isWithinCaps(balances, keyId)).toBe(true)
          if (open.length === 0) return void expect(waiting, 'calls wait for nothing').toEqual([])
          const [{ keyId, usd, used }] = open.splice(choices.next().value % open.length, 1)
          for (const cap of [tenant, balances.keys.get(keyId)]) cap.spentUsd += usd * used
          recount()
        }
      },
    ),
    { seed: 1, numRuns: 300 },
  )
})

test('a pattern matches what its regular expression would', () => {
  const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 })
  fc.assert(
    fc.property(text('a', '/', '.', '*'), text('a', '/', '.'), (pattern, name) => {
      const source = pattern.replaceAll('.', '\\.').replaceAll('*', '.*')
      expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${source}$`).test(name))
    }),
    { seed: 1, numRuns: 5000 },
  )
})
