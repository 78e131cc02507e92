import { TenantChange, TenantSummary } from '../../contract/caps.ts'
import { PageQuery, pageOf } from '../../contract/fields.ts'
import { Key, KeyChange, KeyQuery, KeyRequest, Me, NewKey, Ticket } from '../../contract/keys.ts'
import * as keys from '../../service/keys.ts'
import * as tenants from '../../service/tenants.ts'
import type { KeyedRoute } from '../route.ts'

export const keyRoutes: KeyedRoute[] = [
  {
    method: 'get',
    path: '/v1/me',
    operationId: 'whoAmI',
    summary: 'Describe this key, its limits and caps, and the models that it can use',
    answers: { 200: { description: 'The caller.', json: Me } },
    handle: ({ deps, principal }) => keys.whoAmI(deps, principal),
  },
  {
    method: 'get',
    path: '/v1/keys',
    operationId: 'listKeys',
    summary: 'List keys',
    query: KeyQuery,
    answers: { 200: { description: 'A page of keys, without their secrets.', json: pageOf(Key) } },
    handle: ({ deps, principal, query }) => keys.listKeys(deps, principal, query),
  },
  {
    method: 'post',
    path: '/v1/keys',
    operationId: 'createKey',
    summary: 'Make a key',
    body: { schema: KeyRequest },
    answers: { 201: { description: 'The key.', json: NewKey } },
    handle: async ({ deps, principal, json }) => keys.createKey(deps, principal, await json()),
  },
  {
    method: 'get',
    path: '/v1/keys/{id}',
    operationId: 'getKey',
    summary: 'Read a key',
    answers: { 200: { description: 'The key, without its secret.', json: Key } },
    handle: ({ deps, principal, id }) => keys.getKey(deps, principal, id),
  },
  {
    method: 'patch',
    path: '/v1/keys/{id}',
    operationId: 'updateKey',
    summary: "Change a key's limits",
    body: { schema: KeyChange },
    answers: { 200: { description: 'The key. Its secret stays the same.', json: Key } },
    handle: async ({ deps, principal, id, json }) =>
      keys.updateKey(deps, principal, id, await json()),
  },
  {
    method: 'delete',
    path: '/v1/keys/{id}',
    operationId: 'revokeKey',
    summary: 'Revoke a key',
    answers: {
      204: { description: 'Revoked, with its console sign-ins. Its open requests end within 5 s.' },
    },
    handle: ({ deps, principal, id }) => keys.revokeKey(deps, principal, id),
  },
  {
    method: 'post',
    path: '/v1/tickets',
    operationId: 'createTicket',
    summary: 'Make a ticket that signs one browser in to the console',
    answers: { 201: { description: 'The ticket.', json: Ticket } },
    handle: ({ deps, principal }) => keys.createTicket(deps, principal),
  },
  {
    method: 'get',
    path: '/v1/tenants',
    operationId: 'listTenants',
    summary: 'List tenants, with their caps and spend',
    query: PageQuery,
    answers: {
      200: {
        description: "Every tenant for `ADMIN_KEY`, or else the caller's.",
        json: pageOf(TenantSummary),
      },
    },
    handle: ({ deps, principal, query }) => tenants.listTenants(deps, principal, query),
  },
  {
    method: 'get',
    path: '/v1/tenants/{id}',
    operationId: 'getTenant',
    summary: "Read a tenant's cap and spend",
    answers: { 200: { description: 'The tenant.', json: TenantSummary } },
    handle: ({ deps, principal, id }) => tenants.getTenant(deps, principal, id),
  },
  {
    method: 'put',
    path: '/v1/tenants/{id}',
    operationId: 'putTenant',
    summary: "Set or lift a tenant's cap, with `ADMIN_KEY`",
    body: { schema: TenantChange },
    answers: { 200: { description: 'The tenant.', json: TenantSummary } },
    handle: async ({ deps, principal, id, json }) =>
      tenants.putTenant(deps, principal, id, await json()),
  },
]
