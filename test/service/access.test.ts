import { Validator } from '@cfworker/json-schema'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import type { FlightClient, Scope } from '../../src/client/index.ts'
import { listen } from '../support/listen.ts'
import { node, person, useRig } from '../support/rig.ts'

const rig = useRig({ variables: { ALLOWED_HOSTS: '127.0.0.1' } })
const receiver = await listen((_request, response) => response.end())
afterAll(() => receiver.stop())

const SCOPES: Scope[] = ['read', 'fly', 'decide', 'runner', 'admin']
const ANYONE = 'anyone'
const READ: Scope[] = ['read', 'fly', 'decide', 'admin']
const FLY: Scope[] = ['fly', 'admin']
const DECIDE: Scope[] = ['decide', 'admin']
const RUN: Scope[] = ['runner', 'admin']
const ADMIN: Scope[] = ['admin']

/** In every name and text of the owner's, so that a leak shows in any answer. */
const MARK = 'ours-alone'

let owner: FlightClient
let count = 0
const fresh = () => `${MARK}-${++count}`
const TASK = { task: MARK }
const shape = (id: string) => ({ id, name: id, kind: 'solo', nodes: [node('a')] })

// Each of these makes a new thing of the owner's, and gives the request that reaches for it.
const ended = async () => ({ id: (await owner.launch(TASK, { wait: 50 })).id })
const waiting = async () => ({
  id: (await owner.launch({ ...TASK, topologyId: 'gate' }, { wait: 50 })).id,
})
const TRIAL = { tasks: [{ task: MARK, expected: MARK }], arms: [{ name: MARK }, { name: 'b' }] }
const trial = async () => ({ id: (await owner.startTrial(TRIAL, { wait: 50 })).id })
const cancelledTrial = async () => {
  const arms = [{ name: MARK }, { name: 'unclaimed', seats: { worker: { agent: fresh() } } }]
  return { id: (await owner.cancelTrial((await owner.startTrial({ ...TRIAL, arms })).id)).id }
}
const topology = async () => ({ id: (await owner.createTopology(shape(fresh()))).id })
const template = async () => ({ id: (await owner.putTemplate(fresh(), MARK)).key })
const seat = async () => ({ id: (await owner.putSeat(fresh(), { model: 'lab/m' })).name })
const key = async () => ({ id: (await owner.createKey({ scope: 'read', name: MARK })).id })
const hook = () => ({ url: `${receiver.url}/${MARK}`, events: ['flight.waiting'] })
const webhook = async () => {
  // A tenant may have only a few.
  for (const { id } of (await owner.webhooks()).items) await owner.deleteWebhook(id)
  return { id: (await owner.createWebhook(hook())).id }
}
const sending =
  (body, reach = async () => ({})) =>
  async () => ({ ...(await reach()), body })

async function work() {
  const agent = fresh()
  await owner.launch({ ...TASK, seats: { worker: { agent } } })
  return [agent]
}

/** A lease belongs to the key that claimed it. Keys that cannot claim get somebody else's. */
const leased = (more) => async (caller) => {
  const agents = await work()
  const holder = RUN.includes(caller.name) ? caller.client : owner
  return { body: { leaseToken: (await holder.claim(agents, { wait: 50 })).leaseToken, ...more } }
}

/** The owner's flight, once its first node has made a patch. With `more`, a second waits below it. */
async function patched(...more) {
  const agent = fresh()
  const nodes = ['a', ...more].map((nodeId) => ({ nodeId, role: 'worker', agent }))
  const edges = more.map((toNode) => ({ fromNode: 'a', toNode, payloadKey: 'draft' }))
  await owner.createTopology({ ...shape(agent), kind: 'pipeline', nodes, edges })
  const { id } = await owner.launch({ ...TASK, topologyId: agent })
  const { leaseToken } = await owner.claim([agent], { wait: 50 })
  const patch = { ...(await owner.putPatch(leaseToken, Buffer.from(MARK))), base: 'a'.repeat(40) }
  await owner.complete({ leaseToken, output: 'x', patch })
  if (more.length === 0) await owner.flight(id, { wait: 50 })
  return { id, agent }
}

