import { topologyEtag } from '../contract/etags.ts'
import { type Page, PageQuery } from '../contract/fields.ts'
import { parse, refusal } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import { ArchivedQuery, VersionQuery } from '../contract/requests.ts'
import type { StoredTopology, Validation } from '../contract/topology.ts'
import { loadCatalog } from '../store/catalog.ts'
import { atomically } from '../store/revisions.ts'
import { settingNames } from '../store/settings.ts'
import * as store from '../store/topologies.ts'
import { describeConditions } from '../topology/route.ts'
import { shapeOf } from '../topology/shape.ts'
import { usedBy, useIssues } from '../topology/uses.ts'
import { validate } from '../topology/validate.ts'
import { quote } from '../util/suggest.ts'
import { allow, notFound, type Principal } from './access.ts'
import { grantedServers } from './deployment.ts'
import type { Deps } from './deps.ts'
import { type Conditions, type Removal, refuseIfChanged, refuseIfUsed } from './guards.ts'
import { routesOf } from './settings.ts'
import { pageWithCalls, withCalls } from './topology-calls.ts'

async function read(deps: Deps, { tenant }: Principal, text: string): Promise<store.Written> {
  // The YAML parser is large, and most requests never need it.
  const { readDocument } = await import('../topology/document.ts')
  const document = readDocument(text)
  const templates = await settingNames(deps.db, tenant, 'template')
  const topology = validate(document, { templates, mcpServers: grantedServers(deps, tenant) })
  const used = usedBy(topology)
  const catalog = used.length > 0 ? await loadCatalog(deps.db, { tenant }, used) : undefined
  const issues = catalog ? useIssues(topology, catalog.topologies) : []
  if (issues.length > 0) throw refusal('invalid_topology', issues, document.lineOf)
  return { ...topology, yaml: document.commented }
}

function refusePreset(topology: StoredTopology | undefined): void {
  if (!topology?.preset) return
  throw new Problem(
    'reserved_id',
    `${quote(topology.id)} is a preset, which cannot be changed. Save a copy under another id.`,
  )
}

async function find({ db }: Deps, { tenant }: Principal, id: string): Promise<StoredTopology> {
  const topology = await store.findTopology(db, tenant, id)
  if (!topology) throw notFound('topology')
  return topology
}

export async function validateTopology(
  deps: Deps,
  principal: Principal,
  text: string,
): Promise<Validation> {
  allow(principal, 'read')
  const { yaml: _yaml, ...topology } = await read(deps, principal, text)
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
    const topology = await read(deps, principal, text)
    const current = await store.findTopology(deps.db, tenant, topology.id)
    refusePreset(current)
    if (current && !current.archived)
      throw new Problem(
        'already_exists',
        `${quote(topology.id)} exists. Save a new version of it with PUT.`,
      )
    return store.saveTopology(deps.db, tenant, topology, current, seen)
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
  const change = current.archived ? 'archived' : `saved as version ${current.version}`
  refuseIfChanged(`The topology ${quote(id)}`, topologyEtag(current), conditions, change)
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
    const topology = await read(deps, principal, update.text)
    if (topology.id !== update.id) {
      throw Problem.of('invalid_topology', [
        { path: 'id', message: `It must be ${quote(update.id)}, as in the address.` },
      ])
    }
    return store.saveTopology(deps.db, principal.tenant, topology, current, seen)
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
      const routes = (await routesOf(deps, { tenant })).filter(
        ({ topologyId }) => topologyId === id,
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
  const { version } = parse(VersionQuery, query)
  const newest = await find(deps, principal, id)
  const page = { cursor: `${(version ?? newest.version) + 1}`, limit: 1 }
  const [saved] = (await store.listVersions(deps.db, principal.tenant, newest, page)).items
  const found = version === undefined ? { ...newest, yaml: saved?.yaml } : saved
  if (!found || found.version !== (version ?? newest.version)) throw notFound('version')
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
