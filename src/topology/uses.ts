import { LIMITS } from '../contract/limits.ts'
import type { Issue } from '../contract/parse.ts'
import type { Topology } from '../contract/topology.ts'
import { quote } from '../util/suggest.ts'

type Used = Pick<Topology, 'id' | 'nodes'>

/** By the name that is used for each: its id, or `ID@VERSION`. */
export type Topologies<T extends Used = Used> = ReadonlyMap<string, T & { archived?: boolean }>

export function usedBy({ nodes }: Pick<Topology, 'nodes'>): string[] {
  return [...new Set(nodes.flatMap(({ use }) => use ?? []))]
}

/** Why a topology's `use` nodes cannot be unfolded: one is missing, loops, or nests too far. */
export function useIssues(root: Topology, topologies: Topologies): Issue[] {
  let nodes = 0
  function faultIn(id: string, trail: string[]): string | undefined {
    const chain = [...trail, id].join(' → ')
    const topology = topologies.get(id)
    if (trail.includes(topology?.id ?? id)) return `A topology cannot use itself: ${chain}.`
    if (trail.length > LIMITS.useDepth)
      return `"use" nests ${LIMITS.useDepth} deep at most: ${chain}.`
    if (!topology) return `The topology ${quote(id)} is unknown.`
    if (topology.archived) return `The topology ${quote(id)} has been archived.`
    nodes += topology.nodes.length
    if (nodes > LIMITS.usedNodes)
      return `Used topologies are limited to ${LIMITS.usedNodes} nodes in all.`
    for (const { use } of topology.nodes) {
      const fault = use && faultIn(use, [...trail, topology.id])
      if (fault) return fault
    }
    return undefined
  }
  return root.nodes.flatMap(({ use }, at) => {
    const message = use && faultIn(use, [root.id])
    return message ? { path: ['nodes', at, 'use'], message } : []
  })
}
