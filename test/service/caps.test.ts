import OpenAI from 'openai'
import { describe, expect, test } from 'vitest'
import { exportBackup, FlightClient, importBackup } from '../../src/client/index.ts'
import { documents } from '../support/billed.ts'
import { FULL, FULL_USD, limitedKey, newTenant, TWO_CENTS, usd, WAIT } from '../support/caps.ts'
import { until } from '../support/cli.ts'
import { FOREVER, latch } from '../support/provider.ts'
import { approve, edges, node, nodeOf, outcomes, person, useRig } from '../support/rig.ts'

const rig = useRig()

const step = (id: string, more = {}) => node(id, { ...TWO_CENTS, ...more })
const burst = <T>(count: number, one: (at: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, at) => one(at)))
const capsOf = async (client: FlightClient) => (await client.me()).caps
const endOf = (launch) =>
  launch.then(
    ({ status, error }) => error?.code ?? status,
    (error) => (error.code ? `${error.status} ${error.code}` : Promise.reject(error)),
  )

async function save(client: FlightClient, nodes, ...arrows: string[]) {
  const shape = { id: 'shape', name: 'Shape', kind: 'pipeline', nodes, edges: edges(...arrows) }
  return (await client.createTopology(shape)).id
}

const gated = (client: FlightClient) =>
  save(client, [step('a'), person('lead', { required: false }), step('b')], 'a>lead', 'lead>b')
const COUNCIL = { id: 'c', name: 'C', kind: 'council', synthesisStrategy: 'quorum', quorum: 2 }
const YES = { vote: 'approve', reason: 'Go on.' } as const

describe('a burst', () => {
  test('stops at its key’s cap, by the provider’s count, and leaves nothing reserved', async () => {
    const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.11 })
    const { task, calls } = rig.scene(() => FULL)
    const ends = await burst(30, () => endOf(client.launch({ task, ...TWO_CENTS }, WAIT)))
    expect(calls).toHaveLength(5)
    expect(ends.filter((end) => end === 'landed')).toHaveLength(5)
    expect(ends.filter((end) => end.endsWith('cap_reached'))).toHaveLength(25)
    expect((await capsOf(client)).key).toMatchObject({
      spentUsd: usd(5 * FULL_USD),
      reservedUsd: 0,
    })
    await expect(client.launch({ task, ...TWO_CENTS })).rejects.toMatchObject({
      status: 402,
      code: 'cap_reached',
      message: expect.stringContaining('This key has spent $0.1'),
    })
  })

  test('of several keys stops at their tenant’s cap, and each at its own', async () => {
    const tenant = newTenant()
    await rig.client.putTenant(tenant, { monthlyBudgetUsd: 0.13 })
    const keys = await Promise.all(
      [0.03, null, 5].map((monthlyBudgetUsd) => limitedKey(rig, { tenant, monthlyBudgetUsd })),
    )
    const scenes = keys.map(() => rig.scene(() => FULL))
    await burst(24, (at) =>
      endOf(keys[at % 3].client.launch({ task: scenes[at % 3].task, ...TWO_CENTS }, WAIT)),
    )
    expect(scenes[0].calls.length).toBeLessThanOrEqual(1)
    expect(scenes.flatMap(({ calls }) => calls)).toHaveLength(6)
    expect(await rig.client.tenant(tenant)).toMatchObject({
      keys: 3,
      spentUsd: usd(6 * FULL_USD),
      reservedUsd: 0,
    })
  })

  test('of cheap flights all lands, under a cap that their worst cases would pass 25 times', async () => {
    const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.5 })
    const { task, calls } = rig.scene()
    const ends = await burst(100, () => endOf(client.launch({ task }, WAIT)))
    expect(new Set(ends)).toEqual(new Set(['landed']))
    for (const { body } of calls) expect(body.max_tokens).toBeGreaterThanOrEqual(4096)
    expect((await capsOf(client)).key).toMatchObject({ spentUsd: usd(100 * 2e-5), reservedUsd: 0 })
  })
})

