import { topologyEtag } from '../contract/etags.ts'
import { type Page, PageQuery } from '../contract/fields.ts'
import { parse } from '../contract/parse.ts'
import { namesTopology, pinOf } from '../contract/pin.ts'
import { Problem } from '../contract/problem.ts'
import type { TopologyFile } from '../contract/push.ts'
import { ArchivedQuery, VersionQuery } from '../contract/requests.ts'
import { describeConditions } from '../contract/routes.ts'
import type { StoredTopology, Validation } from '../contract/topology.ts'
import { loadCatalog } from '../store/catalog.ts'
import { atomically } from '../store/revisions.ts'
import { settingNames } from '../store/settings.ts'
import * as store from '../store/topologies.ts'
import { rowOf, topologyOf } from '../store/topology-row.ts'
import type { ReadFile } from '../topology/files.ts'
import { shapeOf } from '../topology/shape.ts'
import { usedBy } from '../topology/uses.ts'
import { quote } from '../util/suggest.ts'
import { allow, notFound, ownerOf, type Principal } from './access.ts'
import { grantedServers } from './deployment.ts'
import type { Deps } from './deps.ts'
import { type Conditions, type Removal, refuseIfChanged, refuseIfUsed } from './guards.ts'
import { routesOf } from './settings.ts'
import { pageWithCalls, withCalls } from './topology-calls.ts'

/** Files that are sound in themselves, and the stored topologies that they use. */
export async function readWithUsed(
  deps: Deps,
  { tenant }: Principal,
  given: TopologyFile[],
): Promise<{ files: ReadFile[]; used: Map<string, StoredTopology> }> {
  // The YAML parser is large, and most requests never need it.
  const { readFiles } = await import('../topology/files.ts')
  const templates = await settingNames(deps.db, tenant, 'template')
  const files = readFiles(given, { templates, mcpServers: grantedServers(deps, tenant) })
  const names = files.flatMap(({ topology }) => usedBy(topology))
  const catalog = names.length > 0 ? await loadCatalog(deps.db, { tenant }, names) : undefined
  return { files, used: new Map(catalog?.topologies) }
}

async function read(deps: Deps, principal: Principal, text: string): Promise<ReadFile> {
  const { checkUses } = await import('../topology/files.ts')
  const { files, used } = await readWithUsed(deps, principal, [{ text }])
  checkUses(files, used)
  return files[0] as ReadFile
}

/** The version that this file would make after `current`. */
export function nextVersion(
  principal: Principal,
  { topology, document }: ReadFile,
  current: StoredTopology | undefined,
): StoredTopology {
  const updatedAt = Date.now()
  const createdAt = current ? Date.parse(current.createdAt) : updatedAt
  const stamps = { version: (current?.version ?? 0) + 1, createdAt, updatedAt }
  return {
    ...topologyOf(rowOf(principal.tenant, topology, stamps)),
    yaml: document.text,
    author: principal.name,
    authorKeyId: ownerOf(principal),
  }
}

export function refuseNewId(id: string): void {
  if (!pinOf(id)) return
  const message = 'An id cannot end in "@" and a number, which names a version.'
  throw Problem.of('invalid_topology', [{ path: 'id', message }])
}

export function refuseIfMoved(current: StoredTopology, conditions: Conditions): void {
  const by = current.author === undefined ? '' : ` by ${quote(current.author)}`
  const change = current.archived ? 'archived' : `saved as version ${current.version}${by}`
  refuseIfChanged(`The topology ${quote(current.id)}`, topologyEtag(current), conditions, change)
}

export function refusePreset(topology: StoredTopology | undefined): void {
  if (!topology?.preset) return
  throw new Problem(
    'reserved_id',
    `${quote(topology.id)} is a preset, which cannot be changed. Save a copy under another id.`,
  )
}

async function find({ db }: Deps, { tenant }: Principal, id: string): Promise<StoredTopology> {
  const topology = (await store.findNewest(db, tenant, [id])).get(id)
  if (!topology) throw notFound('topology')
  return topology
}

export async function validateTopology(
  deps: Deps,
  principal: Principal,
  text: string,
): Promise<Validation> {
  allow(principal, 'read')
  const { topology } = await read(deps, principal, text)
  const { calls } = await withCalls(deps.db, principal.tenant, topology)
  const { rule } = shapeOf({ ...topology, edges: topology.edges ?? [] })
  return { valid: true, topology, calls, rule }
}

