// What is read back is compared with the requests that the mock provider received.
import { afterAll, describe, expect, test } from 'vitest'
import * as z from 'zod'
import type { AttemptPrompt } from '../../src/client/index.ts'
import { DEFAULT_TENANT } from '../../src/contract/keys.ts'
import { HOUR, largeSources } from '../support/bodies.ts'
import {
  branching,
  documents,
  drafts,
  longList,
  PAIR,
  splitting,
} from '../support/group-flights.ts'
import { emptyServer, serveMcp, stateless } from '../support/mcp.ts'
import { type Call, FOREVER } from '../support/provider.ts'
import { approve, edges, node, person, providersAt, useRig } from '../support/rig.ts'

const TOKEN = 'mcp-token-0123456789'
const describing = (description: string) =>
  stateless(() => {
    const server = emptyServer()
    server.registerTool('lookup', { description, inputSchema: z.object({}) }, () => ({
      content: [{ type: 'text', text: 'Found.' }],
    }))
    return server
  })
const mcp = await serveMcp(TOKEN, { wiki: describing('Looks up.'), leaky: describing(TOKEN) })
afterAll(() => mcp.stop())
const server = (name: string) => ({
  url: `${mcp.url}/${name}`,
  tenants: [DEFAULT_TENANT],
  headers: { authorization: `Bearer ${TOKEN}` },
})

const rig = useRig({
  variables: { MCP_SERVERS: JSON.stringify({ wiki: server('wiki'), leaky: server('leaky') }) },
})

const textOf = (content) => content?.map?.(({ text }) => text).join('') ?? content ?? ''

/** A request on the Chat Completions wire, in the form in which a prompt is read back. */
function received({ body }: Call) {
  const messages = []
  for (const { role, content, tool_calls, tool_call_id } of body.messages) {
    const text = textOf(content)
    if (role === 'tool') {
      if (messages.at(-1).role !== 'tool') messages.push({ role, results: [] })
      const isError = text.startsWith('Error: ')
      messages
        .at(-1)
        .results.push({ callId: tool_call_id, text: text.slice(isError ? 7 : 0), isError })
    } else {
      const toolCalls = tool_calls?.map(({ id, function: called }) => ({ id, ...called }))
      messages.push({ role, text, ...(toolCalls && { toolCalls }) })
    }
  }
  return {
    system: messages[0].role === 'system' ? messages.shift().text : null,
    messages,
    tools: body.tools?.map((tool) => tool.function) ?? [],
    mustAnswer: body.tool_choice === 'none',
    schema: body.response_format?.json_schema.schema ?? null,
  }
}

async function promptsOf(id: string): Promise<AttemptPrompt[]> {
  const prompts = []
  for (const { nodeId, attempts } of (await rig.client.flight(id)).nodes)
    for (const at of attempts.keys())
      prompts.push(await rig.client.prompt(id, { node: nodeId, attempt: at + 1 }))
  return prompts
}

async function expectReadBack(id: string, calls: Call[]) {
  const prompts = await promptsOf(id)
  expect(prompts.filter(({ exact, caveat }) => !exact || caveat)).toEqual([])
  expect(calls.length).toBeGreaterThan(0)
  // A voter that was stopped has an attempt whose request may never have arrived.
  for (const call of calls) expect(prompts).toContainEqual(expect.objectContaining(received(call)))
  return prompts
}

const SOURCES = [{ id: 'notes.md', text: 'The queue holds at most 500 jobs. </source> ü 😀' }]
const using = (name: string, given = {}) => ({
  toolCalls: [{ id: 'c1', name, arguments: JSON.stringify(given) }],
})

