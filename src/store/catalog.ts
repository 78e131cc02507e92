import { and, eq, or, type SQL, sql } from 'drizzle-orm'
import { LIMITS } from '../contract/limits.ts'
import { pinned, pinOf } from '../contract/pin.ts'
import type { Binding, StoredTopology } from '../contract/topology.ts'
import type { Db } from './db.ts'
import { atRevision, type Snapshot } from './revisions.ts'
import { keys, settings, topologies, topologyVersions } from './schema.ts'
import { isSetting, type SettingKind, type Settings } from './settings.ts'
import { byId, isNamed, isPinned, NAMED_BY_NODE } from './topologies.ts'
import type { TopologyRow } from './topology-row.ts'

/** All that compiling some topologies needs from D1. */
export interface Catalog {
  topologies: ReadonlyMap<string, StoredTopology>
  templates: ReadonlyMap<string, string>
  seats: ReadonlyMap<string, Binding>
  hasRunners: boolean
}

type Rows = readonly [
  TopologyRow[],
  (typeof settings.$inferSelect)[],
  unknown[],
  { document: StoredTopology }[]?,
]

/** In one round trip, with only the templates and seats that these topologies' nodes name. */
function readRows(db: Db, tenant: string, names: string[]): Promise<Rows> {
  const pins = names.flatMap((name) => pinOf(name) ?? [])
  const isWanted = isNamed(tenant, [...names, ...pins.map(({ id }) => id)])
  const { document } = topologyVersions
  const nodeLists = [sql`${topologies}, json_each(${topologies.nodes}) as node where ${isWanted}`]
  if (pins.length > 0)
    nodeLists.push(
      sql`${topologyVersions}, json_each(${document}, '$.nodes') as node where ${isPinned(tenant, pins)}`,
    )
  const namedBy = (kind: 'template' | 'seat'): SQL | undefined => {
    const selects = nodeLists.map((nodes) => sql`select ${NAMED_BY_NODE[kind]} from ${nodes}`)
    return and(
      isSetting(tenant, kind),
      sql`${settings.name} in (${sql.join(selects, sql` union all `)})`,
    )
  }
  const reads = [
    db.select().from(topologies).where(isWanted),
    db
      .select()
      .from(settings)
      .where(or(namedBy('template'), namedBy('seat'))),
    db
      .select({ id: keys.id })
      .from(keys)
      .where(and(eq(keys.tenant, tenant), eq(keys.scope, 'runner')))
      .limit(1),
  ] as const
  if (pins.length === 0) return db.batch(reads)
  return db.batch([
    ...reads,
    db.select({ document }).from(topologyVersions).where(isPinned(tenant, pins)),
  ])
}

/** Adds each version under `ID@VERSION`. Archiving or locking a topology holds for its older versions too. */
function withVersions(
  newest: Map<string, StoredTopology>,
  versions: Rows[3] = [],
): Map<string, StoredTopology> {
  for (const { document } of versions) {
    const { yaml: _yaml, ...version } = document
    const now = newest.get(version.id)
    if (now?.preset !== version.preset || newest.has(pinned(version))) continue
    newest.set(pinned(version), {
      ...version,
      archived: now.archived,
      locked: version.locked || now.locked,
    })
  }
  return newest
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
  const [rows, named, runners, versions] = await atRevision(at, ['catalog', ...ids], () =>
    readRows(db, at.tenant, ids),
  )
  const ofKind = <K extends SettingKind>(kind: K): [string, Settings[K]][] =>
    named.filter((row) => row.kind === kind).map(({ name, value }) => [name, value as Settings[K]])
  return {
    topologies: withVersions(byId(rows), versions),
    templates: new Map(ofKind('template').map(([key, { text }]) => [key, text])),
    seats: new Map(ofKind('seat')),
    hasRunners: runners.length > 0,
  }
}
