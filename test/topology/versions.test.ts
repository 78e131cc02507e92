import { expect, test } from 'vitest'
import { DEFAULT_TENANT } from '../../src/contract/keys.ts'
import { edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig()

async function revise(id: string, changes: object) {
  return rig.client.updateTopology(id, { ...(await rig.client.topology(id)), ...changes })
}
const modelsOf = async (request: object) =>
  JSON.stringify(await rig.client.dryRun({ task: 'Go.', ...request })).match(/lab\/\w+/)?.[0]

test('ID@VERSION names that version in a launch, a route, a use, a read and a list', async () => {
  const { client } = rig
  await client.putTemplate('old', 'The old words. {{task}}')
  await client.putSeat('first', { model: 'lab/seated' })
  const id = await rig.save({
    nodes: [{ nodeId: 'first', role: 'worker', promptTemplateKey: 'old' }],
  })
  await revise(id, { nodes: [node('second')] })
  const { task, calls } = rig.scene()
  const old = await rig.fly({ task, topologyId: `${id}@1` })
  expect(old).toMatchObject({ status: 'landed', topologyId: id, topologyVersion: 1 })
  expect(JSON.stringify(calls)).toContain('The old words.')
  const newest = await rig.fly({ task, topologyId: id })
  await client.receipt(newest.id)
  for (const q of [undefined, 'work'])
    expect((await client.flights({ topologyId: `${id}@1`, q })).items).toMatchObject([
      { id: old.id },
    ])
  expect(await client.topology(`${id}@1`)).toMatchObject({ id, version: 1 })

  await client.putRoutes([{ squad: 'slow', topologyId: `${id}@1` }])
  const outer = await rig.save({ nodes: [{ nodeId: 'inner', role: 'worker', use: `${id}@1` }] })
  expect([await modelsOf({ squad: 'slow' }), await modelsOf({ topologyId: outer })]).toEqual([
    'lab/seated',
    'lab/seated',
  ])
  await expect(client.archiveTopology(id)).rejects.toMatchObject({
    code: 'in_use',
    errors: [{}, {}],
  })
  expect(await modelsOf({ topologyId: 'solo-v1@1' })).toBe('lab/m')

  await expect(modelsOf({ topologyId: `${id}@3` })).rejects.toThrow('The newest version is 2')
  await expect(client.putRoutes([{ topologyId: `${id}@3` }])).rejects.toMatchObject({ status: 422 })
  await expect(client.topology(`${id}@3`)).rejects.toMatchObject({ status: 404 })
  const other = (await rig.engine.key('admin', 'other', 'other')).client
  await expect(other.dryRun({ task, topologyId: `${id}@1` })).rejects.toMatchObject({ status: 404 })
  await client.archiveTopology(id, { force: true })
  await expect(modelsOf({ topologyId: `${id}@1` })).rejects.toThrow('archived')
})

test('a request for an older version is no way round a lock or a gate', async () => {
  const gated = await rig.save({ nodes: [node('a')] })
  await revise(gated, { nodes: [node('a'), person('ada')], edges: edges('a>ada') })
  await expect(modelsOf({ topologyId: `${gated}@1` })).rejects.toThrow('Who must approve at "ada"')
  const locked = await rig.save({ nodes: [node('a')] })
  await revise(locked, { locked: true })
  await expect(modelsOf({ topologyId: `${locked}@1` })).rejects.toMatchObject({ code: 'locked' })
  expect(await modelsOf({ topologyId: `${locked}@2` })).toBe('lab/a')
})

test('an id that was stored with an @ still names its own topology, and no new one may', async () => {
  const id = await rig.save({ nodes: [node('plain')] })
  const shape = { id: `${id}@1`, name: 'N', kind: 'solo' as const, nodes: [node('odd')] }
  await expect(rig.client.createTopology(shape)).rejects.toThrow('names a version')
  await rig.engine.sql(
    "insert into flight_topologies (id, kind, name, nodes_json, edges_json, created_at, updated_at) values (?, 'solo', 'N', ?, '[]', 0, 0)",
    `${DEFAULT_TENANT}/${shape.id}`,
    JSON.stringify(shape.nodes),
  )
  expect(await modelsOf({ topologyId: shape.id })).toBe('lab/odd')
  expect(await rig.client.updateTopology(shape.id, shape)).toMatchObject({ version: 2 })
})

test('a version has its author and its x- keys, which reach no plan', async () => {
  const ada = await rig.engine.key('admin', 'ada')
  const own = { 'x-owner': { team: 'web' } }
  const id = await rig.save({
    ...own,
    nodes: [node('a', own), node('b')],
    edges: [{ ...edges('a>b')[0], ...own }],
  })
  await ada.client.updateTopology(id, await ada.client.topology(id))
  expect(await rig.client.topology(id)).toMatchObject({
    ...own,
    author: 'ada',
    authorKeyId: ada.id,
    nodes: [own, {}],
    edges: [own],
  })
  expect((await rig.client.topologyVersions(id)).items.map(({ author }) => author)).toEqual([
    'ada',
    'operator',
  ])
  await expect(
    rig.client.updateTopology(id, { id, name: 'N', kind: 'solo', nodes: [node('a')] }, 1),
  ).rejects.toThrow('version 2 by "ada"')
  expect(JSON.stringify(await rig.client.dryRun({ task: 'Go.', topologyId: id }))).not.toContain(
    'x-owner',
  )
})
