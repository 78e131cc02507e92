import * as z from 'zod'
import { settingEtag } from '../contract/etags.ts'
import { Id, Name, type Page, PageQuery } from '../contract/fields.ts'
import { type Issue, parse, refusal } from '../contract/parse.ts'
import { pinOf } from '../contract/pin.ts'
import { conditionsKey, describeConditions } from '../contract/routes.ts'
import {
  type Route,
  Routes,
  type Seat,
  type Template,
  TemplateRequest,
} from '../contract/settings.ts'
import { BindingInput } from '../contract/topology.ts'
import { type Catalog, loadCatalog } from '../store/catalog.ts'
import { atomically, atRevision, type Snapshot } from '../store/revisions.ts'
import * as store from '../store/settings.ts'
import { liveTopologyIds, topologiesUsing } from '../store/topologies.ts'
import { templateFaults } from '../topology/template.ts'
import { quote, suggest } from '../util/suggest.ts'
import { allow, notFound, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { type Conditions, type Removal, refuseIfChanged, refuseIfUsed } from './guards.ts'

/** The four operations on a tenant's named settings of one kind. */
export interface NamedSettings<T> {
  list(deps: Deps, principal: Principal, query: unknown): Promise<Page<T>>
  get(deps: Deps, principal: Principal, name: string): Promise<T>
  put(
    deps: Deps,
    principal: Principal,
    name: string,
    input: unknown,
    conditions: Conditions,
  ): Promise<T>
  remove(deps: Deps, principal: Principal, removal: Removal): Promise<void>
}

function namedSettings<K extends 'seat' | 'template', T extends object>(
  kind: K,
  read: (name: string, input: unknown) => store.Settings[K],
  show: (setting: store.Setting<K>) => T,
): NamedSettings<T> {
  const describe = (name: string): string => `The ${kind} ${quote(name)}`
  const etagOf = async (
    { db }: Deps,
    tenant: string,
    name: string,
  ): Promise<string | undefined> => {
    const value = await store.getSetting(db, tenant, kind, name)
    return value && settingEtag(show({ name, value }))
  }
  return {
    list: async ({ db }, principal, query) => {
      allow(principal, 'read')
      const page = await store.listSettings(db, principal.tenant, kind, parse(PageQuery, query))
      return { ...page, items: page.items.map(show) }
    },
    get: async ({ db }, principal, name) => {
      allow(principal, 'read')
      const value = await store.getSetting(db, principal.tenant, kind, name)
      if (value === undefined) throw notFound(kind)
      return show({ name, value })
    },
    put: async (deps, principal, name, input, conditions) => {
      allow(principal, 'admin')
      const { tenant } = principal
      const value = read(name, input)
      if (conditions.ifMatch === undefined && conditions.ifNoneMatch === undefined) {
        // It depends on nothing that is stored, so a script can save hundreds at once.
        await store.putSetting(deps.db, tenant, kind, name, value)
      } else {
        await atomically(deps.db, tenant, async (seen) => {
          refuseIfChanged(describe(name), await etagOf(deps, tenant, name), conditions)
          await store.putSetting(deps.db, tenant, kind, name, value, seen)
        })
      }
      return show({ name, value })
    },
    remove: async (deps, principal, removal) => {
      allow(principal, 'admin')
      const { tenant } = principal
      const name = removal.id
      await atomically(deps.db, tenant, async (seen) => {
        const etag = await etagOf(deps, tenant, name)
        if (!etag) throw notFound(kind)
        refuseIfChanged(describe(name), etag, removal)
        await refuseIfUsed(describe(name), removal, async () =>
          (await topologiesUsing(deps.db, tenant, kind, name)).map(
            (id) => `the topology ${quote(id)}`,
          ),
        )
        await store.deleteSetting(deps.db, tenant, kind, name, seen)
      })
    },
  }
}

const TemplateAddress = z.object({ key: Id })
const SeatAddress = z.object({ name: Name })

export function readTemplate(key: string, input: unknown): store.Settings['template'] {
  parse(TemplateAddress, { key })
  const { text } = parse(TemplateRequest, input)
  const issues = templateFaults(text).map((message) => ({ path: ['text'], message }))
  if (issues.length > 0) throw refusal('invalid', issues)
  return { text }
}

export const templates: NamedSettings<Template> = namedSettings(
  'template',
  readTemplate,
  ({ name, value }) => ({ key: name, ...value }),
)

export function readSeat(name: string, input: unknown): store.Settings['seat'] {
  parse(SeatAddress, { name })
  // A seat may be sent back as it was read, with its name in it.
  const isEcho =
    typeof input === 'object' && input !== null && 'name' in input && input.name === name
  if (!isEcho) return parse(BindingInput, input)
  const { name: _, ...binding } = input
  return parse(BindingInput, binding)
}

export const seats: NamedSettings<Seat> = namedSettings('seat', readSeat, ({ name, value }) => ({
  name,
  ...value,
}))

export function routesOf({ db }: Deps, at: Snapshot): Promise<Route[]> {
  return atRevision(
    at,
    ['routes'],
    async () => (await store.getSetting(db, at.tenant, 'routes', '')) ?? [],
  )
}

export async function getRoutes(deps: Deps, principal: Principal): Promise<Page<Route>> {
  allow(principal, 'read')
  return { items: await routesOf(deps, principal), nextCursor: null }
}

/** `known` holds the ids of the topologies that can be flown, and `versions` those that routes name as `ID@VERSION`. */
function checkRoutes(items: Route[], known: string[], versions: Catalog['topologies']): void {
  const conditions = items.map(conditionsKey)
  const issues: Issue[] = []
  for (const [at, route] of items.entries()) {
    const { topologyId } = route
    if (!known.includes(topologyId) && versions.get(topologyId)?.archived !== false) {
      issues.push({
        path: ['items', at, 'topologyId'],
        message: `Unknown topology ${quote(topologyId)}. ${suggest(topologyId, known)}`,
      })
    }
    const first = conditions.indexOf(conditions[at] as string)
    if (first < at)
      issues.push({
        path: ['items', at],
        message: `items[${first}] is already the route for ${describeConditions(route)}.`,
      })
  }
  if (issues.length > 0) throw refusal('invalid', issues)
}

export async function putRoutes(
  deps: Deps,
  principal: Principal,
  input: unknown,
  conditions: Conditions,
): Promise<Page<Route>> {
  allow(principal, 'admin')
  const { tenant } = principal
  const { items } = parse(Routes, input)
  await atomically(deps.db, tenant, async (seen) => {
    const pins = items.flatMap(({ topologyId }) => (pinOf(topologyId) ? topologyId : []))
    const [stored, known, { topologies }] = await Promise.all([
      routesOf(deps, { tenant }),
      liveTopologyIds(deps.db, tenant),
      loadCatalog(deps.db, { tenant }, pins),
    ])
    refuseIfChanged('The routing table', settingEtag(stored), conditions)
    checkRoutes(items, known, topologies)
    await store.putSetting(deps.db, tenant, 'routes', '', items, seen)
  })
  return { items, nextCursor: null }
}
