import { afterAll, afterEach, describe, expect, test } from 'vitest'
import { verifyReceipt } from '../../src/client/index.ts'
import { largeSources } from '../support/bodies.ts'
import { startCollector } from '../support/collector.ts'
import { evidenceOf } from '../support/evidence.ts'
import { branching, code, drafts, longList, PAIR } from '../support/group-flights.ts'
import { FOREVER } from '../support/provider.ts'
import { edges, LAB_KEY, node, person, useRig } from '../support/rig.ts'

const COLLECTOR_KEY = 'collector-key-0123456789'
const collector = await startCollector()
afterAll(() => collector.stop())
afterEach(() => {
  collector.behaviour.answer = () => undefined
})

const rig = useRig({
  variables: {
    OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.url}/otlp/`,
    OTEL_EXPORTER_OTLP_HEADERS: `Authorization=Bearer%20${COLLECTOR_KEY}, x-team=a=b`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=test',
  },
})

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736'
const PARENT_ID = '00f067aa0ba902b7'
const traceparent = `00-${TRACE_ID}-${PARENT_ID}-01`
const ERROR = 2

/** Each span's name, under those of its ancestors. */
function treeOf(spans) {
  const pathTo = ({ name, parentSpanId }) => {
    const parent = spans.find(({ spanId }) => spanId === parentSpanId)
    return parent ? `${pathTo(parent)} > ${name}` : name
  }
  return spans.map(pathTo)
}

const named = (spans, name: string) => spans.filter((span) => span.name === name)
const settled = (id: string) =>
  expect.poll(async () => (await rig.engine.inspect(id)).keys).not.toContain(`trace/${id}`)
const logged = (event: string, id: string) =>
  rig.engine.logs.filter((line) => line.includes(`"${event}"`) && line.includes(id))

/** Its model reads a source, calls a tool that exists and one that does not, and fails once. */
async function flyWithTools(more = {}) {
  const instructions = 'A private instruction.'
  const topologyId = await rig.save({ nodes: [node('a', { tools: ['run_js'], instructions })] })
  const toolCalls = [
    { id: 'c1', name: 'run_js', arguments: JSON.stringify({ code: '"private " + 6 * 7' }) },
    { id: 'c2', name: 'a_private_name', arguments: '{}' },
  ]
  const refusal = { status: 500, body: { error: { message: `A private fault of ${LAB_KEY}.` } } }
  const { task, calls } = rig.scene(({ nth }) => [{ toolCalls }, refusal, 'A private answer.'][nth])
  const flight = await rig.fly({
    task: `${task} A private task with ${LAB_KEY} and ${COLLECTOR_KEY}.`,
    topologyId,
    sources: [{ id: 'private.md', text: 'A private source.' }],
    metadata: { private: true },
    ...more,
  })
  return { flight, calls, spans: await collector.spansOf(flight) }
}

test('a flight has a span for itself, each node, call and tool, in the GenAI conventions', async () => {
  const { flight, spans } = await flyWithTools({ squad: 'web' })
  const root = `invoke_workflow ${flight.topologyId}`
  expect(treeOf(spans)).toEqual([
    root,
    `${root} > invoke_agent a`,
    ...['chat a', 'execute_tool run_js', 'execute_tool unknown', 'chat a', 'chat a'].map(
      (name) => `${root} > invoke_agent a > ${name}`,
    ),
  ])
  expect(spans[0]).toMatchObject({
    startTimeUnixNano: `${Date.parse(flight.createdAt)}000000`,
    endTimeUnixNano: `${Date.parse(flight.endedAt)}000000`,
    resource: { 'service.name': 'flight-engine', 'deployment.environment.name': 'test' },
    attributes: {
      'gen_ai.operation.name': 'invoke_workflow',
      'gen_ai.workflow.name': flight.topologyId,
      'flight.squad': 'web',
      'flight.launched_by': 'squad',
    },
  })
  const [first, failed] = named(spans, 'chat a')
  expect(first).toMatchObject({
    kind: 3,
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'lab',
      'gen_ai.request.model': 'a',
      'gen_ai.response.finish_reasons': ['tool_call'],
      'gen_ai.usage.input_tokens': 10,
      'gen_ai.usage.output_tokens': 5,
    },
  })
  expect(failed).toMatchObject({
    status: { code: ERROR },
    attributes: { 'error.type': 'provider_error' },
  })
  expect(spans.filter(({ status }) => status.code === ERROR)).toHaveLength(2)
  expect(
    spans.filter(
      ({ attributes }) =>
        'gen_ai.usage.input_tokens' in attributes && attributes['gen_ai.operation.name'] !== 'chat',
    ),
  ).toEqual([])
  for (const span of spans) expect(span.endTimeUnixNano >= span.startTimeUnixNano).toBe(true)

  const [{ path, headers, body }] = collector.exportsOf(flight.id)
  expect(path).toBe('/otlp/v1/traces')
  expect(headers).toMatchObject({ authorization: `Bearer ${COLLECTOR_KEY}`, 'x-team': 'a=b' })
  expect(`${body}`).not.toContain('private')
  expect(rig.engine.logs.join()).not.toContain(COLLECTOR_KEY)
})

test('groups nest, and scripts, people and skipped nodes have spans too', async () => {
  const { inner, topologyId } = await branching(rig)
  const spans = await collector.spansOf(await rig.fly({ task: drafts(rig, 1).task, topologyId }))
  const tree = treeOf(spans).map((path) => path.replace(`invoke_workflow ${topologyId} > `, ''))
  expect(tree).toContain('script sort')
  expect(
    tree.filter((path) => path === `invoke_workflow ${inner} > invoke_agent make > chat make`),
  ).toHaveLength(2)
  expect(named(spans, 'invoke_agent rare')[0].attributes['flight.node.status']).toBe('skipped')

  const gated = await rig.save({ nodes: [node('a'), person('lead')], edges: edges('a>lead') })
  const { id } = await rig.fly({ task: rig.scene().task, topologyId: gated })
  await rig.engine.restart()
  const flight = await rig.client.decide(id, { vote: 'reject', reason: 'No.' }, { wait: 50 })
  const [lead] = named(await collector.spansOf(flight), 'person lead')
  expect(lead.attributes['flight.node.vote']).toBe('reject')
})

test('a failed flight is an error, and a cancelled one is not', async () => {
  const failed = await rig.fly({ task: rig.scene(() => ({ status: 400 })).task })
  expect(
    (await collector.spansOf(failed)).map(({ attributes }) => attributes['error.type']),
  ).toEqual(Array(3).fill('bad_request'))
  const { task, calls } = rig.scene(() => ({ hold: FOREVER }))
  const { id } = await rig.client.launch({ task })
  await expect.poll(() => calls).toHaveLength(1)
  const spans = await collector.spansOf(await rig.client.cancel(id))
  expect(spans.map(({ status }) => status.code)).toEqual([0, 0, 0])
})

describe("the launch's traceparent", () => {
  const post = async (path: string, body: object, headers = {}) => {
    const json = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    }
    const { text } = await rig.engine.request('POST', path, {
      body,
      headers: { ...json, ...headers },
    })
    return /fl_\w+/.exec(text)[0]
  }
  const mcp = (task: string, _meta?: object) => ({
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'start_flight', arguments: { task }, _meta },
  })
  const chat = (content: string) => ({ model: 'solo-v1', messages: [{ role: 'user', content }] })
  const rootOf = async (id: string) =>
    (await collector.spansOf(await rig.client.flight(id, { wait: 50 })))[0]

  test.each([
    ['a launch', async (task) => (await rig.client.launch({ task }, { traceparent })).id],
    ['ultra', (task) => post('/v1/ultra', { task }, { traceparent })],
    ['the OpenAI door', (task) => post('/v1/chat/completions', chat(task), { traceparent })],
    ['an MCP header', (task) => post('/mcp', mcp(task), { traceparent })],
    ["MCP's _meta", (task) => post('/mcp', mcp(task, { traceparent }))],
  ])('is the parent, through %s', async (_door, launch) => {
    const root = await rootOf(await launch(rig.scene().task))
    expect(root).toMatchObject({ traceId: TRACE_ID, parentSpanId: PARENT_ID })
  })

  test("is covered by the receipt, and is not a fork's or a follow-up's", async () => {
    const { task } = rig.scene()
    const id = await post('/v1/flights', { task, ...PAIR }, { traceparent, tracestate: 'a=1' })
    expect(await rootOf(id)).toMatchObject({ traceState: 'a=1' })
    expect((await verifyReceipt(await evidenceOf(rig.client, id))).faults).toEqual([])
    const fork = await rig.client.fork(id, { from: 'checker' }, { wait: 50 })
    const spans = await collector.spansOf(fork)
    expect(named(spans, 'invoke_agent builder')[0].attributes['flight.node.reused_from']).toBe(id)
    for (const root of [spans[0], await rootOf((await rig.fly({ task, continues: id })).id)])
      expect([root.traceId === TRACE_ID, root.parentSpanId]).toEqual([false, undefined])
  })

  test.each(['nonsense', `00-${'0'.repeat(32)}-${PARENT_ID}-01`, `ff-${TRACE_ID}-${PARENT_ID}-01`])(
    'is ignored if it is %s',
    async (bad) => {
      const root = await rootOf(
        await post('/v1/flights', { task: rig.scene().task }, { traceparent: bad }),
      )
      expect([root.traceId, root.parentSpanId]).toEqual([
        expect.stringMatching(/^[\da-f]{32}$/),
        undefined,
      ])
    },
  )

  test('is followed if it is not sampled', async () => {
    const options = { traceparent: traceparent.replace(/01$/, '00'), wait: 50 }
    const { id } = await rig.client.launch({ task: rig.scene().task }, options)
    await settled(id)
    expect(collector.exportsOf(id)).toEqual([])
  })
})

describe('a collector', () => {
  test('that stalls holds up no flight, and after a crash gets the same spans', async () => {
    collector.behaviour.answer = () => FOREVER as never
    const flights = []
    for (let count = 0; count < 8; count++) flights.push(await rig.fly({ task: rig.scene().task }))
    expect(flights.map(({ status }) => status)).toEqual(Array(8).fill('landed'))
    await expect.poll(() => collector.exportsOf(flights[7].id)).toHaveLength(1)
    await rig.engine.restart({}, () => {
      collector.behaviour.answer = () => undefined
    })
    for (const flight of flights)
      expect(await collector.spansOf(flight)).toEqual(collector.exportsOf(flight.id)[0].spans)
  })

  test('that throttles a large flight gets each span once, in bounded batches', async () => {
    const list = code('list', 'Array.from({ length: 600 }, (_, at) => at)')
    const each = code('each', '1', { forEach: { node: 'list', path: '' } })
    const topologyId = await rig.save({ nodes: [list, each], edges: edges('list>each') })
    let requests = 0
    collector.behaviour.answer = () =>
      ++requests === 2 ? { status: 429, headers: { 'retry-after': '1' } } : undefined
    const flight = await rig.fly({ task: 'Count.', topologyId })
    const spans = await collector.spansOf(flight)
    expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(603)
    expect(collector.exportsOf(flight.id).map((got) => got.spans.length)).toEqual([512, 91, 91])
  })

  test.each([
    ['refuses the key', { status: 401 }, 'It answered 401.'],
    ['redirects', { status: 307, headers: { location: '/other' } }, 'redirects are not followed'],
    [
      'rejects some spans',
      { body: { partialSuccess: { rejectedSpans: '2' } } },
      'rejected 2 spans',
    ],
  ])('that %s is not asked again, and the log says why', async (_how, answer, why) => {
    collector.behaviour.answer = () => answer
    const { id } = await rig.fly({ task: rig.scene().task })
    await expect.poll(() => logged('trace.dropped', id).join()).toContain(why)
    await settled(id)
    expect(collector.exportsOf(id)).toHaveLength(1)
  })

  test('that is dead keeps only so many flights waiting for it', async () => {
    collector.behaviour.answer = () => ({ status: 503, headers: { 'retry-after': '3000' } })
    const before = logged('trace.dropped', '').length
    const flyMany = async () => {
      for (let count = 0; count < 51; count++)
        await rig.client.launch({ task: 'x' }, { wait: 50, idempotencyKey: crypto.randomUUID() })
    }
    await Promise.all(Array.from({ length: 10 }, flyMany))
    await expect.poll(() => logged('trace.dropped', '').length - before).toBe(10)
    // Forgets which traces wait, so that the next test's is given another try.
    await rig.engine.restart()
  })

  test('is sent nothing of a flight that was deleted meanwhile', async () => {
    collector.behaviour.answer = () => ({ status: 503 })
    const { id } = await rig.fly({ task: rig.scene().task })
    await expect.poll(() => logged('trace.failed', id)).toHaveLength(1)
    await rig.client.deleteFlight(id)
    collector.behaviour.answer = () => undefined
    await expect
      .poll(() => logged('trace.failed', id).length + collector.exportsOf(id).length)
      .toBe(2)
    await settled(id)
    expect(collector.exportsOf(id).filter(({ isTaken }) => isTaken)).toEqual([])
  })
})

describe('with text turned on', () => {
  test('spans have prompts, replies and tool results, and no secret', async () => {
    await rig.engine.restart({ OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' })
    const { flight, spans, calls } = await flyWithTools()
    const json = (span, name: string) => JSON.parse(span.attributes[`gen_ai.${name}`])
    const [, failed, last] = named(spans, 'chat a')
    const prompt = calls[0].prompt
      .replace(LAB_KEY, '[redacted]')
      .replace(COLLECTOR_KEY, '[redacted]')
    expect(json(last, 'system_instructions')).toEqual([
      { type: 'text', content: 'A private instruction.' },
    ])
    expect(json(last, 'input.messages')).toMatchObject([
      { role: 'user', parts: [{ type: 'text', content: prompt }] },
      { role: 'assistant', parts: [{ type: 'tool_call', id: 'c1', name: 'run_js' }, { id: 'c2' }] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id: 'c1' }, { id: 'c2' }] },
    ])
    for (const span of [spans[0], last]) {
      expect(json(span, 'output.messages')).toEqual([
        {
          role: 'assistant',
          parts: [{ type: 'text', content: 'A private answer.' }],
          finish_reason: 'stop',
        },
      ])
    }
    expect(named(spans, 'execute_tool run_js')[0].attributes['gen_ai.tool.call.result']).toContain(
      'private 42',
    )
    expect(failed.status.message).toContain('A private fault')
    for (const secret of [LAB_KEY, COLLECTOR_KEY])
      expect(`${collector.exportsOf(flight.id)[0].body}`).not.toContain(secret)
  })

  test('long texts are shortened, and requests stay small', async () => {
    const { task } = rig.scene()
    const large = await collector.spansOf(await rig.fly({ task, sources: largeSources() }))
    expect(large[2].attributes['gen_ai.input.messages']).toContain('characters left out')
    const flight = await rig.fly(await longList(rig, 40, [], { text: 'word '.repeat(9000) }))
    await collector.spansOf(flight)
    const sizes = collector.exportsOf(flight.id).map(({ body }) => body.length)
    expect(sizes.length).toBeGreaterThan(2)
    expect(Math.max(...sizes)).toBeLessThan(1024 * 1024)
  })
})

test('the default protocol is protobuf, and an endpoint for traces is used as it is', async () => {
  await rig.engine.restart({
    OTEL_EXPORTER_OTLP_PROTOCOL: '',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.url}/spans`,
    OTEL_TRACES_SAMPLER: 'always_on',
  })
  const options = { traceparent: traceparent.replace(/01$/, '00'), wait: 50 }
  const { id } = await rig.client.launch({ task: rig.scene().task }, options)
  await expect.poll(() => collector.exportsOf(id)).toHaveLength(1)
  const [{ path, headers, body }] = collector.exportsOf(id)
  expect([path, headers['content-type']]).toEqual(['/spans', 'application/x-protobuf'])
  expect(body.includes(Buffer.from(TRACE_ID, 'hex'))).toBe(true)
})

test('with traces off, a launch keeps no trace context and nothing is owed', async () => {
  await rig.engine.restart({ OTEL_SDK_DISABLED: 'true' })
  const flight = await rig.client.launch({ task: rig.scene().task }, { traceparent, wait: 50 })
  await settled(flight.id)
  expect([flight.traceContext, collector.exportsOf(flight.id)]).toEqual([undefined, []])
})
