import { LIMITS } from '../contract/limits.ts'
import { callsOf, type Topology } from '../contract/topology.ts'
import type { Topologies } from './uses.ts'

/** Gives a way to count a topology's calls, with those of the ones in `used` that it uses. */
export function callCounter(used: Topologies): (topology: Pick<Topology, 'nodes'>) => number {
  // Each is counted once, or many uses of many uses would take exponential time.
  const counted = new Map<string, number>()
  function callsOfUsed(id: string, depth: number): number {
    const topology = used.get(id)
    if (!topology || depth > LIMITS.useDepth) return 0
    const key = `${depth} ${id}`
    if (!counted.has(key)) counted.set(key, total(topology, depth))
    return counted.get(key) as number
  }
  function total(topology: Pick<Topology, 'nodes'>, depth: number): number {
    const inner = topology.nodes.map(({ use }) => (use ? callsOfUsed(use, depth + 1) : 0))
    return inner.reduce((sum, calls) => sum + calls, callsOf(topology))
  }
  return (topology) => total(topology, 0)
}