/** An archived topology's id may be used again, and its versions then go on. */
export async function createTopology(
  deps: Deps,
  principal: Principal,
  text: string,
): Promise<StoredTopology> {
  allow(principal, 'admin')
  const { tenant } = principal
  const saved = await atomically(deps.db, tenant, async (seen) => {
    const file = await read(deps, principal, text)
    const { id } = file.topology
    const current = (await store.findNewest(deps.db, tenant, [id])).get(id)
    refusePreset(current)
    if (!current) refuseNewId(id)
    if (current && !current.archived)
      throw new Problem('already_exists', `${quote(id)} exists. Save a new version of it with PUT.`)
    const version = nextVersion(principal, file, current)
    await store.saveVersions(deps.db, tenant, [version], seen)
    return version
  })
  return withCalls(deps.db, tenant, saved)
}

/** The tenant's own topology, if it is as the request expects. */
async function findToChange(
  deps: Deps,
  principal: Principal,
  { id, ...conditions }: Conditions & { id: string },
): Promise<StoredTopology> {
  const current = await find(deps, principal, id)
  refusePreset(current)
  refuseIfMoved(current, conditions)
  return current
}

export interface Update extends Conditions {
  id: string
  text: string
}

/** Saving an archived topology brings it back. */
export async function updateTopology(
  deps: Deps,
  principal: Principal,
  update: Update,
): Promise<StoredTopology> {
  allow(principal, 'admin')
  const saved = await atomically(deps.db, principal.tenant, async (seen) => {
    const current = await findToChange(deps, principal, update)
    const file = await read(deps, principal, update.text)
    if (file.topology.id !== update.id) {
      throw Problem.of('invalid_topology', [
        { path: 'id', message: `It must be ${quote(update.id)}, as in the address.` },
      ])
    }
    const version = nextVersion(principal, file, current)
    await store.saveVersions(deps.db, principal.tenant, [version], seen)
    return version
  })
  return withCalls(deps.db, principal.tenant, saved)
}

export async function archiveTopology(
  deps: Deps,
  principal: Principal,
  removal: Removal,
): Promise<void> {
  allow(principal, 'admin')
  const { tenant } = principal
  await atomically(deps.db, tenant, async (seen) => {
    const { id, archived } = await findToChange(deps, principal, removal)
    await refuseIfUsed(`The topology ${quote(id)}`, removal, async () => {
      if (archived) return []
      const routes = (await routesOf(deps, { tenant })).filter(({ topologyId }) =>
        namesTopology(topologyId, id),
      )
      const users = await store.topologiesUsing(deps.db, tenant, 'topology', id)
      return [
        ...routes.map((route) => `the route for ${describeConditions(route)}`),
        ...users.map((user) => `the topology ${quote(user)}`),
      ]
    })
    await store.archiveTopology(deps.db, tenant, id, seen)
  })
}

export async function getTopology(
  deps: Deps,
  principal: Principal,
  id: string,
  query: unknown = {},
): Promise<StoredTopology> {
  allow(principal, 'read')
  const asked = parse(VersionQuery, query).version
  const pin = pinOf(id)
  const stored = await store.findNewest(deps.db, principal.tenant, [id, pin?.id ?? id])
  const newest = stored.get(id) ?? (pin && stored.get(pin.id))
  if (!newest) throw notFound('topology')
  const version = newest.id === id ? asked : pin?.version
  if (version === undefined) return withCalls(deps.db, principal.tenant, newest)
  const page = { cursor: `${version + 1}`, limit: 1 }
  const [found] = (await store.listVersions(deps.db, principal.tenant, newest, page)).items
  if (found?.version !== version || version !== (asked ?? version)) throw notFound('version')
  return withCalls(deps.db, principal.tenant, found)
}

export async function listTopologies(
  { db }: Deps,
  principal: Principal,
  query: unknown,
): Promise<Page<StoredTopology>> {
  allow(principal, 'read')
  const page = await store.listTopologies(db, principal.tenant, parse(ArchivedQuery, query))
  return pageWithCalls(db, principal.tenant, page)
}

export async function listVersions(
  deps: Deps,
  principal: Principal,
  id: string,
  query: unknown,
): Promise<Page<StoredTopology>> {
  allow(principal, 'read')
  const topology = await find(deps, principal, id)
  const page = await store.listVersions(
    deps.db,
    principal.tenant,
    topology,
    parse(PageQuery, query),
  )
  return pageWithCalls(deps.db, principal.tenant, page)
}
