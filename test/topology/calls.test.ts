import { expect, it } from 'vitest'
import { everyPage } from '../../src/contract/paging.ts'
import { edges, node, useRig } from '../support/rig.ts'

const rig = useRig()
const uses = (nodeId: string, use: string) => ({ nodeId, role: 'worker' as const, use })

it("counts a used topology's calls as a dry run does, also once that has changed", async () => {
  const inner = await rig.save({ nodes: [uses('plan', 'debate-v1')] })
  const outer = { nodes: [uses('first', inner), node('last')], edges: edges('first>last') }
  const topologyId = await rig.save(outer)
  const counts = async () => {
    const stored = await rig.client.topology(topologyId)
    const listed = await everyPage((page) => rig.client.topologies(page))
    return [
      stored,
      listed.find(({ id }) => id === topologyId),
      (await rig.client.topologyVersions(topologyId)).items[0],
      await rig.client.validateTopology(stored),
      await rig.client.updateTopology(topologyId, stored),
      await rig.client.dryRun({ task: 'Plan.', topologyId }),
    ].map((one) => one?.calls)
  }
  expect(await counts()).toEqual(Array(6).fill(8))
  const shorter = { ...(await rig.client.topology(inner)), nodes: [uses('plan', 'duel-v1')] }
  await rig.client.updateTopology(inner, shorter)
  expect(await counts()).toEqual(Array(6).fill(6))
})
