import type { Page } from '../contract/fields.ts'
import { LIMITS } from '../contract/limits.ts'
import type { StoredTopology, Topology } from '../contract/topology.ts'
import { loadCatalog } from '../store/catalog.ts'
import type { Db } from '../store/db.ts'
import { callsOf } from '../store/topology-row.ts'
import { usedBy } from '../topology/uses.ts'

/**
 * Gives a way to count the calls of any of `all`, with those of the topologies that it uses. They
 * are counted on each read, since a used topology may be saved again at any time.
 */
async function callCounter(
  db: Db,
  tenant: string,
  all: Topology[],
): Promise<(topology: Topology) => number> {
  const ids = [...new Set(all.flatMap(usedBy))]
  const used = ids.length > 0 ? (await loadCatalog(db, { tenant }, ids)).topologies : new Map()
  // Each is counted once, or many uses of many uses would take exponential time.
  const counted = new Map<string, number>()
  function callsOfUsed(id: string, depth: number): number {
    const topology = used.get(id)
    if (!topology || depth > LIMITS.useDepth) return 0
    const key = `${depth} ${id}`
    if (!counted.has(key)) counted.set(key, total(topology, depth))
    return counted.get(key) as number
  }
  function total(topology: Topology, depth: number): number {
    const inner = topology.nodes.map(({ use }) => (use ? callsOfUsed(use, depth + 1) : 0))
    return inner.reduce((sum, calls) => sum + calls, callsOf(topology))
  }
  return (topology) => total(topology, 0)
}

export async function withCalls<T extends Topology>(
  db: Db,
  tenant: string,
  topology: T,
): Promise<T & { calls: number }> {
  return { ...topology, calls: (await callCounter(db, tenant, [topology]))(topology) }
}

export async function pageWithCalls(
  db: Db,
  tenant: string,
  page: Page<StoredTopology>,
): Promise<Page<StoredTopology>> {
  const count = await callCounter(db, tenant, page.items)
  return { ...page, items: page.items.map((topology) => ({ ...topology, calls: count(topology) })) }
}