describe('every way to spend keeps to a cap', () => {
  const keyFor = async (calls: number) =>
    limitedKey(rig, { monthlyBudgetUsd: calls * FULL_USD + 0.01 })

  test('fallbacks', async () => {
    const { client } = await keyFor(2)
    const { task, calls } = rig.scene(() => ({ ...FULL, finish: 'content_filter' }))
    const topologyId = await save(client, [step('a', { fallbacks: ['lab/b', 'lab/c'] })])
    expect(await endOf(client.launch({ task, topologyId }, WAIT))).toBe('cap_reached')
    expect(calls.map(({ model }) => model)).toEqual(['a', 'b'])
  })

  test('the items of a list, which may not absorb it as a failed item', async () => {
    const { client } = await keyFor(3)
    const { task, calls } = rig.scene(() => FULL)
    const topologyId = await save(client, [step('a', { forEach: 'sources', maxFailures: 20 })])
    const sources = Array.from({ length: 20 }, (_, at) => ({ id: `s${at}`, text: 'Text.' }))
    expect(await endOf(client.launch({ task, topologyId, sources }, WAIT))).toBe('cap_reached')
    expect(calls).toHaveLength(3)
  })

  test('forks and follow-ups, which spend the cap of the key that launches them', async () => {
    const { client, tenant, id: keyId } = await keyFor(2)
    const other = await limitedKey(rig, { tenant })
    const { task, calls } = rig.scene(() => FULL)
    const { id } = await other.client.launch({ task, ...TWO_CENTS }, WAIT)
    const fork = await client.fork(id, { from: 'worker' }, WAIT)
    await client.launch({ task, continues: id }, WAIT)
    expect(fork.launchedBy?.keyId).toBe(keyId)
    expect(await endOf(client.fork(id, { from: 'worker' }))).toBe('402 cap_reached')
    expect(await endOf(client.launch({ task, continues: id }))).toBe('402 cap_reached')
    expect(await endOf(client.dryRunFork(id, { from: 'worker' }))).toBe('402 cap_reached')
    expect(calls).toHaveLength(3)
    const { id: free } = await other.client.fork(fork.id, { from: 'worker' }, WAIT)
    expect(await client.plan(free)).not.toHaveProperty('capped')
  })

  test('the OpenAI and MCP doors', async () => {
    const { client, key } = await keyFor(2)
    const { task, calls } = rig.scene(() => FULL)
    const topologyId = await save(client, [step('a')])
    const openai = new OpenAI({ baseURL: `${rig.engine.url}/v1`, apiKey: key })
    const chat = () =>
      openai.chat.completions.create({
        model: topologyId,
        messages: [{ role: 'user', content: task }],
      })
    const mcp = () =>
      rig.engine.request('POST', '/mcp', {
        key,
        headers: {
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
        },
        body: {
          ...{ jsonrpc: '2.0', id: 1, method: 'tools/call' },
          params: { name: 'start_flight', arguments: { task, topologyId, wait: 50 } },
        },
      })
    await chat()
    expect((await mcp()).text).toContain('landed')
    await expect(chat()).rejects.toMatchObject({ status: 402, code: 'cap_reached' })
    expect((await mcp()).text).toContain('cap_reached')
    expect(calls).toHaveLength(2)
  })

  test('a trial, which stops', async () => {
    const { client, id: keyId } = await keyFor(5)
    const { task, calls } = rig.scene(() => FULL)
    const tasks = Array.from({ length: 20 }, (_, at) => ({ id: `t${at}`, task, expected: 'x' }))
    const arms = ['a', 'b'].map((name) => ({ name, model: `lab/${name}`, ...TWO_CENTS }))
    const { id } = await client.startTrial({ tasks, arms })
    await expect
      .poll(async () => (await client.trial(id)).status, { timeout: 50_000 })
      .not.toBe('running')
    expect(await client.trial(id)).toMatchObject({ stopped: { code: 'cap' } })
    expect(calls).toHaveLength(5)
    expect((await client.usage({ by: 'key' })).items).toMatchObject([{ keyId, calls: 5 }])
  })

  test('a console sign-in, which spends its issuer’s', async () => {
    const { client, id } = await keyFor(1)
    const signIn = await client.redeemTicket((await client.createTicket()).ticket)
    const browser = new FlightClient({ url: rig.engine.url, key: signIn.key })
    const { task } = rig.scene(() => FULL)
    expect((await browser.launch({ task, ...TWO_CENTS }, WAIT)).launchedBy?.keyId).toBe(id)
    for (const caller of [client, browser])
      expect(await endOf(caller.launch({ task, ...TWO_CENTS }))).toBe('402 cap_reached')
  })

  test('a flight whose key is revoked in the air', async () => {
    const { client, id, tenant } = await keyFor(1)
    const admin = await limitedKey(rig, { tenant })
    const { task, calls } = rig.scene(() => FULL)
    const flight = await client.launch({ task, topologyId: await gated(client) }, WAIT)
    await admin.client.revokeKey(id)
    expect(await endOf(admin.client.decide(flight.id, YES, WAIT))).toBe('cap_reached')
    expect(calls).toHaveLength(1)
  })
})