async function leasedBelowPatch(caller) {
  const { agent } = await patched('b')
  const holder = RUN.includes(caller.name) ? caller.client : owner
  return { headers: { 'lease-token': (await holder.claim([agent], { wait: 50 })).leaseToken } }
}

const mcp = (name: string, input: object) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: input },
})

/** Route: who may call it, the request, and what an admin of another tenant gets if not success. */
const TABLE = {
  'GET /health': [ANYONE],
  'GET /.well-known/jwks.json': [ANYONE],
  'GET /topology.schema.json': [ANYONE],
  'POST /v1/tickets/redeem': [
    ANYONE,
    async () => ({ body: { ticket: (await owner.createTicket()).ticket } }),
  ],
  'POST /v1/flights': [
    FLY,
    async () => ({ body: { task: 'x', topologyId: (await topology()).id } }),
    404,
  ],
  'POST /v1/ultra': [FLY, sending({ task: 'x' })],
  'POST /v1/flights/{id}/fork': [FLY, sending({ from: 'worker' }, ended), 404],
  'GET /v1/flights': [READ, ended],
  'GET /v1/flights/{id}': [READ, waiting, 404],
  'DELETE /v1/flights/{id}': [ADMIN, ended, 404],
  'GET /v1/flights/{id}/events': [READ, ended, 404],
  'GET /v1/flights/{id}/receipt': [READ, ended, 404],
  'GET /v1/flights/{id}/patch': [READ, () => patched(), 404],
  'GET /v1/flights/{id}/plan': [READ, ended, 404],
  'GET /v1/flights/{id}/prompt': [
    READ,
    async () => ({ ...(await ended()), query: '?node=worker' }),
    404,
  ],
  'POST /v1/flights/{id}/cancel': [FLY, waiting, 404],
  'POST /v1/flights/{id}/decisions': [
    DECIDE,
    sending({ vote: 'approve', reason: 'x' }, waiting),
    404,
  ],
  'GET /v1/waits': [READ, waiting],
  'GET /v1/usage': [READ, async () => ({ query: '?by=topology' })],
  'POST /v1/trials': [
    FLY,
    async () => ({ body: { ...TRIAL, arms: [{}, { topologyId: (await topology()).id }] } }),
    404,
  ],
  'GET /v1/trials': [READ, trial],
  'GET /v1/trials/{id}': [READ, trial, 404],
  'DELETE /v1/trials/{id}': [ADMIN, trial, 404],
  'GET /v1/trials/{id}/results': [READ, trial, 404],
  'POST /v1/trials/{id}/cancel': [FLY, cancelledTrial, 404],
  'POST /v1/trials/{id}/adopt': [ADMIN, sending({ arm: 'b', label: MARK }, trial), 404],
  'GET /v1/topologies': [READ, topology],
  'POST /v1/topologies': [ADMIN, async () => ({ body: shape(`new-${++count}`) })],
  'POST /v1/topologies/push': [
    ADMIN,
    async () => ({ body: { files: [{ text: JSON.stringify(shape(`pushed-${++count}`)) }] } }),
  ],
  'POST /v1/topologies/validate': [READ, sending(shape('x'))],
  'GET /v1/topologies/{id}': [READ, topology, 404],
  'PUT /v1/topologies/{id}': [
    ADMIN,
    () => topology().then(({ id }) => ({ id, body: shape(id) })),
    404,
  ],
  'DELETE /v1/topologies/{id}': [ADMIN, topology, 404],
  'GET /v1/topologies/{id}/versions': [READ, topology, 404],
  'GET /v1/templates': [READ, template],
  'GET /v1/templates/{key}': [READ, template, 404],
  'PUT /v1/templates/{key}': [ADMIN, async () => ({ id: 'x', body: { text: 'x' } })],
  'DELETE /v1/templates/{key}': [ADMIN, template, 404],
  'GET /v1/seats': [READ, seat],
  'GET /v1/seats/{name}': [READ, seat, 404],
  'PUT /v1/seats/{name}': [ADMIN, async () => ({ id: 'x', body: { model: 'lab/m' } })],
  'DELETE /v1/seats/{name}': [ADMIN, seat, 404],
  'GET /v1/routes': [READ, () => owner.putRoutes([{ squad: MARK, topologyId: 'gate' }])],
  'PUT /v1/routes': [ADMIN, sending({ items: [{ label: 'x', topologyId: 'gate' }] }), 422],
  'GET /v1/webhooks': [ADMIN, webhook],
  'POST /v1/webhooks': [ADMIN, async () => ({ body: { ...hook(), url: receiver.url } })],
  'POST /v1/webhooks/{id}/test': [ADMIN, webhook, 404],
  'DELETE /v1/webhooks/{id}': [ADMIN, webhook, 404],
  'GET /v1/export': [ADMIN, async () => ({ query: '?tenant=owner' }), 403],
  'GET /v1/export/object': [
    ADMIN,
    async () => ({ query: `?key=log&flightId=${(await ended()).id}` }),
    404,
  ],
  'PUT /v1/import/object': [
    ADMIN,
    async () => ({ query: `?tenant=owner&flightId=${(await ended()).id}`, body: 'x' }),
    403,
  ],
  'POST /v1/import': [
    ADMIN,
    async () => ({
      query: '?tenant=owner',
      body: { header: (await owner.exportPage()).header, items: [] },
    }),
    403,
  ],
  'GET /v1/receipt-keys': [READ],
  'GET /v1/me': [READ],
  'GET /v1/keys': [ADMIN, key],
  'POST /v1/keys': [ADMIN, sending({ tenant: 'owner', scope: 'read' }), 403],
  'GET /v1/keys/{id}': [ADMIN, key, 404],
  'PATCH /v1/keys/{id}': [ADMIN, sending({ monthlyBudgetUsd: 1 }, key), 404],
  'GET /v1/tenants': [READ],
  'GET /v1/tenants/{id}': [READ, async () => ({ id: 'owner' }), 404],
  'PUT /v1/tenants/{id}': [[], async () => ({ id: 'owner', body: { monthlyBudgetUsd: 1 } }), 403],
  'DELETE /v1/keys/{id}': [ADMIN, key, 404],
  'POST /v1/tickets': [ADMIN],
  'POST /v1/runner/claim': [
    RUN,
    async () => ({ body: { agents: await work() }, query: '?wait=0.3' }),
  ],
  'POST /v1/runner/heartbeat': [RUN, leased({}), 409],
  'GET /v1/runner/patch': [RUN, leasedBelowPatch, 409],
  'PUT /v1/runner/patch': [RUN, leasedBelowPatch, 409],
  'POST /v1/runner/complete': [RUN, leased({ output: 'x' }), 409],
  'GET /v1/models': [READ, topology],
  'GET /v1/models/{id}': [READ, topology, 404],
  'POST /v1/chat/completions': [
    FLY,
    async () => ({
      body: { model: (await topology()).id, messages: [{ role: 'user', content: 'x' }] },
    }),
    404,
  ],
  // Each tool checks the scope as its REST twin does; mcp-door.test.ts goes through them.
  'POST /mcp': [READ, sending(mcp('list_topologies', {}), topology)],
}

