import { describe, expect, test } from 'vitest'
import { FlightClient, verifyReceipt } from '../../src/client/index.ts'
import { limitedKey, WAIT } from '../support/caps.ts'
import { FOREVER } from '../support/provider.ts'
import { node, useRig } from '../support/rig.ts'

const rig = useRig()

const inMs = (ms: number) => new Date(Date.now() + ms).toISOString()
const LIMITS = {
  monthlyBudgetUsd: 5,
  models: ['lab/*'],
  squad: 'core',
  expiresAt: inMs(86_400_000),
}

async function signIn(client: FlightClient) {
  const made = await client.redeemTicket((await client.createTicket()).ticket)
  return { ...made, client: new FlightClient({ url: rig.engine.url, key: made.key }) }
}

test('limits are changed one at a time and lifted, and the secret stays', async () => {
  const { id, client, tenant } = await limitedKey(rig, LIMITS)
  expect(await client.me()).toMatchObject({ ...LIMITS, keyId: id, isOperator: false })
  await rig.client.updateKey(id, { squad: 'web' })
  await rig.client.updateKey(id, {})
  expect((await rig.client.keys({ tenant })).items).toMatchObject([{ ...LIMITS, squad: 'web' }])
  const none = { monthlyBudgetUsd: null, models: null, squad: null, expiresAt: null }
  await rig.client.updateKey(id, none)
  expect(await client.me()).toMatchObject(none)
})

test.each([
  ['monthlyBudgetUsd', -1],
  ['monthlyBudgetUsd', '5'],
  ['models', []],
  ['models', 'lab/*'],
  ['models', ['lab']],
  ['models', ['lab/a,lab/b']],
  ['squad', ' '],
  ['expiresAt', '2020-01-01T00:00:00Z'],
  ['expiresAt', '2099-01-01T00:00:00'],
  ['expiresAt', '9999-12-31T23:59:59-12:00'],
  ['scope', 'owner'],
])('%s: %j is refused, and changes nothing', async (field, value) => {
  const { id, tenant } = await limitedKey(rig, LIMITS)
  const refusal = { status: 422, message: expect.stringContaining(field) }
  await expect(rig.client.updateKey(id, { [field]: value })).rejects.toMatchObject(refusal)
  await expect(
    rig.client.createKey({ tenant, scope: 'fly', [field]: value }),
  ).rejects.toMatchObject(refusal)
  expect((await rig.client.keys({ tenant })).items).toMatchObject([LIMITS])
})

test.each(Object.entries(LIMITS))(
  'a key with %s cannot shed it, nor can its sign-in',
  async (field, value) => {
    const own = await limitedKey(rig, { [field]: value })
    const browser = await signIn(own.client)
    for (const { client } of [own, browser, await signIn(browser.client)]) {
      expect(await client.me()).toMatchObject({ [field]: value })
      for (const attempt of [
        () => client.createKey({ scope: 'fly' }),
        () => client.updateKey(own.id, { [field]: null }),
        () => client.updateKey(browser.id, { [field]: null }),
        () => client.putTenant(own.tenant, { monthlyBudgetUsd: null }),
      ])
        await expect(attempt()).rejects.toMatchObject({ code: 'forbidden' })
    }
    await expect(rig.client.updateKey(browser.id, { [field]: null })).rejects.toMatchObject({
      status: 422,
    })
  },
)

describe('models', () => {
  const refused = { status: 403, code: 'model_not_allowed' }

  test('hold for seats, fallbacks, agents, used topologies and dry runs', async () => {
    const { client, tenant } = await limitedKey(rig, { models: ['lab/*', 'agent:coder'] })
    await limitedKey(rig, { tenant, scope: 'runner' })
    const { task, calls } = rig.scene()
    const solo = (id: string, one) =>
      client.createTopology({ id, name: id, kind: 'pipeline', nodes: [one] })
    await solo('inner', node('a', { model: 'anthro/m' }))
    await solo('outer', { nodeId: 'a', role: 'worker', use: 'inner' })
    for (const more of [
      { model: 'anthro/m' },
      { seats: { worker: { model: 'lab/m', fallbacks: ['free/m'] } } },
      { seats: { worker: { agent: 'other' } } },
      { topologyId: 'outer' },
    ]) {
      await expect(client.launch({ task, ...more })).rejects.toMatchObject(refused)
      await expect(client.dryRun({ task, ...more })).rejects.toMatchObject(refused)
    }
    await expect(client.ultra({ task, model: 'anthro/m' })).rejects.toMatchObject(refused)
    expect(calls).toEqual([])
    await client.dryRun({ task, seats: { worker: { agent: 'coder' } } })
    expect((await client.launch({ task, model: 'lab/org/m' }, WAIT)).status).toBe('landed')
  })

  test('hold for a command, whose seat can name any agent and so send it the task', async () => {
    const { client, tenant } = await limitedKey(rig, { models: ['lab/*', 'agent:tests'] })
    await limitedKey(rig, { tenant, scope: 'runner' })
    const nodes = [{ nodeId: 'gate', role: 'reviewer' as const, command: 'tests' }]
    await client.createTopology({ id: 'gate', name: 'Gate', kind: 'pipeline', nodes })
    const order = { task: 'x', topologyId: 'gate' }
    await client.dryRun(order)
    const seats = { gate: { agent: 'coder' } }
    await expect(client.launch({ ...order, seats })).rejects.toMatchObject(refused)
  })

  test('hold for what a fork, a follow-up or a trial would call, and not for work that is kept', async () => {
    const { client, tenant } = await limitedKey(rig, { models: ['lab/*'] })
    const other = await limitedKey(rig, { tenant })
    const seats = { builder: 'anthro/m', checker: 'lab/m' }
    const { id } = await other.client.launch({ task: 'x', topologyId: 'pair-v1', seats }, WAIT)
    await expect(client.fork(id, { from: 'builder' })).rejects.toMatchObject(refused)
    await expect(client.launch({ task: 'x', continues: id })).rejects.toMatchObject(refused)
    const arms = ['lab', 'anthro'].map((name) => ({ name, model: `${name}/m` }))
    const tasks = [{ id: 't', task: 'x', expected: 'x' }]
    await expect(client.startTrial({ tasks, arms })).rejects.toMatchObject(refused)
    expect((await client.fork(id, { from: 'checker' }, WAIT)).status).toBe('landed')
  })
})

