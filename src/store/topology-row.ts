import { callsOf, type StoredTopology, type Topology } from '../contract/topology.ts'
import { iso } from '../util/ids.ts'
import type { topologies } from './schema.ts'

export type TopologyRow = typeof topologies.$inferSelect

/** The owner of the presets. No tenant can have this name, and it sorts before them all. */
export const PRESETS = '*'

export function topologyKey(tenant: string, id: string): string {
  return tenant === PRESETS ? id : `${tenant}/${id}`
}

export function rowOf(
  tenant: string,
  topology: Topology,
  stamps: Pick<TopologyRow, 'version' | 'createdAt' | 'updatedAt'>,
): TopologyRow {
  const {
    id,
    kind,
    name,
    description,
    nodes,
    edges,
    synthesisStrategy,
    executionTarget,
    ...options
  } = topology
  return {
    id: topologyKey(tenant, id),
    tenant,
    kind,
    name,
    description: description ?? null,
    nodes,
    edges: edges ?? [],
    synthesisStrategy: synthesisStrategy ?? 'direct',
    executionTarget: executionTarget ?? 'worker_v8',
    options,
    archivedAt: null,
    ...stamps,
  }
}

export function topologyOf(row: TopologyRow): StoredTopology {
  const {
    tenant,
    name,
    kind,
    description,
    options,
    nodes,
    edges,
    synthesisStrategy,
    executionTarget,
  } = row
  const topology = {
    id: row.id.slice(topologyKey(tenant, '').length),
    name,
    kind,
    ...(description !== null && { description }),
    ...options,
    synthesisStrategy,
    executionTarget,
    nodes,
    edges,
  }
  return {
    ...topology,
    version: row.version,
    preset: tenant === PRESETS,
    archived: row.archivedAt !== null,
    calls: callsOf(topology),
    createdAt: iso(row.createdAt),
    updatedAt: iso(row.updatedAt),
  }
}