test('a call that waits for room says so, and a cancel ends the wait', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.03 })
  const { open, opened } = latch()
  const { task, calls } = rig.scene(() => ({ hold: opened }))
  const first = await client.launch({ task, ...TWO_CENTS })
  await expect.poll(() => calls.length).toBe(1)
  const [second, third] = await burst(2, () => client.launch({ task, ...TWO_CENTS }))
  await expect.poll(async () => (await client.flight(second.id)).nodes[0].delay?.reason).toBe('cap')
  expect((await capsOf(client)).key.reservedUsd).toBeGreaterThan(0.02)
  expect(await client.cancel(second.id)).toMatchObject({ calls: { total: 0 } })
  open()
  for (const { id } of [first, third]) expect(await endOf(client.flight(id, WAIT))).toBe('landed')
  expect((await capsOf(client)).key).toMatchObject({ spentUsd: usd(4e-5), reservedUsd: 0 })
})

test('a flight that waits for a person holds nothing, and what it has spent counts', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.07 })
  const { task } = rig.scene(() => FULL)
  const { id, status } = await client.launch(
    { task, topologyId: await gated(client), budgetUsd: 9 },
    WAIT,
  )
  expect(status).toBe('waiting')
  expect((await capsOf(client)).key).toMatchObject({ spentUsd: usd(FULL_USD), reservedUsd: 0 })
  expect(await endOf(client.launch({ task, ...TWO_CENTS }, WAIT))).toBe('landed')
  expect(await endOf(client.decide(id, YES, WAIT))).toBe('landed')
  expect((await capsOf(client)).key).toMatchObject({ spentUsd: usd(3 * FULL_USD), reservedUsd: 0 })
})

test('a reply that a cap cut short is cap_reached, and one that the budget cut is not', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.02 })
  const { task } = rig.scene(({ body }) => ({
    finish: 'length',
    usage: { input: 10, output: body.max_tokens },
  }))
  expect(await endOf(client.launch({ task, budgetUsd: 0.005 }, WAIT))).toBe('budget_exceeded')
  expect(await endOf(client.launch({ task, budgetUsd: 1 }, WAIT))).toBe('cap_reached')
  expect((await capsOf(client)).key.spentUsd).toBeLessThanOrEqual(0.02)
})

test('a verdict that is in stands, though the cap cannot pay for the last voter', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.05 })
  const { task, calls } = rig.scene(() => ({ ...FULL, ...approve() }))
  const nodes = [...'abc'].map((id) => step(id, { role: 'judge' }))
  await client.createTopology({ ...COUNCIL, nodes })
  expect(await client.launch({ task, topologyId: 'c' }, WAIT)).toMatchObject({
    verdict: 'approved',
  })
  expect(calls).toHaveLength(2)
})

