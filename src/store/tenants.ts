import { type SQL, sql } from 'drizzle-orm'
import type { TenantSummary } from '../contract/caps.ts'
import type { Page, PageQuery } from '../contract/fields.ts'
import { DEFAULT_TENANT } from '../contract/keys.ts'
import { capColumns, capOf, setCap, WHOLE_TENANT } from './caps.ts'
import { type Db, toPage } from './db.ts'
import { revise } from './revisions.ts'

// A tenant has no row of its own. It is known from its first key, setting or cap.

/** `names` is a query with one column, `tenant`. */
async function selectTenants(db: Db, names: SQL): Promise<TenantSummary[]> {
  const name = sql<string>`names.tenant`
  const rows = await db
    .select({
      tenant: name,
      keys: sql<number>`(select count(*) from keys where keys.tenant = ${name} and issuer is null)`,
      cap: capColumns(name, WHOLE_TENANT),
    })
    .from(sql`(${names}) as names`)
    .orderBy(name)
  return rows.map(({ cap, ...row }) => ({ ...row, ...capOf(cap) }))
}

export async function readTenant(db: Db, tenant: string): Promise<TenantSummary> {
  return (await selectTenants(db, sql`select ${tenant} as tenant`))[0] as TenantSummary
}

export async function listTenants(
  db: Db,
  { cursor = '', limit }: PageQuery,
): Promise<Page<TenantSummary>> {
  const names = sql`select tenant from revisions where tenant > ${cursor} and tenant != '*'
    union select ${DEFAULT_TENANT} where ${DEFAULT_TENANT} > ${cursor} order by 1 limit ${limit + 1}`
  return toPage(
    await selectTenants(db, names),
    limit,
    ({ tenant }) => tenant,
    (row) => row,
  )
}

export async function setTenantCap(db: Db, tenant: string, usd: number | null): Promise<void> {
  await db.batch([revise(db, tenant), setCap(db, tenant, WHOLE_TENANT, usd)])
}
