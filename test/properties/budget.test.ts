import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fly } from '../../src/engine/fly.ts'
import { opening } from '../../src/flight-log/opening.ts'
import { reduce } from '../../src/flight-log/reduce.ts'
import { compile } from '../../src/topology/compile.ts'

const cost = (_model, { inputTokens, outputTokens }) => (inputTokens + 2 * outputTokens) / 1e6

function planOf(caps: number[], budgetUsd: number) {
  const nodes = [...caps, 500].map((maxOutputTokens, at) => ({
    nodeId: `n${at}`,
    role: 'worker',
    // Some limits are left for the budget to choose.
    maxOutputTokens: maxOutputTokens % 2 ? maxOutputTokens : undefined,
    fallbacks: ['lab/spare'],
  }))
  const edges = caps.map((cap, at) => ({
    fromNode: `n${at}`,
    toNode: `n${cap % 3 ? caps.length : at + 1}`,
    payloadKey: 'draft',
  }))
  const topology = { id: 't', kind: 'pipeline', nodes, edges }
  const draft = compile({
    stages: [{ topology, phase: null }],
    lead: topology,
    order: { task: 'Do it.', budgetUsd },
    seats: new Map(),
    topologies: new Map(),
    deployment: { defaultModel: 'lab/m', providers: ['lab'], isPriced: () => true },
  })
  return { ...draft, id: 'fl_1', createdAt: new Date(0).toISOString() }
}

const replies = fc.record({
  fate: fc.constantFrom('ok', 'ok', 'ok', 'empty', 'truncated', 'uncounted', 'crash'),
  share: fc.constantFrom(0.1, 0.5, 1, 1),
  turns: fc.nat(30),
})

test('what a provider bills never passes the budget, through fan-out, retries and crashes', async () => {
  const caps = fc.array(fc.integer({ min: 100, max: 4000 }), { minLength: 1, maxLength: 8 })
  const endings = new Set<string>()
  const property = fc.asyncProperty(
    caps,
    fc.nat(60),
    fc.infiniteStream(replies),
    async (...drawn) => {
      const [limits, thousandths, script] = drawn
      const plan = planOf(limits, (thousandths + 1) / 1000)
      let { flight } = opening(plan)
      let billed = 0
      /** One life of the process. It gives nothing if it crashes. */
      const live = () =>
        new Promise((end, fail) => {
          let isDead = false
          const never = new Promise(() => {})
          async function call({ messages, maxOutputTokens }) {
            if (isDead) return never
            const { fate, share, turns } = script.next().value
            const tokens = {
              inputTokens: Math.ceil(messages()[0].text.length * share),
              outputTokens: Math.floor(maxOutputTokens * share),
            }
            billed += cost('', tokens)
            for (let turn = 0; turn < turns; turn++) await null
            if (fate === 'crash' && !isDead) end(undefined)
            isDead ||= fate === 'crash'
            if (isDead) return never
            const isCounted = fate !== 'uncounted'
            const outcome = isCounted ? fate : 'ok'
            return { outcome, text: 'Done.', tokens: isCounted ? tokens : null, settled: true }
          }
          const host = {
            caps: { isKnown: true, isCapped: false },
            plan,
            flight: () => flight,
            node: (nodeId) => flight.nodes.find((node) => node.nodeId === nodeId),
            endOrder: () => 0,
            record: (entry) => {
              if (!isDead) flight = reduce(flight, { ...entry, at: plan.createdAt })
            },
            providers: new Map([['lab', { cost, call, limits: {}, outputLimit: () => 8000 }]]),
            acquire: async () => ({ outageMs: 0, taken() {}, release() {} }),
            refusals: new Map(),
            delay() {},
            redact: String,
            redactKeys: String,
          }
          fly(host, new AbortController().signal).then((result) => isDead || end(result), fail)
        })
      let result = await live()
      while (!result) result = await live()
      endings.add(result.error?.code ?? result.status)
      const charged = flight.usage.costUsd ?? 0
      expect(billed).toBeLessThanOrEqual(charged + 1e-9)
      expect(charged).toBeLessThanOrEqual(plan.budgetUsd + 1e-9)
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 300 })
  expect([...endings]).toEqual(expect.arrayContaining(['landed', 'budget_exceeded']))
})
