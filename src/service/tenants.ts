import { TenantChange, type TenantSummary } from '../contract/caps.ts'
import { type Page, PageQuery } from '../contract/fields.ts'
import { Tenant } from '../contract/keys.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import { WHOLE_TENANT } from '../store/caps.ts'
import * as store from '../store/tenants.ts'
import { allow, notFound, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { collectSpend } from './open-flights.ts'

export async function listTenants(
  { db }: Deps,
  principal: Principal,
  query: unknown,
): Promise<Page<TenantSummary>> {
  allow(principal, 'read')
  const paging = parse(PageQuery, query)
  if (principal.isOperator) return store.listTenants(db, paging)
  return { items: [await store.readTenant(db, principal.tenant)], nextCursor: null }
}

export function getTenant({ db }: Deps, principal: Principal, id: string): Promise<TenantSummary> {
  allow(principal, 'read')
  if (id !== principal.tenant && !principal.isOperator) throw notFound('tenant')
  return store.readTenant(db, parse(Tenant, id))
}

/** The tenant need not have a key yet, so that its cap can be in place before its first flight. */
export async function putTenant(
  deps: Deps,
  principal: Principal,
  id: string,
  input: unknown,
): Promise<TenantSummary> {
  if (!principal.isOperator)
    throw new Problem('forbidden', "Only ADMIN_KEY may set a tenant's cap.")
  const tenant = parse(Tenant, id)
  const { monthlyBudgetUsd } = parse(TenantChange, input)
  await store.setTenantCap(deps.db, tenant, monthlyBudgetUsd)
  if (monthlyBudgetUsd !== null)
    await collectSpend(deps, { tenant, keyId: WHOLE_TENANT, isCapped: true })
  return store.readTenant(deps.db, tenant)
}
