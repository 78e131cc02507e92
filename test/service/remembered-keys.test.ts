import { expect, test } from 'vitest'
import { node, useRig } from '../support/rig.ts'

const rig = useRig()

const KEY_LOOK_UP = '"keys"."hash" = ?'

/** A key that has launched before, and so is remembered. */
async function usedKey(idempotencyKey?: string) {
  const key = await rig.engine.key('fly')
  const { task } = rig.scene()
  await key.client.launch({ task }, { wait: 50, idempotencyKey })
  return { ...key, task }
}

test('a launch by a key that was just used does not look it up', async () => {
  const { client } = await usedKey()
  await rig.engine.failD1({ match: KEY_LOOK_UP, times: 1, how: 'refused' })
  expect((await client.launch({ task: rig.scene().task })).id).toMatch(/^fl_/)
  await expect(client.me()).rejects.toMatchObject({ code: 'unavailable' })
})

test.each([
  ['a launch', (client) => client.launch({ task: rig.scene().task, label: 'revoked' })],
  ['a dry run', (client) => client.dryRun({ task: 'Say hello.' })],
  ['a bad request', (client) => client.launch({ task: 'Say hello.', topologyId: 'solo-v2' })],
  ['a repeat', (client, task, idempotencyKey) => client.launch({ task }, { idempotencyKey })],
])('once it is revoked, %s gets a 401 and nothing else', async (name, send) => {
  const { id, client, task } = await usedKey(name)
  await rig.client.revokeKey(id)
  await expect(send(client, task, name)).rejects.toMatchObject({ code: 'unauthorized' })
  expect((await rig.client.flights({ label: 'revoked' })).items).toEqual([])
})

test('its next launch meets the topologies and limits as they now are, and flies once', async () => {
  const { id, client } = await usedKey()
  const topologyId = await rig.save({ nodes: [node('new')] })
  const { task, calls } = rig.scene()
  expect((await client.launch({ task, topologyId }, { wait: 50 })).status).toBe('landed')
  await rig.client.updateKey(id, { squad: 'payments' })
  expect((await client.launch({ task, topologyId }, { wait: 50 })).squad).toBe('payments')
  await rig.client.updateKey(id, { models: ['other/*'] })
  await expect(client.launch({ task, topologyId })).rejects.toMatchObject({
    code: 'model_not_allowed',
  })
  expect(calls).toHaveLength(2)
})