const callers = {}
const described = { paths: {}, components: { schemas: {} } }

/** Where an answer breaks what `/openapi.json` says of it. */
function misfits(method: string, path: string, status: number, body: unknown) {
  const { paths, components } = described
  const { content } = paths[path][method.toLowerCase()].responses[status]
  // The validator finds a `$ref` only under a keyword that it knows.
  const known = JSON.stringify({ ...content['application/json'].schema, $defs: components.schemas })
  const validator = new Validator(JSON.parse(known.replaceAll('#/components/schemas/', '#/$defs/')))
  return validator.validate(body).errors.map((error) => `${error.instanceLocation} ${error.error}`)
}

beforeAll(async () => {
  Object.assign(described, (await rig.engine.request('GET', '/openapi.json', { key: null })).body)
  for (const scope of SCOPES) callers[scope] = await rig.engine.key(scope, scope, 'owner')
  callers.stranger = await rig.engine.key('admin', 'stranger', 'stranger')
  callers.revoked = await rig.engine.key('admin', 'revoked', 'owner')
  await callers.revoked.client.me()
  await rig.client.revokeKey(callers.revoked.id)
  callers.nobody = { key: null }
  owner = (await rig.engine.key('admin', MARK, 'owner')).client
  await owner.createTopology({ ...shape('gate'), name: MARK, nodes: [person('lead')] })
})

