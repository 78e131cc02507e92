import { and, eq, or, type SQL, sql } from 'drizzle-orm'
import { LIMITS } from '../contract/limits.ts'
import type { Binding, StoredTopology } from '../contract/topology.ts'
import type { Db } from './db.ts'
import { atRevision, type Snapshot } from './revisions.ts'
import { keys, settings, topologies } from './schema.ts'
import { isSetting, type SettingKind, type Settings } from './settings.ts'
import { byId, isNamed, NAMED_BY_NODE } from './topologies.ts'
import type { TopologyRow } from './topology-row.ts'

/** All that compiling some topologies needs from D1. */
export interface Catalog {
  topologies: ReadonlyMap<string, StoredTopology>
  templates: ReadonlyMap<string, string>
  seats: ReadonlyMap<string, Binding>
  hasRunners: boolean
}

type Rows = [TopologyRow[], (typeof settings.$inferSelect)[], unknown[]]

/** In one round trip, with only the templates and seats that these topologies' nodes name. */
function readRows(db: Db, tenant: string, ids: string[]): Promise<Rows> {
  const namedBy = (kind: 'template' | 'seat'): SQL | undefined =>
    and(
      isSetting(tenant, kind),
      sql`${settings.name} in (select ${NAMED_BY_NODE[kind]} from ${topologies}, json_each(${topologies.nodes}) as node where ${isNamed(tenant, ids)})`,
    )
  return db.batch([
    db.select().from(topologies).where(isNamed(tenant, ids)),
    db
      .select()
      .from(settings)
      .where(or(namedBy('template'), namedBy('seat'))),
    db
      .select({ id: keys.id })
      .from(keys)
      .where(and(eq(keys.tenant, tenant), eq(keys.scope, 'runner')))
      .limit(1),
  ])
}

/** With every topology that these use, as deep as that may go. Each level costs one more round trip. */
export async function loadCatalog(db: Db, at: Snapshot, ids: string[]): Promise<Catalog> {
  if (at.catalog) return at.catalog
  const wanted = new Set(ids)
  for (let depth = 0; ; depth++) {
    const catalog = await loadExactly(db, at, [...wanted])
    const before = wanted.size
    for (const { nodes } of catalog.topologies.values())
      for (const { use } of nodes) if (use) wanted.add(use)
    if (wanted.size === before || wanted.size > LIMITS.usedNodes || depth === LIMITS.useDepth)
      return catalog
  }
}

async function loadExactly(db: Db, at: Snapshot, ids: string[]): Promise<Catalog> {
  const [rows, named, runners] = await atRevision(at, ['catalog', ...ids], () =>
    readRows(db, at.tenant, ids),
  )
  const ofKind = <K extends SettingKind>(kind: K): [string, Settings[K]][] =>
    named.filter((row) => row.kind === kind).map(({ name, value }) => [name, value as Settings[K]])
  return {
    topologies: byId(rows),
    templates: new Map(ofKind('template').map(([key, { text }]) => [key, text])),
    seats: new Map(ofKind('seat')),
    hasRunners: runners.length > 0,
  }
}
