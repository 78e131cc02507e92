import { and, desc, eq, inArray, isNull, lt, type SQL, sql } from 'drizzle-orm'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { Pin } from '../contract/pin.ts'
import { HUMAN, type StoredTopology, writtenOf } from '../contract/topology.ts'
import { type Db, listOf, toPage } from './db.ts'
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

/** Picks rows of `topologyVersions`. An id that holds a slash could otherwise name another tenant's. */
export function isPinned(tenant: string, pins: Pin[]): SQL {
  const pairs = pins
    .filter(({ id }) => !id.includes('/'))
    .flatMap(({ id, version }) => [id, topologyKey(tenant, id)].map((key) => [key, version]))
  return sql`(${topologyVersions.topologyId}, ${topologyVersions.version}) in
    (select value ->> 0, value ->> 1 from json_each(${JSON.stringify(pairs)}))`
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

/** The name of the thing of each kind that a stored `node` reads. A person's node has no seat. */
export const NAMED_BY_NODE = {
  topology: sql`node.value ->> 'use'`,
  template: sql`node.value ->> 'promptTemplateKey'`,
  seat: sql`iif(node.value ->> 'provider' = ${HUMAN}, null, coalesce(node.value ->> 'seat', node.value ->> 'nodeId'))`,
}

/** The topologies, presets among them, whose next flight would read this template, seat or topology. */
export function topologiesUsing(
  db: Db,
  tenant: string,
  kind: keyof typeof NAMED_BY_NODE,
  name: string,
): Promise<string[]> {
  const named = NAMED_BY_NODE[kind]
  const isPin =
    kind === 'topology' ? sql`rtrim(${named}, '0123456789') = ${`${name}@`}` : sql`false`
  const hasNode = sql`exists (select 1 from json_each(${topologies.nodes}) as node where ${named} = ${name} or ${isPin})`
  return liveTopologyIds(db, tenant, hasNode)
}

/** The ids that a launch or a route may name, the tenant's own first. */
export async function liveTopologyIds(db: Db, tenant: string, only?: SQL): Promise<string[]> {
  const rows = await db
    .select({ id: topologies.id, tenant: topologies.tenant })
    .from(topologies)
    .where(and(isVisible(tenant), isNull(topologies.archivedAt), only))
    .orderBy(desc(topologies.tenant), topologies.id)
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

/** The newest versions of these, with the text and author that only a version's row has, so that no launch reads them. */
export async function findNewest(
  db: Db,
  tenant: string,
  ids: string[],
): Promise<Map<string, StoredTopology>> {
  const { topologyId, version, document } = topologyVersions
  const rows = await db
    .select({ row: topologies, document })
    .from(topologies)
    .leftJoin(topologyVersions, and(eq(topologyId, topologies.id), eq(version, topologies.version)))
    .where(isNamed(tenant, ids))
  const documents = new Map(rows.map(({ row, document }) => [row.id, document]))
  return new Map(
    Array.from(byId(rows.map(({ row }) => row)), ([id, topology]) => {
      const { yaml, author, authorKeyId } = documents.get(keyOf(tenant, topology)) ?? {}
      return [id, { ...topology, yaml, author, authorKeyId }]
    }),
  )
}

/** Each becomes its topology's newest. They were made from what was read at the revision `seen`. */
export async function saveVersions(
  db: Db,
  tenant: string,
  versions: StoredTopology[],
  seen: number,
): Promise<void> {
  await db.batch([
    revise(db, tenant, seen),
    ...versions.flatMap((document) => {
      const { version, createdAt, updatedAt } = document
      const stamps = { version, createdAt: Date.parse(createdAt), updatedAt: Date.parse(updatedAt) }
      const archivedAt = document.archived ? Date.now() : null
      const row = { ...rowOf(tenant, writtenOf(document), stamps), archivedAt }
      return [
        db.insert(topologies).values(row).onConflictDoUpdate({ target: topologies.id, set: row }),
        db
          .insert(topologyVersions)
          .values({ topologyId: row.id, version, document: { ...document, archived: false } }),
      ]
    }),
  ])
}

export async function archiveTopology(
  db: Db,
  tenant: string,
  id: string,
  seen: number,
): Promise<void> {
  const isIt = eq(topologies.id, topologyKey(tenant, id))
  await db.batch([
    db.update(topologies).set({ archivedAt: Date.now() }).where(isIt),
    revise(db, tenant, seen),
  ])
}
