import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { HUMAN, type Topology } from '../../contract/topology.ts'
import { Graph } from './graph.tsx'

export function TopologyGraph({ topology }: { topology: Topology }): VNode {
  return useMemo(() => {
    const cards = topology.nodes.map(({ nodeId, role, provider, agent, model, seat }) => ({
      id: nodeId,
      inputs: (topology.edges ?? []).filter(({ toNode }) => toNode === nodeId),
      caption: [role, provider === HUMAN ? 'a person' : (agent ?? model ?? seat)]
        .filter(Boolean)
        .join(' · '),
    }))
    return <Graph cards={cards} />
  }, [topology])
}
