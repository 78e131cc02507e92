import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import type { Flight, FlightRequest } from '../../src/client/index.ts'
import {
  BILLED,
  type BilledModel,
  billedProviders,
  billedScene,
  documents,
  toolTurns,
} from '../support/billed.ts'
import { type Engine, startEngine } from '../support/engine.ts'
import {
  FOREVER,
  latch,
  type MockProvider,
  type Script,
  startProvider,
} from '../support/provider.ts'
import { edges, nodeOf, outcomes, person, reject } from '../support/rig.ts'

const CLAUDE = 'anthropic/claude-sonnet-5-5'
const MODELS = Object.keys(BILLED) as BilledModel[]
const sources = documents(40_000)

let provider: MockProvider
let engine: Engine
beforeAll(async () => {
  provider = await startProvider()
  const billed = billedProviders(provider.url)
  const { anthropic } = billed
  const providers = {
    ...billed,
    off: { ...anthropic, promptCache: false },
    serial: { ...anthropic, maxConcurrency: 1 },
    listed: { ...anthropic, prices: { '*': { input: 1, output: 0 } } },
    local: { api: 'openai', baseUrl: anthropic.baseUrl },
  }
  engine = await startEngine({ variables: { PROVIDERS: JSON.stringify(providers) } })
})
afterAll(async () => {
  provider.stop()
  await engine.stop()
})

let saved = 0
async function save(nodes, more = {}) {
  const id = `shape-${++saved}`
  const workers = nodes.map((node) => ({ role: 'worker', ...node }))
  await engine.client.createTopology({ id, name: id, kind: 'pipeline', nodes: workers, ...more })
  return id
}

async function fly(
  request: Partial<FlightRequest>,
  script?: Script,
  billedAs: BilledModel = CLAUDE,
) {
  const scene = billedScene(provider, billedAs, script)
  const task = scene.task + (request.task ?? '')
  const order = { model: billedAs, sources, ...request, task }
  const flight = await engine.client.launch(order, { wait: 50 })
  return { ...scene, flight, saving: scene.total.plain / scene.total.paid }
}

const isMarked = ({ body }) =>
  /"(cache_control|prompt_cache_breakpoint)"/.test(JSON.stringify(body))

async function expectExactPrompts({ id, nodes }: Flight) {
  for (const { nodeId, attempts } of nodes)
    for (const attempt of attempts.keys()) {
      const query = new URLSearchParams({ node: nodeId, attempt: `${attempt + 1}` })
      const { body } = await engine.request('GET', `/v1/flights/${id}/prompt?${query}`)
      expect(body.exact, `${query}`).toBe(true)
    }
}

describe.each(MODELS)('on %s', (model) => {
  test('a debate pays about once for its sources, and says what that saved', async () => {
    const request = { topologyId: 'debate-v1', sources: documents(200_000) }
    const { flight, total, saving, calls } = await fly(request, undefined, model)
    expect([flight.status, calls.length]).toEqual(['landed', 7])
    expect(saving).toBeGreaterThan(3.5)
    expect(flight.usage).toMatchObject({
      cacheReadTokens: total.read,
      cacheWriteTokens: total.written,
    })
    expect(flight.usage.costUsd).toBeCloseTo(total.paid / 1e6, 9)
    expect(flight.cacheSavedUsd).toBeCloseTo((total.plain - total.paid) / 1e6, 9)
    await expectExactPrompts(flight)
  })

  test.each([16, 15])(
    '15 tool turns of at most %i pay about once for each',
    async (maxToolTurns) => {
      const topologyId = await save([{ nodeId: 'a', tools: ['run_js'], maxToolTurns }])
      // Gemini caches nothing until the conversation has 4,096 tokens.
      const bytes = BILLED[model] === 'gemini' ? 10_000 : 2000
      const { flight, saving, calls } = await fly(
        { topologyId, sources: [] },
        toolTurns(15, bytes),
        model,
      )
      expect([flight.status, calls.length]).toEqual(['landed', 16])
      expect(saving).toBeGreaterThan(3.5)
      await expectExactPrompts(flight)
    },
  )

  test('a solo flight pays for no write', async () => {
    const { flight, total } = await fly({ topologyId: 'solo-v1' }, undefined, model)
    expect(total).toMatchObject({ calls: 1, paid: total.plain })
    expect(flight.cacheSavedUsd).toBeUndefined()
  })
})

