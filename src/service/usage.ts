import type { Page } from '../contract/fields.ts'
import { parse } from '../contract/parse.ts'
import { UsageQuery, type UsageRow } from '../contract/usage.ts'
import { WHOLE_TENANT } from '../store/caps.ts'
import { queryUsage } from '../store/usage.ts'
import { allow, type Principal, tenantFor } from './access.ts'
import type { Deps } from './deps.ts'
import { collectSpend } from './open-flights.ts'

export async function getUsage(
  deps: Deps,
  principal: Principal,
  input: unknown,
): Promise<Page<UsageRow>> {
  allow(principal, 'read')
  const query = parse(UsageQuery, input)
  const tenant = tenantFor(principal, query.tenant)
  // Pages are counted off by offset, so rows that came between two of them would shift the rest.
  if (!query.cursor)
    await collectSpend(deps, { tenant, keyId: query.keyId ?? WHOLE_TENANT, isCapped: false })
  return queryUsage(deps.db, tenant, query)
}
