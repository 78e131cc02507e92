import { and, desc, eq, inArray, isNull, lt, type SQL, sql } from 'drizzle-orm'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { StoredTopology, Topology } from '../contract/topology.ts'
import { type Db, listOf, toPage, violates } from './db.ts'
import { revise } from './revisions.ts'
import { topologies, topologyVersions } from './schema.ts'
import { PRESETS, rowOf, type TopologyRow, topologyKey, topologyOf } from './topology-row.ts'

function isVisible(tenant: string): SQL {
  return inArray(topologies.tenant, [PRESETS, tenant])
}

export function isNamed(tenant: string, ids: string[]): SQL {
  const keys = ids.flatMap((id) => [id, topologyKey(tenant, id)])
  return and(inArray(topologies.id, listOf(keys)), isVisible(tenant)) as SQL
}

/** A preset that comes later under an id that a tenant already uses does not hide the tenant's. */
export function byId(rows: TopologyRow[]): Map<string, StoredTopology> {
  const presetsFirst = rows
    .map(topologyOf)
    .sort((one, other) => Number(other.preset) - Number(one.preset))
  return new Map(presetsFirst.map((topology) => [topology.id, topology]))
}

export function keyOf(
  tenant: string,
  { id, preset }: Pick<StoredTopology, 'id' | 'preset'>,
): string {
  return topologyKey(preset ? PRESETS : tenant, id)
}

export async function findTopology(
  db: Db,
  tenant: string,
  id: string,
): Promise<StoredTopology | undefined> {
  return byId(
    await db
      .select()
      .from(topologies)
      .where(isNamed(tenant, [id])),
  ).get(id)
}

/** The ids that a launch or a route may name. */
export async function liveTopologyIds(db: Db, tenant: string): Promise<string[]> {
  const rows = await db
    .select({ id: topologies.id, tenant: topologies.tenant })
    .from(topologies)
    .where(and(isVisible(tenant), isNull(topologies.archivedAt)))
  return rows.map((row) => row.id.slice(topologyKey(row.tenant, '').length))
}

/** The presets, then the tenant's own. */
export async function listTopologies(
  db: Db,
  tenant: string,
  { cursor, limit, archived }: PageQuery & { archived?: boolean },
): Promise<Page<StoredTopology>> {
  const after =
    cursor &&
    sql`(${topologies.tenant}, ${topologies.id}) > (${cursor.includes('/') ? tenant : PRESETS}, ${cursor})`
  const rows = await db
    .select()
    .from(topologies)
    .where(
      and(
        isVisible(tenant),
        archived ? undefined : isNull(topologies.archivedAt),
        after || undefined,
      ),
    )
    .orderBy(topologies.tenant, topologies.id)
    .limit(limit + 1)
  return toPage(rows, limit, ({ id }) => id, topologyOf)
}

/** Newest first. */
export async function listVersions(
  db: Db,
  tenant: string,
  topology: StoredTopology,
  { cursor, limit }: PageQuery,
): Promise<Page<StoredTopology>> {
  const { topologyId, version } = topologyVersions
  const rows = await db
    .select()
    .from(topologyVersions)
    .where(
      and(
        eq(topologyId, keyOf(tenant, topology)),
        cursor ? lt(version, Number(cursor) || 0) : undefined,
      ),
    )
    .orderBy(desc(version))
    .limit(limit + 1)
  return toPage(
    rows,
    limit,
    (row) => `${row.version}`,
    ({ document }) => document,
  )
}

/** Saves the version after `current`. Undefined if somebody else has just saved that version. */
export async function saveTopology(
  db: Db,
  tenant: string,
  topology: Topology,
  current: StoredTopology | undefined,
): Promise<StoredTopology | undefined> {
  const updatedAt = Date.now()
  const createdAt = current ? Date.parse(current.createdAt) : updatedAt
  const row = rowOf(tenant, topology, {
    version: (current?.version ?? 0) + 1,
    createdAt,
    updatedAt,
  })
  const document = topologyOf(row)
  try {
    await db.batch([
      db.insert(topologies).values(row).onConflictDoUpdate({ target: topologies.id, set: row }),
      db.insert(topologyVersions).values({ topologyId: row.id, version: row.version, document }),
      revise(db, tenant),
    ])
    return document
  } catch (error) {
    if (violates(error, 'topology_versions')) return undefined
    throw error
  }
}

export async function archiveTopology(db: Db, tenant: string, id: string): Promise<void> {
  const isIt = eq(topologies.id, topologyKey(tenant, id))
  await db.batch([
    db.update(topologies).set({ archivedAt: Date.now() }).where(isIt),
    revise(db, tenant),
  ])
}
