import type { Page } from '../contract/fields.ts'
import type { StoredTopology, Topology } from '../contract/topology.ts'
import { loadCatalog } from '../store/catalog.ts'
import type { Db } from '../store/db.ts'
import { callCounter } from '../topology/calls.ts'
import { usedBy } from '../topology/uses.ts'

/**
 * Gives a way to count the calls of any of `all`, with those of the topologies that it uses. They
 * are counted on each read, since a used topology may be saved again at any time.
 */
async function loadCounter(
  db: Db,
  tenant: string,
  all: Topology[],
): Promise<(topology: Topology) => number> {
  const ids = [...new Set(all.flatMap(usedBy))]
  return callCounter(
    ids.length > 0 ? (await loadCatalog(db, { tenant }, ids)).topologies : new Map(),
  )
}

export async function withCalls<T extends Topology>(
  db: Db,
  tenant: string,
  topology: T,
): Promise<T & { calls: number }> {
  return { ...topology, calls: (await loadCounter(db, tenant, [topology]))(topology) }
}

export async function pageWithCalls(
  db: Db,
  tenant: string,
  page: Page<StoredTopology>,
): Promise<Page<StoredTopology>> {
  const count = await loadCounter(db, tenant, page.items)
  return { ...page, items: page.items.map((topology) => ({ ...topology, calls: count(topology) })) }
}