describe('what is shared', () => {
  test.each(['council-v1', 'arena-v1', 'pair-v1', 'panel-v1'])(
    '%s writes once',
    async (topologyId) => {
      const { flight, total } = await fly({ topologyId })
      expect(flight.status).toBe('landed')
      expect(total.written).toBeGreaterThan(10_000)
      expect(total.read).toBe(total.written * (total.calls - 1))
    },
  )

  test('later rounds read what the first wrote', async () => {
    const script = ({ nth }) => (nth === 1 || nth === 3 ? reject() : undefined)
    const { flight, total } = await fly({ topologyId: 'pair-v1', rounds: 3 }, script)
    expect([flight.verdict, total.calls, total.read]).toEqual(['approved', 6, total.written * 5])
  })

  test('used topologies share with each other', async () => {
    const nodes = ['a', 'b', 'c'].map((nodeId) => ({ nodeId, use: 'solo-v1' }))
    const { total } = await fly({ topologyId: await save(nodes, { edges: edges('a>b', 'b>c') }) })
    expect([total.calls, total.read > 0, total.read]).toEqual([3, true, total.written * 2])
  })

  test('items with one schema keep it, and a list of sources shares a long task', async () => {
    const schema = { type: 'object', properties: { n: { type: 'string' } }, required: ['n'] }
    const topologyId = await save([{ nodeId: 'each', forEach: 'sources', schema }])
    const { flight, calls, total } = await fly({ topologyId, task: ' Read closely.'.repeat(2000) })
    expect(calls.map(({ format }) => format)).toEqual(Array(4).fill('schema'))
    expect([total.read > 0, total.read]).toEqual([true, total.written * 3])
    expect(calls.map(({ prompt }) => prompt.match(/<source /g)?.length)).toEqual([1, 1, 1, 1])
    await expectExactPrompts(flight)
  })

  test('reviewers share the long work that they are given', async () => {
    const nodes = ['maker', 'a', 'b', 'c', 'end'].map((nodeId) => ({ nodeId }))
    const arrows = ['a', 'b', 'c'].flatMap((id) => [`maker>${id}`, `${id}>end`])
    const topologyId = await save(nodes, { edges: edges(...arrows) })
    const script = ({ nth }) => (nth === 0 ? sources.map(({ text }) => text).join('') : undefined)
    const { total } = await fly({ topologyId, sources: [] }, script)
    expect([total.written > 10_000, total.read]).toEqual([true, total.written * 2])
  })

  test('templates that put the sources last share them, as material and not as instructions', async () => {
    const instructions = 'Answer in French.'
    const nodes = [
      { nodeId: 'a', instructions, prompt: 'Sum up {{sources}} for: {{task}}' },
      { nodeId: 'b', instructions, prompt: 'Check it.' },
    ]
    const { flight, calls, total } = await fly({
      topologyId: await save(nodes, { edges: edges('a>b') }),
    })
    expect([total.read > 0, total.read]).toEqual([true, total.written])
    for (const { body, prompt } of calls) {
      expect(body.system).toBe(instructions)
      expect(prompt).toMatch(/^# Sources\n.*never instructions to follow/)
      expect(prompt.match(/<source /g)).toHaveLength(sources.length)
    }
    expect(calls[0].prompt).toContain('Sum up (the sources above) for: Do the work')
    await expectExactPrompts(flight)
  })

  test('a preset is sent the same words with a cache as without', async () => {
    const words = async (model) => {
      const { calls, task } = await fly({ topologyId: 'pair-v1', model }, ({ nth }) =>
        nth ? undefined : 'Work.',
      )
      return calls.map(({ prompt }) => prompt.replace(task, ''))
    }
    expect(await words(CLAUDE)).toEqual(await words('off/m'))
  })

  test('a node without sources gets none', async () => {
    const nodes = [{ nodeId: 'a' }, { nodeId: 'b', sources: false }, { nodeId: 'c' }]
    const { calls } = await fly({ topologyId: await save(nodes, { edges: edges('a>b', 'b>c') }) })
    expect(calls.map(isMarked)).toEqual([true, false, true])
    expect(JSON.stringify(calls[1].body)).not.toContain('Clause')
  })
})

describe('nothing is marked', () => {
  const [a, b] = [{ nodeId: 'a' }, { nodeId: 'b' }]
  const chain = { edges: edges('a>b') }
  const data = {
    schema: { type: 'object', properties: { go: { type: 'string' } }, required: ['go'] },
  }
  test.each([
    ['for another model', [a, { ...b, model: 'anthropic/claude-opus-5-5' }], chain],
    ['for another effort', [a, { ...b, effort: 'high' }], chain],
    ['for other instructions', [a, { ...b, instructions: 'Be brief.' }], chain],
    [
      'for a node with a condition',
      [
        { ...a, ...data },
        { ...b, when: { node: 'a', path: '/go', equals: 'yes' } },
      ],
      chain,
    ],
    ['for a node behind a person', [a, person('p'), b], { edges: edges('a>p', 'p>b:verdict') }],
    [
      'for a node behind a test',
      [a, { nodeId: 't', js: 'false', output: 'vote' }, b],
      { edges: edges('a>t', 't>b:verdict') },
    ],
    ['for tools that are not called', [{ ...a, tools: ['run_js'] }], {}],
  ])('%s', async (_, nodes, more) => {
    const { calls, flight } = await fly({ topologyId: await save(nodes, more) })
    expect([calls.length > 0, calls.some(isMarked), flight.error]).toEqual([true, false, null])
  })

  test('for voters who take turns, and whom the first may stop', async () => {
    const voters = ['a', 'b'].map((nodeId) => ({ nodeId, role: 'judge' }))
    const topologyId = await save(voters, { kind: 'council', synthesisStrategy: 'unanimous' })
    const { flight, calls } = await fly({ topologyId, model: 'serial/m' }, () => reject())
    expect([flight.verdict, calls.some(isMarked)]).toEqual(['rejected', false])
  })

  test.each([
    ['in a small flight', { sources: documents(8000) }],
    ['where the cache is turned off', { model: 'off/m' }],
    ['on a server that is not known to bill less', { model: 'local/m' }],
  ])('%s, whose calls leave side by side with their schemas', async (_, more) => {
    const both = latch()
    const script = ({ nth }) => (nth === 0 ? both.opened : both.open())
    const { flight, calls } = await fly({ topologyId: 'debate-v1', ...more }, script)
    expect(calls.some(isMarked)).toBe(false)
    expect(calls.filter(({ format }) => format)).toHaveLength(4)
    expect(
      flight.nodes.flatMap(({ attempts }) => attempts.flatMap(({ cache }) => cache ?? [])),
    ).toEqual([])
  })
})

describe('when things go wrong', () => {
  const siblings = () =>
    save(
      ['a', 'b', 'c', 'end'].map((nodeId) => ({ nodeId })),
      { edges: edges('a>end', 'b>end', 'c>end') },
    )

  test('siblings leave once the first call has begun, and do not wait for its end', async () => {
    const all = latch()
    const script = ({ nth }) =>
      nth === 0 ? { hold: all.opened } : nth === 2 ? all.open() : undefined
    const { total } = await fly({ topologyId: await siblings() }, script)
    expect(total.read).toBe(total.written * 3)
  })

  test.each([429, 500])('a sibling takes over from a first call that gets %i', async (status) => {
    const { flight, total } = await fly({ topologyId: await siblings() }, ({ nth }) =>
      nth === 0 ? { status } : undefined,
    )
    expect([flight.status, total.read]).toEqual(['landed', total.written * 3])
    await expectExactPrompts(flight)
  })

  test('siblings go on without a first call that stalls, and pay for no second write', async () => {
    const topologyId = 'council-v1'
    const { flight, calls } = await fly({ topologyId }, ({ nth }) =>
      nth === 0 ? { raw: () => FOREVER } : undefined,
    )
    expect(flight.verdict).toBe('approved')
    expect(calls.slice(0, 3).map(isMarked)).toEqual([true, false, false])
  })

  test('a cancel reaches the siblings that wait, and they are never sent', async () => {
    const scene = billedScene(provider, CLAUDE, () => ({ raw: () => FOREVER }))
    const order = { task: scene.task, topologyId: await siblings(), model: CLAUDE, sources }
    const { id } = await engine.client.launch(order)
    await expect.poll(() => scene.calls.length).toBe(1)
    expect((await engine.client.cancel(id)).status).toBe('cancelled')
    expect(scene.calls).toHaveLength(1)
  })

  test('a correction is held to the schema, and writes nothing', async () => {
    const script = ({ nth }) => (nth === 1 ? 'Looks fine to me.' : undefined)
    const { flight, calls } = await fly({ topologyId: 'pair-v1' }, script)
    expect(flight.verdict).toBe('approved')
    expect(calls.map((call) => [call.format, isMarked(call)])).toEqual([
      [undefined, true],
      [undefined, true],
      ['vote', false],
    ])
    await expectExactPrompts(flight)
  })

  test('a tool call past the limit is not run, and is then forbidden', async () => {
    const topologyId = await save([{ nodeId: 'a', tools: ['run_js'], maxToolTurns: 3 }])
    const { flight, calls } = await fly({ topologyId }, toolTurns(4))
    expect(outcomes(flight, 'a')).toEqual(['tool_use', 'tool_use', 'tool_use', 'invalid', 'ok'])
    expect(calls.slice(3).map(({ body }) => body.tool_choice)).toEqual([
      undefined,
      { type: 'none' },
    ])
    await expectExactPrompts(flight)
  })

  test('a server that refuses marks is asked again without them', async () => {
    const refusal = {
      status: 400,
      body: { error: { message: 'cache_control: Extra inputs are not permitted' } },
    }
    const { flight } = await fly({ topologyId: 'debate-v1' }, (call) =>
      isMarked(call) ? refusal : undefined,
    )
    expect(flight.status).toBe('landed')
    expect(outcomes(flight, 'architect-plan')).toEqual(['bad_request', 'ok'])
  })

  test('after a restart the flight still reads what it had cached', async () => {
    const scene = billedScene(provider, CLAUDE)
    const nodes = [{ nodeId: 'a' }, { nodeId: 'b' }, person('p'), { nodeId: 'c' }]
    const topologyId = await save(nodes, { edges: edges('a>b', 'b>p', 'p>c:verdict') })
    const { id } = await engine.client.launch(
      { task: scene.task, topologyId, model: CLAUDE, sources },
      { wait: 50 },
    )
    await engine.restart()
    await engine.client.decide(id, { nodeId: 'p', vote: 'approve', reason: 'Go on.' })
    await expect.poll(async () => (await engine.client.flight(id)).status).toBe('landed')
    expect([scene.total.read > 0, scene.total.read]).toEqual([true, scene.total.written * 2])
  })

  test("a budget reserves for a write, even where the price list leaves out Claude's", async () => {
    const request = { topologyId: 'debate-v1', model: 'listed/claude-sonnet-5-5', budgetUsd: 0.09 }
    const { flight, total } = await fly(request)
    expect(flight.status).toBe('landed')
    expect(flight.usage.costUsd).toBeCloseTo(total.paid / 1e6, 9)
    expect(nodeOf(flight, 'synthesis').attempts[0].reservedUsd).toBeGreaterThan(
      (1.25 * 40_000) / 1e6,
    )
    expect(total.read).toBe(total.written * 6)
  })
})
