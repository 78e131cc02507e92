import { expect, test } from 'vitest'
import { knownPart, sumUsage, UsageDimension } from '../../src/contract/usage.ts'
import { FULL, FULL_USD, limitedKey, usd, WAIT } from '../support/caps.ts'
import { FOREVER, latch } from '../support/provider.ts'
import { edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig()

/** Hangs up after its first words, the first time. */
const cutOnce = () =>
  rig.scene(({ nth }) =>
    nth > 0
      ? undefined
      : {
          raw: (response) =>
            response
              .writeHead(200, { 'content-type': 'text/event-stream' })
              .end('data: {"choices":[{"delta":{"content":"Half"}}]}\n\n'),
        },
  ).task

async function cancelled(project: string) {
  const scene = rig.scene(() => ({ hold: FOREVER }))
  const { id } = await rig.client.launch({ task: scene.task, project })
  await expect.poll(() => scene.calls.length).toBe(1)
  return rig.client.cancel(id)
}

test('flights, their list, and usage by every dimension give one total', async () => {
  const nodes = [node('priced'), node('unpriced', { model: 'free/m' })]
  const mixed = await rig.save({ nodes, edges: edges('priced>unpriced') })
  const flights = await Promise.all([
    rig.fly({ task: 'Priced.', squad: 'a', project: 'priced' }),
    rig.fly({ task: 'Unpriced.', squad: 'b', project: 'unpriced', model: 'free/m' }),
    rig.fly({ task: 'Both.', project: 'mixed', topologyId: mixed }),
    rig.fly({ task: cutOnce(), squad: 'a', project: 'mixed and cut', topologyId: mixed }),
    rig.fly({ task: cutOnce(), project: 'reserved', budgetUsd: 1 }),
    cancelled('cancelled'),
  ])
  const call = 10 * 1e-6 + 5 * 2e-6
  expect(flights.map(({ usage }) => usage)).toMatchObject([
    { costUsd: expect.closeTo(call, 12), partial: false },
    { costUsd: null, inputTokens: 10, partial: false },
    {
      costUsd: null,
      known: { costUsd: expect.closeTo(call, 12) },
      inputTokens: 20,
      partial: false,
    },
    { costUsd: null, known: { costUsd: expect.closeTo(call, 12) }, inputTokens: 20, partial: true },
    { estimated: true },
    { costUsd: null, inputTokens: null, partial: true },
  ])
  for (const { project, usage } of flights) {
    const row = { ...usage, knownCostUsd: knownPart(usage, 'costUsd') }
    expect((await rig.client.usage({ project })).items, project).toMatchObject([row])
    expect((await rig.client.flights({ project })).items).toMatchObject([{ usage }])
  }
  const total = sumUsage(flights.map(({ usage }) => usage))
  for (const by of [...UsageDimension.options, 'model,squad,topology'])
    expect(sumUsage((await rig.client.usage({ by })).items), by).toEqual(total)
})

test('usage counts flights in the air, and counts them once when they end', async () => {
  const { client, id: keyId } = await limitedKey(rig)
  const { open, opened } = latch()
  const { task, calls } = rig.scene(({ model }) => ({ ...FULL, hold: model === 'b' && opened }))
  for (const [id, last] of Object.entries({ slow: node('b'), gate: person('b') })) {
    const nodes = [node('a'), last]
    await client.createTopology({ id, name: id, kind: 'pipeline', nodes, edges: edges('a>b') })
  }
  const waiting = await client.launch({ task, topologyId: 'gate' }, WAIT)
  const running = await client.launch({ task, topologyId: 'slow' })
  await expect.poll(() => calls.length).toBe(3)
  const byKey = async () => (await client.usage({ by: 'key' })).items
  expect(await byKey()).toMatchObject([{ keyId, flights: 2, calls: 2, costUsd: usd(2 * FULL_USD) }])

  await rig.engine.trips()
  await byKey()
  expect(await rig.engine.trips(), 'nothing new, so nothing is written').toHaveLength(3)

  open()
  await Promise.all([client.flight(running.id, WAIT), client.cancel(waiting.id)])
  expect(await byKey()).toMatchObject([{ flights: 2, calls: 3, costUsd: usd(3 * FULL_USD) }])
  expect(await rig.engine.sql('select * from open_spend')).toEqual([])
})

test('usage groups and filters by key, label and priority, and outlives the key', async () => {
  const ann = await limitedKey(rig, { name: 'ann' })
  const bo = await limitedKey(rig, { name: 'bo', tenant: ann.tenant })
  await ann.client.launch({ task: 'x', label: 'Bug', priority: 'P0' }, WAIT)
  await bo.client.launch({ task: 'x', label: 'bug', priority: 'P2' }, WAIT)
  await bo.client.launch({ task: 'x' }, WAIT)
  await ann.client.revokeKey(bo.id)
  const rows = async (query) => (await ann.client.usage(query)).items
  expect(await rows({ by: 'key' })).toMatchObject([
    { keyId: ann.id, keyName: 'ann', flights: 1 },
    { keyId: bo.id, keyName: 'bo', flights: 2 },
  ])
  expect(await rows({ by: 'label' })).toMatchObject([
    { label: null, flights: 1 },
    { label: 'Bug', flights: 2 },
  ])
  expect(await rows({ by: 'priority', label: 'BUG' })).toMatchObject([
    { priority: 'P0' },
    { priority: 'P2' },
  ])
  expect(await rows({ by: 'key', priority: 'p2' })).toMatchObject([{ keyName: 'bo', flights: 1 }])
  expect(await rows({ keyId: bo.id })).toMatchObject([{ flights: 2 }])
})

test("only ADMIN_KEY reads another tenant's usage", async () => {
  const [{ client, tenant }, stranger] = [await limitedKey(rig), await limitedKey(rig)]
  await client.launch({ task: 'x' }, WAIT)
  expect((await rig.client.usage({ tenant })).items).toMatchObject([{ flights: 1 }])
  await expect(stranger.client.usage({ tenant })).rejects.toMatchObject({ status: 403 })
  expect((await stranger.client.tenants()).items).toMatchObject([{ tenant: stranger.tenant }])
})