test('a fixed squad routes and files every flight, and no other can be named', async () => {
  const { client, tenant } = await limitedKey(rig, { squad: 'Core' })
  const other = await limitedKey(rig, { tenant })
  await client.putRoutes([{ squad: 'core', topologyId: 'pair-v1' }])
  for (const squad of [undefined, 'CORE'])
    expect(await client.launch({ task: 'x', squad })).toMatchObject({
      squad: 'Core',
      topologyId: 'pair-v1',
    })
  await expect(client.launch({ task: 'x', squad: 'web' })).rejects.toMatchObject({ status: 403 })
  await expect(client.ultra({ task: 'x', squad: 'web' })).rejects.toMatchObject({ status: 403 })
  const { id } = await other.client.launch({ task: 'x', squad: 'web' }, WAIT)
  expect((await client.fork(id, { from: 'worker' })).squad).toBe('Core')
  expect((await client.launch({ task: 'x', continues: id })).squad).toBe('Core')
})

test('a flight, its row and its receipt name the key, and a changed name fails the receipt', async () => {
  const { client, id: keyId } = await limitedKey(rig, { name: 'Zoë' })
  const launchedBy = { keyId, name: 'Zoë' }
  const flight = await (await signIn(client)).client.launch({ task: 'x' }, WAIT)
  const proof = { ...(await client.receipt(flight.id)), jwks: await client.jwks() }
  for (const shown of [flight, (await client.flights()).items[0], proof.receipt])
    expect(shown.launchedBy).toEqual(launchedBy)
  expect((await verifyReceipt({ ...proof, flight })).valid).toBe(true)
  const changed = { ...flight, launchedBy: { keyId, name: 'Bo' } }
  expect((await verifyReceipt({ ...proof, flight: changed })).valid).toBe(false)
  expect((await rig.client.launch({ task: 'x' })).launchedBy).toEqual({
    keyId: 'operator',
    name: 'operator',
  })
})

test('expiry ends open requests and sign-ins, and more time revives the key', async () => {
  const { id, client, tenant } = await limitedKey(rig)
  const browser = await signIn(client)
  const { ticket } = await client.createTicket()
  const flight = await client.launch({ task: rig.scene(() => ({ hold: FOREVER })).task })
  const drain = async (stream) => {
    for await (const _ of stream);
  }
  const held = Promise.allSettled([
    client.flight(flight.id, { wait: 600 }),
    drain(client.events(flight.id)),
    drain(browser.client.events(flight.id)),
  ])
  await rig.client.updateKey(id, { expiresAt: inMs(3000) })
  const ended = { reason: { code: 'unauthorized', message: expect.stringContaining('expired') } }
  expect(await held).toMatchObject([ended, ended, ended])
  for (const attempt of [
    () => client.launch({ task: 'x' }),
    () => browser.client.me(),
    () => client.redeemTicket(ticket),
  ])
    await expect(attempt()).rejects.toMatchObject({ status: 401 })
  expect((await rig.client.keys({ tenant })).items).toHaveLength(2)
  await rig.client.updateKey(id, { expiresAt: null })
  expect((await client.cancel(flight.id)).status).toBe('cancelled')
})

test('last use is written once for many requests, and holds none of them up', async () => {
  const { id, client, lastUsedAt } = await limitedKey(rig)
  expect(lastUsedAt).toBeNull()
  await rig.engine.failD1({ match: 'set "last_used_at"', times: 100, how: 'pause' })
  await rig.engine.trips()
  await Promise.all(Array.from({ length: 20 }, () => client.flights()))
  await rig.engine.clearFaults()
  await expect.poll(async () => (await rig.client.key(id)).lastUsedAt).not.toBeNull()
  await client.flights()
  const writes = (await rig.engine.trips()).filter((text) => text.startsWith('update "keys"'))
  expect(writes).toHaveLength(1)
})