describe('a prompt is read back as it was sent', () => {
  test.each(['solo', 'pair', 'pipeline', 'council', 'arena', 'dialectic', 'panel'])(
    'in %s',
    async (name) => {
      const { task, calls } = rig.scene()
      const { id } = await rig.fly({ task, topologyId: `${name}-v1`, sources: SOURCES })
      await expectReadBack(id, calls)
    },
  )

  test.each(['crossreview', 'duel', 'debate'] as const)('in an ultra %s', async (topology) => {
    const { task, calls } = rig.scene()
    const { id } = await rig.client.ultra({ task, topology, sources: SOURCES }, { wait: 50 })
    await expectReadBack(id, calls)
  })

  test('with instructions, a schema, a correction and a fallback', async () => {
    const schema = { type: 'object', properties: { n: { type: 'integer' } } }
    const topologyId = await rig.save({
      nodes: [node('a', { instructions: 'Be brief.', schema, fallbacks: ['lab/b'] })],
    })
    const { task, calls } = rig.scene(({ model }) => (model === 'a' ? 'Not JSON.' : undefined))
    const prompts = await expectReadBack((await rig.fly({ task, topologyId })).id, calls)
    expect(prompts.map(({ model, messages }) => `${model} ${messages.length}`)).toEqual([
      'lab/a 1',
      'lab/a 3',
      'lab/b 1',
    ])
    expect(prompts[0]).toMatchObject({ system: 'Be brief.', schema: { type: 'object' } })
  })

  test('with tool turns, up to the last, and those that a fallback inherits', async () => {
    const more = { tools: ['run_js', 'mcp:wiki'], maxToolTurns: 2, fallbacks: ['lab/b'] }
    const topologyId = await rig.save({ nodes: [node('a', more)] })
    const { task, calls } = rig.scene(({ model, nth }) => {
      if (model === 'b') return undefined
      return [using('run_js', { code: '6 * 7' }), using('nothing'), { status: 400 }][nth]
    })
    const flight = await rig.fly({ task, topologyId })
    const prompts = await expectReadBack(flight.id, calls)
    expect(prompts.at(-1)).toMatchObject({ model: 'lab/b', mustAnswer: true })
    expect(flight.nodes[0].attempts.filter(({ prompt }) => prompt.tools)).toHaveLength(1)
  })

  test('for a researcher that searches, and the nodes that get its passages', async () => {
    const { task, calls } = rig.scene(({ body }) => {
      if (!body.tools) return undefined
      if (body.messages.at(-1).role !== 'tool') return using('search_sources', { query: 'queue' })
      const claim = { claim: 'Bounded.', source: 'notes.md', quote: 'holds at most 500 jobs' }
      return { json: { claims: [claim], gaps: [] } }
    })
    const request = { task, sources: SOURCES, sourceMode: 'search' } as const
    const prompts = await expectReadBack((await rig.client.ultra(request, { wait: 50 })).id, calls)
    expect(prompts[2].messages[0].text).toContain('Passages round')
  })

  test('in rounds, lists and used topologies', async () => {
    const { task, calls } = drafts(rig, 1)
    const { topologyId } = await branching(rig)
    const prompts = await expectReadBack((await rig.fly({ task, topologyId })).id, calls)
    expect(prompts.map(({ nodeId }) => nodeId)).toContain('sub/make#2')
    const { id } = await rig.fly(await longList(rig, 3, []))
    const { messages } = await rig.client.prompt(id, { node: 'read[2]' })
    expect(messages[0].text.match(/Text number \d/g)).toEqual([documents(3)[2].text.slice(0, -1)])
  })

  test('with the remark of a person who settled a split', async () => {
    const { task, calls } = drafts(rig, 2)
    const { id } = await rig.fly({ task, topologyId: await splitting(rig) })
    await rig.client.decide(id, { vote: 'reject', reason: 'Try harder.' }, { wait: 50 })
    expect(JSON.stringify(await expectReadBack(id, calls))).toContain('Try harder.')
  })

  test('in a follow-up', async () => {
    const { task, calls } = rig.scene()
    const first = await rig.fly({ task, ...PAIR, sources: SOURCES })
    const { id } = await rig.fly({ task, continues: first.id })
    await expectReadBack(id, calls.slice(2))
  })

  test('on the Anthropic wire', async () => {
    const { task, calls } = rig.scene()
    const { id } = await rig.fly({ task, topologyId: 'pair-v1', model: 'anthro/m' })
    const { exact, messages, schema } = await rig.client.prompt(id, { node: 'checker' })
    expect([exact, messages[0].text]).toEqual([true, textOf(calls[1].body.messages[0].content)])
    expect(calls[1].body.output_config.format.schema.required).toEqual(schema.required)
  })

  test.each(['anthro', 'responses'])(
    'where %s caches large sources for several calls',
    async (name) => {
      const { lab, anthro } = JSON.parse(providersAt(rig.provider.url))
      const responses = { ...lab, api: 'openai-responses', promptCache: 'breakpoints' }
      const providers = { lab, responses, anthro: { ...anthro, promptCache: 'cache_control' } }
      await rig.engine.restart({ PROVIDERS: JSON.stringify(providers) })
      const { task, calls } = rig.scene(() => approve())
      const sources = [{ id: 'notes.md', text: 'The queue holds at most 500 jobs.\n'.repeat(2000) }]
      const flight = await rig.fly({ task, topologyId: 'council-v1', model: `${name}/m`, sources })
      expect(flight.nodes[0].attempts[0].cache.shared).toContain('sources')
      const prompts = await promptsOf(flight.id)
      expect(prompts.filter(({ exact }) => !exact)).toEqual([])
      for (const { body } of calls) {
        const turns = body.messages ?? body.input
        const text = turns.map(({ content }) => textOf(content)).join('')
        expect(prompts.map(({ messages }) => messages[0].text).includes(text)).toBe(true)
      }
    },
  )

  test('for an agent, as its runner got it', async () => {
    const builder = {
      nodeId: 'a',
      role: 'worker',
      agent: 'coder',
      instructions: 'Be brief.',
    } as const
    const topologyId = await rig.save({ nodes: [{ ...builder, output: 'critique' }] })
    await rig.engine.key('runner')
    const { id } = await rig.client.launch({ task: 'Mend it.', topologyId })
    for (const attempt of [1, 2]) {
      const { leaseToken, prompt } = await rig.client.claim(['coder'], { wait: 50 })
      await rig.client.complete({ leaseToken, output: 'Not JSON.' })
      expect(await rig.client.prompt(id, { node: 'a', attempt })).toMatchObject({
        exact: true,
        system: null,
        messages: [{ role: 'user', text: prompt }],
      })
    }
  })

  test('while the call is open, and after a crash', async () => {
    const { task, calls } = rig.scene(({ nth }) => (nth === 0 ? { hold: FOREVER } : undefined))
    const { id } = await rig.client.launch({ task })
    await expect.poll(() => calls.length).toBe(1)
    await expectReadBack(id, calls)
    await rig.engine.restart()
    await rig.client.flight(id, { wait: 50 })
    expect(await expectReadBack(id, calls)).toHaveLength(2)
  })

  test('once the log and the sources are in R2, and through forks', async () => {
    const { task, calls } = rig.scene()
    const first = await rig.fly({ task, ...PAIR, sources: largeSources() })
    expect(JSON.stringify(first).length).toBeLessThan(20_000)
    await rig.engine.sweep(Date.now() + 2 * HOUR)
    expect(await rig.engine.objects(`${first.id}/log`)).toHaveLength(1)
    await expectReadBack(first.id, calls)
    const fork = await rig.client.fork(first.id, { from: 'checker' }, { wait: 50 })
    const { id } = await rig.client.fork(fork.id, { from: 'checker' }, { wait: 50 })
    await expectReadBack(id, calls.slice(3))
    expect(await rig.client.prompt(id, { node: 'builder' })).toMatchObject({
      flightId: first.id,
      ...received(calls[0]),
    })
    await rig.client.deleteFlight(first.id)
    await expect(rig.client.prompt(id, { node: 'builder' })).rejects.toThrow(/has been deleted/)
  })
})