test('the table has exactly the routes that the engine serves', () => {
  const served = Object.entries(described.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  )
  expect(Object.keys(TABLE).sort()).toEqual(served.sort())
})

test('no pattern in the description has the flags of its regular expression stuck to it', () => {
  expect(JSON.stringify(described).match(/"pattern":"[^"]*\/[a-z]+"/g)).toBeNull()
})

test("no route lets another tenant's admin name a tenant", async () => {
  const naming = Object.entries(TABLE).filter(([route]) => {
    const [method, path] = route.split(' ')
    const { parameters = [] } = described.paths[path][method.toLowerCase()]
    return parameters.some(({ name }) => name === 'tenant')
  })
  expect(naming.map(([route]) => route)).toContain('GET /v1/usage')
  for (const [route, [, reach]] of naming) {
    const [method, path] = route.split(' ')
    const { body, query = '' } = (await reach?.(callers.stranger)) ?? {}
    const named = new URLSearchParams(query)
    named.set('tenant', 'owner')
    const { key } = callers.stranger
    const { status } = await rig.engine.request(method, `${path}?${named}`, { body, key })
    expect(`${route} ${status}`).toBe(`${route} 403`)
  }
})

test.each(Object.entries(TABLE))('%s', async (route, [allowed, reach, forStranger = 'ok']) => {
  const [method, path] = route.split(' ')
  const seen = {}
  for (const [name, caller] of Object.entries(callers)) {
    const { id, body, headers, query = '' } = (await reach?.(caller)) ?? {}
    const {
      status,
      text,
      body: answer,
    } = await rig.engine.request(method, path.replace(/{.*}/, id) + query, {
      body,
      key: caller.key,
      headers: {
        accept: 'application/json, text/event-stream',
        'content-type': 'application/json',
        ...headers,
      },
    })
    seen[name] = status < 300 ? 'ok' : status
    if (status < 300 && answer) expect(misfits(method, path, status, answer)).toEqual([])
    if (name === 'stranger' && status < 300 && allowed !== ANYONE) expect(text).not.toContain(MARK)
  }
  const orAnyone = (answer) => (allowed === ANYONE ? 'ok' : answer)
  expect(seen).toEqual({
    ...Object.fromEntries(
      SCOPES.map((scope) => [scope, orAnyone(allowed.includes(scope) ? 'ok' : 403)]),
    ),
    stranger: forStranger,
    revoked: orAnyone(401),
    nobody: orAnyone(401),
  })
})

describe('a key', () => {
  test('is stored only as a hash, and is shown only once', async () => {
    const stored = [await rig.engine.sql('select * from keys'), await owner.keys(), rig.engine.logs]
    expect(JSON.stringify(stored)).toContain(callers.admin.id)
    expect(JSON.stringify(stored)).not.toContain(callers.admin.key)
  })

  test('stops launching at the moment that it is revoked', async () => {
    const { id, client } = await rig.engine.key('fly', 'brief', 'owner')
    await client.launch(TASK, { wait: 50 })
    await owner.revokeKey(id)
    const before = (await owner.flights({ limit: 1 })).items[0].id
    for (const request of [TASK, { task: '' }, { ...TASK, topologyId: 'nowhere' }])
      await expect(client.launch(request)).rejects.toMatchObject({ status: 401 })
    await expect(client.dryRun(TASK)).rejects.toMatchObject({ status: 401 })
    expect((await owner.flights({ limit: 1 })).items[0].id).toBe(before)
  })

  test("of one runner cannot use another's lease", async () => {
    const { body } = await leased({ output: 'x' })(callers.runner)
    const { client } = await rig.engine.key('runner', 'second', 'owner')
    await expect(client.complete(body)).rejects.toMatchObject({ code: 'stale_lease' })
  })
})

test('a ticket signs in once, and not after its maker is revoked', async () => {
  const maker = await rig.engine.key('admin', 'maker', 'owner')
  const [used, orphaned] = [await maker.client.createTicket(), await maker.client.createTicket()]
  expect(await rig.client.redeemTicket(used.ticket)).toMatchObject({ tenant: 'owner' })
  await owner.revokeKey(maker.id)
  for (const { ticket } of [used, orphaned])
    await expect(rig.client.redeemTicket(ticket)).rejects.toMatchObject({ status: 401 })
})
