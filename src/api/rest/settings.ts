import type * as z from 'zod'
import { settingEtag } from '../../contract/etags.ts'
import { type Page, PageQuery, pageOf } from '../../contract/fields.ts'
import { Route, Routes, Seat, Template, TemplateRequest } from '../../contract/settings.ts'
import { BindingInput } from '../../contract/topology.ts'
import {
  getRoutes,
  type NamedSettings,
  putRoutes,
  seats,
  templates,
} from '../../service/settings.ts'
import type { KeyedRoute } from '../route.ts'
import { conditionsOf, GUARDED, REMOVAL, removalOf, withEtag } from './conditions.ts'

const DELETED = { 204: { description: 'Deleted.' } }
const THE_ROUTES = { 200: { description: 'The whole routing table.', json: pageOf(Route) } }

const tagged = (setting: object): Response => withEtag(setting, settingEtag(setting))
const taggedRoutes = (page: Page<Route>): Response => withEtag(page, settingEtag(page.items))

/** List, read, save and delete, for seats or for templates. */
function namedRoutes(
  title: string,
  path: string,
  settings: NamedSettings<object>,
  body: z.ZodType,
  json: z.ZodType,
): KeyedRoute[] {
  const noun = title.toLowerCase()
  const answers = { 200: { description: `The ${noun}.`, json } }
  return [
    {
      method: 'get',
      path: `/v1/${noun}s`,
      operationId: `list${title}s`,
      summary: `List ${noun}s`,
      query: PageQuery,
      answers: { 200: { description: `A page of ${noun}s.`, json: pageOf(json) } },
      handle: ({ deps, principal, query }) => settings.list(deps, principal, query),
    },
    {
      method: 'get',
      path,
      operationId: `get${title}`,
      summary: `Read a ${noun}`,
      answers,
      handle: ({ deps, principal, id }) => settings.get(deps, principal, id).then(tagged),
    },
    {
      ...GUARDED,
      method: 'put',
      path,
      operationId: `put${title}`,
      summary: `Save a ${noun}`,
      body: { schema: body },
      answers,
      handle: async (call) =>
        settings
          .put(call.deps, call.principal, call.id, await call.json(), conditionsOf(call))
          .then(tagged),
    },
    {
      ...REMOVAL,
      path,
      operationId: `delete${title}`,
      summary: `Delete a ${noun}`,
      answers: DELETED,
      handle: (call) => settings.remove(call.deps, call.principal, removalOf(call)),
    },
  ]
}

export const settingRoutes: KeyedRoute[] = [
  ...namedRoutes('Template', '/v1/templates/{key}', templates, TemplateRequest, Template),
  ...namedRoutes('Seat', '/v1/seats/{name}', seats, BindingInput, Seat),
  {
    method: 'get',
    path: '/v1/routes',
    operationId: 'getRoutes',
    summary: 'Read the routing table',
    answers: THE_ROUTES,
    handle: ({ deps, principal }) => getRoutes(deps, principal).then(taggedRoutes),
  },
  {
    ...GUARDED,
    method: 'put',
    path: '/v1/routes',
    operationId: 'putRoutes',
    summary: 'Replace the routing table',
    body: { schema: Routes },
    answers: THE_ROUTES,
    handle: async (call) =>
      putRoutes(call.deps, call.principal, await call.json(), conditionsOf(call)).then(
        taggedRoutes,
      ),
  },
]