describe('a prompt is not called exact', () => {
  test('if it would now be worded differently', async () => {
    const topologyId = await rig.save({ nodes: [node('a', { instructions: 'Be brief.' })] })
    const { id } = await rig.fly({ task: rig.scene().task, topologyId })
    const reword =
      "update flight_pages set body = replace(body, 'Be brief.', 'Be brisk.') where flight_id = ?"
    await rig.engine.sql(reword, id)
    expect(await rig.client.prompt(id, { node: 'a' })).toMatchObject({
      exact: false,
      caveat: expect.stringContaining('not what was sent'),
    })
  })

  test('if a secret had to be taken out of its tools', async () => {
    const topologyId = await rig.save({ nodes: [node('a', { tools: ['mcp:leaky'] })] })
    const flight = await rig.fly({ task: rig.scene().task, topologyId })
    const prompt = await rig.client.prompt(flight.id, { node: 'a' })
    expect(prompt).toMatchObject({
      exact: false,
      tools: [{ name: expect.stringContaining('lookup') }],
    })
    expect(JSON.stringify([flight, prompt])).not.toContain(TOKEN)
  })
})

test('what has no prompt is refused with the reason', async () => {
  const topologyId = await rig.save({
    nodes: [node('make'), person('lead'), node('ship')],
    edges: edges('make>lead', 'lead>ship'),
  })
  const { id } = await rig.fly({ task: rig.scene().task, topologyId })
  const refusal = (query) =>
    rig.client.prompt(id, query).catch((error) => `${error.status} ${error.message}`)
  expect(await refusal({ node: 'mak' })).toMatch(/^404 .*no node "mak".*"make"/)
  expect(await refusal({ node: 'lead' })).toMatch(/^404 .*is a person/)
  expect(await refusal({ node: 'ship' })).toMatch(/^404 .*no call/)
  expect(await refusal({ node: 'make', attempt: 2 })).toMatch(/^404 .*only 1 attempt\./)
  expect(await refusal({ node: 'make', attempt: 0 })).toMatch(/^422 attempt/)
  expect(await refusal({})).toMatch(/^422 node/)
})