describe('a voter that is no longer needed', () => {
  async function decidedEarly(hold: Promise<unknown>) {
    const { client } = await limitedKey(rig, { monthlyBudgetUsd: 10 })
    const asked = latch()
    const { task, calls } = rig.scene(({ model }) => {
      if (model === 'c') asked.open()
      return { hold: model === 'c' ? hold : asked.opened }
    })
    const nodes = [...'abc'].map((id) => node(id, { role: 'judge' }))
    await client.createTopology({ ...COUNCIL, nodes })
    const { id } = await client.launch({ task, topologyId: 'c' })
    const done = async () =>
      (await client.flight(id)).nodes.filter(({ status }) => status === 'done')
    await expect.poll(done, { timeout: 10_000 }).toHaveLength(2)
    return { client, id, late: calls.find(({ model }) => model === 'c') }
  }

  test('may finish, so that the cap is charged its cost and not its reservation', async () => {
    const { open, opened } = latch()
    const { client, id } = await decidedEarly(opened)
    open()
    expect(await client.flight(id, WAIT)).toMatchObject({
      verdict: 'approved',
      usage: { costUsd: usd(6e-5), estimated: false },
    })
  })

  test('is closed if it goes on, or at once by a cancel', async () => {
    const [slow, cancelled] = [await decidedEarly(FOREVER), await decidedEarly(FOREVER)]
    await cancelled.client.cancel(cancelled.id)
    expect(slow.late.cutByEngine).toBe(false)
    expect(await slow.client.flight(slow.id, WAIT)).toMatchObject({
      verdict: 'approved',
      usage: { estimated: true },
    })
    await expect.poll(() => slow.late.cutByEngine && cancelled.late.cutByEngine).toBe(true)
  })
})

test('a build flies under caps, which count its model and leave its agent to the runner’s account', async () => {
  const { client, tenant } = await limitedKey(rig, { monthlyBudgetUsd: 0.03 })
  await rig.client.putTenant(tenant, { monthlyBudgetUsd: 1 })
  const { client: runner } = await limitedKey(rig, { tenant, scope: 'runner' })
  const { task, calls } = rig.scene(() => FULL)
  const seats = { builder: { agent: 'coder' }, checker: { model: 'lab/m', ...TWO_CENTS } }
  const order = { task, topologyId: 'build-v1', seats }
  async function build() {
    const { id } = await client.launch(order)
    for (const [agent, more] of [['coder'], ['tests', { exitCode: 0 }]] as const) {
      const { leaseToken } = await until(() => runner.claim([agent], { wait: 20 }))
      await runner.complete({ leaseToken, output: 'Done.', ...more })
    }
    return client.flight(id, WAIT)
  }
  expect(await build()).toMatchObject({ verdict: 'approved' })
  expect(await endOf(build())).toBe('cap_reached')
  expect(calls).toHaveLength(1)
  const spent = { spentUsd: usd(FULL_USD), reservedUsd: 0 }
  expect(await capsOf(client)).toMatchObject({ key: spent, tenant: spent })
  expect(await endOf(client.launch({ ...order, budgetUsd: 1 }))).toBe('422 unpriced_model')
  await rig.client.putTenant(tenant, { monthlyBudgetUsd: 0 })
  expect(await endOf(client.launch(order))).toBe('402 cap_reached')
})

test('a model with no price is refused under a cap, and code is not', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 1 })
  for (const worker of ['free/m', { model: 'lab/m', fallbacks: ['free/m'] }]) {
    await expect(client.launch({ task: 'x', seats: { worker } })).rejects.toMatchObject({
      code: 'unpriced_model',
      message: expect.stringContaining('a cap cannot be kept'),
    })
  }
  const topologyId = await save(client, [{ nodeId: 'a', role: 'worker', js: 'task' }])
  expect(await endOf(client.launch({ task: 'x', topologyId }, WAIT))).toBe('landed')
})

