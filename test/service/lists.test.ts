import { expect, test } from 'vitest'
import { idAt } from '../../src/util/ids.ts'
import { edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig()
const YES = { vote: 'approve', reason: 'Read it.' } as const

test('the waits that a key can decide leave out those for others, and a second seat', async () => {
  const [ana, twin, bo, reader] = await Promise.all([
    rig.engine.key('decide', 'ana'),
    rig.engine.key('decide', 'ana'),
    rig.engine.key('decide', 'bo'),
    rig.engine.key('read', 'ana'),
  ])
  const nodes = [
    node('plan'),
    person('lead', { deciders: ['ana'] }),
    person('anyone'),
    person('pager', { deciders: ['bo'] }),
  ]
  const arrows = edges('plan>lead', 'plan>anyone', 'plan>pager')
  const topologyId = await rig.save({ kind: 'council', nodes, edges: arrows })
  const { id } = await rig.fly({ task: rig.scene().task, topologyId })
  const openTo = ({ client }, decidable = true) =>
    expect.poll(async () =>
      (await client.waits({ decidable })).items.map(({ nodeId }) => nodeId).sort(),
    )
  await openTo(reader, false).toEqual(['anyone', 'lead', 'pager'])
  await openTo(reader).toEqual([])
  await openTo(twin).toEqual(['anyone', 'lead'])

  await ana.client.decide(id, { ...YES, nodeId: 'lead' })
  await openTo(ana).toEqual([])
  await openTo(twin).toEqual([])
  await openTo(bo).toEqual(['anyone', 'pager'])
  await openTo(ana, false).toEqual(['anyone', 'pager'])
})

test('a day lists the flights that ended on it, as usage counts them, and reads no older ones', async () => {
  const { client, engine } = rig
  const squad = 'night'
  const { id, endedAt } = await rig.fly({ task: rig.scene().task, squad })
  const today = endedAt.slice(0, 10)
  const [{ day }] = (await client.usage({ squad })).items
  expect((await client.flights({ squad, from: day, to: day })).items).toMatchObject([{ id }])
  expect(day).toBe(today)

  const add = (launched: string, ended: string) =>
    engine.sql(
      `insert into flights (id, tenant, topology, topology_version, title, simulated, status, created_at, ended_at)
       values (?, 'mumega', 'solo-v1', 1, ?, 0, 'landed', ?, ?)`,
      idAt('fl', Date.parse(launched)),
      launched,
      Date.parse(launched),
      Date.parse(ended),
    )
  await add('2025-03-01T23:50Z', '2025-03-04T00:00Z')
  await add('2025-03-03T10:00Z', '2025-03-03T23:59Z')
  await add('2025-03-04T00:00Z', '2025-03-04T00:01Z')
  await add('2025-03-04T23:59Z', '2025-03-05T00:00Z')
  const on = async (day: string) =>
    (await client.flights({ from: day, to: day })).items.map(({ title }) => title)
  expect(await on('2025-03-01')).toEqual([])
  expect(await on('2025-03-03')).toEqual(['2025-03-03T10:00Z'])
  expect(await on('2025-03-04')).toEqual(['2025-03-04T00:00Z', '2025-03-01T23:50Z'])

  const [text, values] = (await engine.statements()).findLast(([text]) => /overnight/.test(text))
  const steps = await engine.sql(`explain query plan ${text}`, ...values)
  const plan = steps.map(({ detail }) => detail).join('\n')
  expect(plan).toMatch(/tenant=\? AND id>\? AND id<\?/)
  expect(plan).not.toMatch(/SCAN|TEMP B-TREE/)
})

test('a list marks forks and ultra plans, and a dry run says what a fork keeps', async () => {
  const { client } = rig
  const order = { task: rig.scene().task, squad: 'marks' }
  const pair = await rig.fly({ ...order, topologyId: 'pair-v1' })
  expect((await client.dryRunFork(pair.id, { from: 'checker' })).reused).toEqual(['builder'])
  await client.fork(pair.id, { from: 'checker' }, { wait: 50 })
  await client.ultra(order, { wait: 50 })
  const { items } = await client.flights({ squad: 'marks' })
  expect(items.map(({ ultra, forkedFrom }) => [ultra, forkedFrom])).toEqual([
    [true, undefined],
    [undefined, pair.id],
    [undefined, undefined],
  ])
})
