import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { describe, expect, test } from 'vitest'
import { declarationFaults } from '../support/declarations.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { FOREVER, latch } from '../support/provider.ts'
import { node, person, reject, useRig } from '../support/rig.ts'
import { rightAnswer, solos, sums } from '../support/trials.ts'

const rig = useRig()

describe.concurrent.each(['legacy', 'auto'] as const)('a client in %s negotiation', (mode) => {
  async function connect(key = ADMIN_KEY) {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } })
    const requestInit = { headers: { authorization: `Bearer ${key}` } }
    const url = new URL('/mcp', rig.engine.url)
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit }))
    async function use(name: string, args?: Record<string, unknown>) {
      const { content, structuredContent, isError } = await client.callTool({
        name,
        arguments: args,
      })
      const value = JSON.parse(content[0]?.type === 'text' ? content[0].text : '')
      expect(structuredContent).toEqual(value)
      return { ...value, isError }
    }
    return { client, use }
  }

  test('is shown every tool with its fields', async () => {
    const { client } = await connect()
    expect(client.getProtocolEra()).toBe(mode === 'auto' ? 'modern' : 'legacy')
    const { tools } = await client.listTools()
    const required = tools.map(({ name, inputSchema }) => [name, inputSchema.required])
    expect(Object.fromEntries(required)).toEqual({
      list_topologies: undefined,
      get_topology: ['id'],
      save_topology: ['topology'],
      start_flight: ['task'],
      start_ultra: ['task'],
      list_flights: undefined,
      get_flight: ['id'],
      cancel_flight: ['id'],
      start_trial: ['arms'],
      get_trial: ['id'],
      list_trials: undefined,
      get_trial_results: ['id'],
      cancel_trial: ['id'],
      adopt_trial: ['id'],
    })
  })

  test('starts, reads and adopts a trial', async () => {
    const { use } = await connect()
    const request = { tasks: sums(rig.scene(rightAnswer), 6), arms: solos('a', 'b') }
    expect(await use('start_trial', { ...request, dryRun: true })).toMatchObject({ calls: 12 })
    const { id, status } = await use('start_trial', request)
    expect(status).toBe('finished')
    expect(await use('get_trial', { id })).toMatchObject(await rig.client.trial(id))
    expect((await use('list_trials', {})).items.map((trial) => trial.id)).toContain(id)
    expect(await use('get_trial_results', { id })).toMatchObject({
      items: { length: 5 },
      nextCursor: '4',
    })
    expect((await use('cancel_trial', { id })).code).toBe('trial_ended')
    expect((await use('adopt_trial', { id, squad: 'mcp' })).detail).toContain('recommends no arm')
  })

  test('is shown schemas that any provider takes, whose fields each have one type', async () => {
    const { tools } = await (await connect()).client.listTools()
    for (const { name, inputSchema } of tools) {
      expect(declarationFaults(name, inputSchema)).toEqual([])
    }
    const fields = tools.find(({ name }) => name === 'start_flight')?.inputSchema.properties
    expect(fields).toMatchObject({
      sources: { type: 'array', items: { required: ['id', 'text'] } },
      seats: { type: 'object' },
      wait: { type: 'number' },
      effort: { type: 'string', enum: expect.arrayContaining(['high']) },
      maxOutputTokens: {
        type: 'integer',
        description: expect.stringMatching(/thinking.*minimum: 1/),
      },
    })
  })

  test.each([
    { wait: null, dryRun: null, idempotencyKey: null, seats: null },
    { wait: '30', dryRun: 'false', budgetUsd: '1', seats: '{"worker": "lab/m"}' },
    { wait: '', dryRun: 'False', topologyId: '', model: '', idempotencyKey: '', seats: 'null' },
  ])('may write its arguments as %j', async (args) => {
    const { use } = await connect()
    const { task, calls } = rig.scene()
    const sources = JSON.stringify([{ id: 'notes', text: '["stays text"]' }])
    const more = { effort: 'low', maxOutputTokens: '2000' }
    const { id, status } = await use('start_flight', { task, sources, ...more, ...args })
    expect(status).toBe('landed')
    expect(calls[0]?.prompt).toContain('["stays text"]')
    const flight = await rig.client.flight(id)
    expect((await rig.client.plan(id)).nodes).toMatchObject([
      { effort: 'low', maxOutputTokens: 2000 },
    ])
    const { task: words } = await rig.client.flight(id)
    expect((await use('list_flights', { q: words, limit: '1' })).items).toMatchObject([{ id }])
    const read = await use('get_flight', { id, wait: '1', until: null, nodeOutputs: 'true' })
    expect(read.nodes[0].output).toBe(flight.output)
  })

  test.each([{ budgetUsd: 'a dollar' }, { dryRun: 'yes' }, { sources: '[{"id": "a"' }])(
    'is refused %j, which has no one meaning',
    async (args) => {
      const { task, calls } = rig.scene()
      const { errors } = await (await connect()).use('start_flight', { task, ...args })
      expect(errors).toMatchObject([{ path: Object.keys(args)[0] }])
      expect(calls).toEqual([])
    },
  )

  test('is told how a long wait is going', async () => {
    const { client } = await connect()
    const { open, opened } = latch()
    const { task } = rig.scene(() => ({ text: 'Late', hold: opened }))
    const result = await client.callTool(
      { name: 'start_flight', arguments: { task, wait: 600 } },
      { onprogress: ({ message }) => message === 'worker: Working on lab/m.' && open() },
    )
    expect(result.structuredContent).toMatchObject({ output: 'Late' })
  })

  test('reads that work was rejected before it reads the work', async () => {
    const { task } = rig.scene(({ format }) => (format ? reject() : 'Shoddy work'))
    const flight = await (await connect()).use('start_flight', { task, topologyId: 'pair-v1' })
    expect(JSON.stringify(flight)).toMatch(/"verdict":"rejected".*Do not use it.*Shoddy work/)
  })

  test('finds a preset and flies it', async () => {
    const { use } = await connect()
    const { task, calls } = rig.scene()
    const preset = expect.objectContaining({ id: 'pair-v1', calls: 2 })
    expect((await use('list_topologies')).items).toContainEqual(preset)
    const flight = await use('start_flight', { task, topologyId: 'pair-v1' })
    expect(flight).toMatchObject({ isError: false, status: 'landed', verdict: 'approved' })
    expect(flight.output).toContain(calls[0]?.mark)
    expect((await rig.client.receipt(flight.id)).jws).toBeTruthy()
  })

  test('makes an ultra plan from sources', async () => {
    const { use } = await connect()
    const { task, calls } = rig.scene()
    const sources = [{ id: 'notes', text: 'The queue drains once a night.' }]
    const flight = await use('start_ultra', { task, sources, topology: 'crossreview' })
    expect(flight).toMatchObject({
      status: 'landed',
      findings: { evidence: [{ source: 'notes' }] },
    })
    expect(calls).toHaveLength(6)
  })

  test('comes back for a flight that outlasts its wait, and pays once under a key', async () => {
    const { use } = await connect()
    const { open, opened } = latch()
    const { task, calls } = rig.scene(() => ({ text: 'Late', hold: opened }))
    const { id, ...started } = await use('start_flight', { task, wait: 0, idempotencyKey: task })
    expect(started).toMatchObject({
      status: 'running',
      next: expect.stringContaining('get_flight'),
    })
    const result = use('get_flight', { id, nodeOutputs: true })
    open()
    expect(await result).toMatchObject({ output: 'Late', nodes: [{ output: 'Late' }] })
    expect(await use('start_flight', { task, idempotencyKey: task })).toMatchObject({ id })
    expect(calls).toHaveLength(1)
  })

  test('is told how to wait for a person, and is then given the verdict', async () => {
    const { use } = await connect()
    const topologyId = await rig.save({ kind: 'council', nodes: [node('voter'), person('gate')] })
    const { id, status, next } = await use('start_flight', { task: rig.scene().task, topologyId })
    expect(status).toBe('waiting')
    expect(next).toContain('until: "ended"')
    const result = use('get_flight', { id, until: 'ended' })
    await rig.client.decide(id, { vote: 'approve', reason: 'Fine.' })
    expect(await result).toMatchObject({ status: 'landed', verdict: 'approved' })
    expect(await result).not.toHaveProperty('next')
  })

  test('cancels a flight, and prices one without spending', async () => {
    const { use } = await connect()
    const { task, calls } = rig.scene(() => ({ hold: FOREVER }))
    const priced = await use('start_ultra', { task, dryRun: true })
    expect(priced).toMatchObject({ calls: 7, costCeilingUsd: expect.any(Number) })
    expect(priced.nodes[0]).toHaveProperty('model', 'lab/m')
    expect(priced.nodes[0]).not.toHaveProperty('template')
    expect(calls).toEqual([])
    const { id } = await use('start_flight', { task, wait: 0 })
    expect(await use('cancel_flight', { id })).toMatchObject({ status: 'cancelled' })
  })

  test('saves a topology, and replaces only the version that it read', async () => {
    const { use } = await connect()
    const id = `saved-${mode}`
    const yaml = `id: ${id}\nname: One\nkind: solo\nnodes: [{nodeId: only, role: worker}]`
    expect(await use('save_topology', { topology: yaml })).toMatchObject({ id, version: 1 })
    expect((await use('save_topology', { topology: yaml })).code).toBe('already_exists')
    const { isError: _, ...read } = await use('get_topology', { id })
    const change = { topology: { ...read, name: 'Two' }, replacesVersion: 1 }
    expect(await use('save_topology', change)).toMatchObject({ name: 'Two', version: 2 })
    expect((await use('save_topology', change)).code).toBe('version_mismatch')
  })

  test('is refused bad input as REST would refuse it', async () => {
    const { use } = await connect()
    const body = { task: ' ', topologyID: 'pair-v1' }
    const rest = await rig.engine.request('POST', '/v1/flights', { body })
    expect(await use('start_flight', body)).toEqual({ ...rest.body, isError: true })
    const topology = 'id: bad\nname: Bad\nkind: solo\nnodes:\n  - {nodeId: a, role: wroker}'
    const { errors } = await use('save_topology', { topology })
    expect(errors).toMatchObject([{ path: 'nodes[0].role', line: 5 }])
  })

  test("is held to its key's scope", async () => {
    const { use: asReader } = await connect((await rig.engine.key('read')).key)
    const { use: asFlyer } = await connect((await rig.engine.key('fly')).key)
    const forbidden = { isError: true, code: 'forbidden' }
    expect((await asReader('list_topologies')).isError).toBe(false)
    for (const name of ['start_flight', 'start_ultra', 'cancel_flight', 'save_topology']) {
      expect(await asReader(name, {})).toMatchObject(forbidden)
    }
    expect(await asFlyer('save_topology', {})).toMatchObject(forbidden)
    await expect(connect((await rig.engine.key('runner')).key)).rejects.toThrow(/403|forbidden/i)
    await expect(connect('wrong')).rejects.toThrow(/401|unauthorized/i)
  })

  test("cannot reach another tenant's things", async () => {
    const { use } = await connect((await rig.engine.key('admin', 'owner', 'other')).key)
    const topologyId = await rig.save({ kind: 'solo', nodes: [node('only')] })
    const { id } = await rig.fly({ task: rig.scene().task, topologyId })
    expect((await use('get_flight', { id })).code).toBe('not_found')
    expect((await use('cancel_flight', { id })).code).toBe('not_found')
    expect((await use('get_topology', { id: topologyId })).code).toBe('not_found')
    expect((await use('start_flight', { task: 'Go', topologyId })).code).toBe('unknown_topology')
  })
})

test.each([
  ['no body', undefined, 400],
  ['a body that is not JSON', '{', 400],
  ['a body that is not JSON-RPC', '{"hello": 1}', 400],
])('a request with %s is refused', async (_, body, status) => {
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  expect((await rig.engine.request('POST', '/mcp', { body, headers })).status).toBe(status)
})

test('there is no session to listen to', async () => {
  expect((await rig.engine.request('GET', '/mcp')).status).toBe(405)
})