test('deleting a flight and importing it again gives no money back, and takes none twice', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.05 })
  const launch = () => client.launch({ task: rig.scene(() => FULL).task, ...TWO_CENTS }, WAIT)
  const { id } = await launch()
  const backup: Uint8Array[] = []
  for await (const bytes of exportBackup(client)) backup.push(bytes)
  await launch()
  await client.deleteFlight(id)
  for (const _ of [1, 2]) await importBackup(client, () => backup)
  expect((await client.flight(id)).status).toBe('landed')
  const spent = { spentUsd: usd(2 * FULL_USD) }
  expect(await capsOf(client)).toMatchObject({ key: spent, tenant: spent })
  expect(await endOf(launch())).toBe('402 cap_reached')
})

test('a repeat of a launch gets its flight, though the cap is used up by then', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.03 })
  const { task } = rig.scene(() => FULL)
  const launch = () => client.launch({ task, ...TWO_CENTS }, { ...WAIT, idempotencyKey: 'once' })
  expect((await launch()).id).toBe((await launch()).id)
})

describe('a cap that is set in the month', () => {
  test('counts what is spent, gets nothing back from a deletion, and can be raised or lifted', async () => {
    const { client, id } = await limitedKey(rig)
    const { task } = rig.scene(() => FULL)
    const launch = () => client.launch({ task, ...TWO_CENTS }, WAIT)
    await client.deleteFlight((await launch()).id)
    expect(await rig.client.updateKey(id, { monthlyBudgetUsd: 0.03 })).toMatchObject({
      spentUsd: usd(FULL_USD),
    })
    expect(await endOf(launch())).toBe('402 cap_reached')
    await rig.client.updateKey(id, { monthlyBudgetUsd: 0.05 })
    expect(await endOf(launch())).toBe('landed')
    expect(await endOf(launch())).toBe('402 cap_reached')
    await rig.client.updateKey(id, { monthlyBudgetUsd: null })
    expect(await endOf(launch())).toBe('landed')
  })

  test.each(['key', 'tenant'])('on a %s stops a flight that is running', async (holder) => {
    const { client, id, tenant } = await limitedKey(rig)
    const { open, opened } = latch()
    const { task, calls } = rig.scene(({ model }) => ({ ...FULL, hold: model === 'b' && opened }))
    const topologyId = await save(
      client,
      [...'abcd'].map((id) => step(id)),
      'a>b',
      'b>c',
      'c>d',
    )
    const flight = await client.launch({ task, topologyId })
    await expect.poll(() => calls.length).toBe(2)
    const cap = { monthlyBudgetUsd: 0.07 }
    const set = await (holder === 'key'
      ? rig.client.updateKey(id, cap)
      : rig.client.putTenant(tenant, cap))
    expect(set.spentUsd).toEqual(usd(FULL_USD))
    open()
    expect(await endOf(client.flight(flight.id, WAIT))).toBe('cap_reached')
    expect(calls).toHaveLength(3)
  })

  test.each([false, true])('stops a flight that was waiting (restart: %s)', async (restarts) => {
    const { client, id } = await limitedKey(rig)
    const { task, calls } = rig.scene(() => FULL)
    const flight = await client.launch({ task, topologyId: await gated(client) }, WAIT)
    await rig.client.updateKey(id, { monthlyBudgetUsd: 0.03 })
    if (restarts) await rig.engine.restart()
    expect(await endOf(client.decide(flight.id, YES, WAIT))).toBe('cap_reached')
    expect(calls).toHaveLength(1)
  })

  test('stops a call that was waiting for a busy provider', async () => {
    const { client, id } = await limitedKey(rig)
    const { task, calls } = rig.scene(({ nth }) =>
      nth === 0 ? { status: 429, headers: { 'retry-after': '3' } } : FULL,
    )
    const flight = await client.launch({ task, model: 'lab/busy' })
    await expect.poll(() => calls.length).toBe(1)
    await rig.client.updateKey(id, { monthlyBudgetUsd: 0 })
    expect(await endOf(client.flight(flight.id, WAIT))).toBe('cap_reached')
    expect(calls).toHaveLength(1)
  })

  test('stops the calls that were waiting for a sibling to fill the prompt cache', async () => {
    const { client, id } = await limitedKey(rig)
    const { open, opened } = latch()
    const { task, calls } = rig.scene(() => opened.then(() => FULL))
    const nodes = [...'abc'].map((id) => step(id, { role: 'judge', model: 'anthro/m' }))
    await client.createTopology({ id: 'c', name: 'C', kind: 'council', nodes })
    const flight = await client.launch({ task, topologyId: 'c', sources: documents(400_000) })
    await expect.poll(() => calls.length, { timeout: 10_000 }).toBe(1)
    await rig.client.updateKey(id, { monthlyBudgetUsd: 0 })
    open()
    expect(await endOf(client.flight(flight.id, WAIT))).toBe('cap_reached')
    expect(calls).toHaveLength(1)
  })

  test('and lifted again leaves nothing reserved for a call that a crash cut off', async () => {
    const { client, id } = await limitedKey(rig)
    const { open, opened } = latch()
    const { task, calls } = rig.scene(({ model, nth }) => ({
      hold: model === 'a' ? opened : nth === 0 && FOREVER,
    }))
    const topologyId = await save(client, [step('a'), step('b'), person('lead')], 'a>b', 'b>lead')
    const flight = await client.launch({ task, topologyId })
    await expect.poll(() => calls.length).toBe(1)
    await rig.client.updateKey(id, { monthlyBudgetUsd: 1 })
    open()
    await expect.poll(() => calls.length, { timeout: 10_000 }).toBe(2)
    await rig.client.updateKey(id, { monthlyBudgetUsd: null })
    await rig.engine.restart()
    expect((await client.flight(flight.id, WAIT)).status).toBe('waiting')
    expect((await capsOf(client)).key.reservedUsd).toBe(0)
  })

  test('reaches by the sweep a flight that missed the news', async () => {
    const { client, id, tenant } = await limitedKey(rig)
    const { open, opened } = latch()
    const { task, calls } = rig.scene(() => ({ ...FULL, hold: opened }))
    const flight = await client.launch({
      task,
      topologyId: await save(client, [step('a'), step('b')], 'a>b'),
    })
    await expect.poll(() => calls.length).toBe(1)
    await rig.engine.sql('insert into caps values (?, ?, 0.03)', tenant, id)
    await rig.engine.sweep(Date.now() + 120_000)
    open()
    expect(await endOf(client.flight(flight.id, WAIT))).toBe('cap_reached')
  })

  test('on the default tenant binds ADMIN_KEY, which is not read from D1', async () => {
    await rig.client.putTenant('mumega', { monthlyBudgetUsd: 0 })
    expect(await endOf(rig.client.launch({ task: 'x' }))).toBe('402 cap_reached')
    expect(await endOf(rig.client.dryRun({ task: 'x' }))).toBe('402 cap_reached')
    await rig.client.putTenant('mumega', { monthlyBudgetUsd: 1 })
    const flight = await rig.client.launch({ task: 'x' }, WAIT)
    expect(flight.nodes[0].attempts[0].reservedUsd).toBeGreaterThan(0)
    expect((await rig.client.flights()).items).toHaveLength(1)
    await rig.client.putTenant('mumega', { monthlyBudgetUsd: null })
  })
})

test('a key with no cap costs no extra round trip, whatever its other limits and its neighbours', async () => {
  const { client, tenant } = await limitedKey(rig, { models: ['lab/*'], squad: 'core' })
  await limitedKey(rig, { tenant, monthlyBudgetUsd: 1 })
  const debate = () => client.launch({ task: 'x', topologyId: 'debate-v1' }, WAIT)
  await debate()
  await rig.engine.trips()
  expect((await debate()).calls.total).toBeGreaterThan(4)
  // The key, the launch and the ending.
  const trips = await rig.engine.trips()
  expect(trips.length).toBeLessThanOrEqual(3)
  expect(trips).not.toContain('ledger')

  const { id } = await client.launch({ task: 'x', topologyId: await gated(client) }, WAIT)
  await rig.engine.restart()
  expect(await endOf(client.decide(id, YES, WAIT))).toBe('landed')
  expect(await rig.engine.trips()).not.toContain('ledger')
  await rig.client.putTenant(tenant, { monthlyBudgetUsd: 1 })
  await debate()
  expect(await rig.engine.trips()).toContain('ledger')
})

describe('through faults', () => {
  test('a call that a crash cut off is charged its reservation, once', async () => {
    const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.05 })
    const { task, calls } = rig.scene(() => ({ hold: FOREVER }))
    const { id } = await client.launch({ task, ...TWO_CENTS })
    for (const count of [1, 2]) {
      await expect.poll(() => calls.length, { timeout: 20_000 }).toBe(count)
      await rig.engine.restart()
      await client.flight(id)
    }
    const flight = await client.flight(id, WAIT)
    expect(flight.error?.code).toBe('cap_reached')
    expect(outcomes(flight, 'worker')).toEqual(['interrupted', 'interrupted'])
    expect((await capsOf(client)).key).toMatchObject({
      spentUsd: usd(2 * (nodeOf(flight, 'worker').attempts[0].reservedUsd as number)),
      reservedUsd: 0,
    })
  })

  test.each(['refused', 'lost'] as const)(
    'writes of a reservation that are %s cost nothing',
    async (how) => {
      const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.05 })
      const { task, calls } = rig.scene(() => FULL)
      await rig.engine.failD1({ match: 'as asked', times: 4, how })
      await burst(6, () => endOf(client.launch({ task, ...TWO_CENTS }, WAIT)))
      expect(calls).toHaveLength(2)
      expect((await capsOf(client)).key).toMatchObject({
        spentUsd: usd(2 * FULL_USD),
        reservedUsd: 0,
      })
    },
  )

  test('a closing write that is repeated takes the money once', async () => {
    const { client } = await limitedKey(rig, { monthlyBudgetUsd: 1 })
    await rig.engine.failD1({ match: 'insert into "spend"', times: 2, how: 'lost' })
    const { id } = await client.launch({ task: rig.scene(() => FULL).task }, WAIT)
    await expect
      .poll(async () => (await rig.engine.inspect(id)).alarm, { timeout: 20_000 })
      .toBeNull()
    expect((await capsOf(client)).key).toMatchObject({ spentUsd: usd(FULL_USD), reservedUsd: 0 })
  })
})

test('a new month starts from nothing, and a flight across it pays each month its own calls', async () => {
  const { client } = await limitedKey(rig, { monthlyBudgetUsd: 0.03 })
  const { task } = rig.scene(() => FULL)
  const today = new Date()
  const next = Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + 1)
  const clockAt = (time: number) => rig.engine.restart({ CLOCK_SHIFT_MS: `${time - Date.now()}` })
  await clockAt(next - 3_600_000)
  const { id } = await client.launch({ task, topologyId: await gated(client) }, WAIT)
  expect(await endOf(client.launch({ task, ...TWO_CENTS }))).toBe('402 cap_reached')
  await clockAt(next)
  const month = new Date(next).toISOString().slice(0, 7)
  expect((await capsOf(client)).key).toMatchObject({ month, spentUsd: 0 })
  expect(await endOf(client.decide(id, YES, WAIT))).toBe('landed')
  expect((await capsOf(client)).key).toMatchObject({ month, spentUsd: usd(FULL_USD) })
  expect((await client.usage()).items).toMatchObject([
    { costUsd: usd(FULL_USD), flights: 0 },
    { costUsd: usd(FULL_USD), flights: 1, day: `${month}-01` },
  ])
})
