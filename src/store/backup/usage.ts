import { and, eq, gte, lte, type SQL, sql } from 'drizzle-orm'
import type { UsageRecord } from '../../contract/backup.ts'
import { tagKey } from '../../contract/tags.ts'
import { randomHex } from '../../util/hash.ts'
import type { Db } from '../db.ts'
import { engine, spend, USAGE_KEY, usage } from '../schema.ts'
import { LINE_COLUMNS } from '../usage.ts'
import { TOTALS, type UsageLine } from '../usage-lines.ts'

/**
 * A row of usage belongs to the tenant and the engine that spent it, and there it only grows. So an
 * import keeps the larger of each total: it can be repeated, or come back by way of other engines, and
 * never counts money twice or gives any back under a cap.
 */

/** Names this database in its exports. */
async function engineId(db: Db): Promise<string> {
  // Read first, so that an engine whose disk is full can still be exported.
  const known = await db.select().from(engine).get()
  if (known) return known.id
  const [, [row]] = await db.batch([
    db
      .insert(engine)
      .values({ only: 1, id: randomHex(8) })
      .onConflictDoNothing(),
    db.select().from(engine),
  ])
  return row?.id as string
}

/** Two tenants of one engine can have rows that are alike, and those must add up when they meet. */
export async function originOf(db: Db, tenant: string): Promise<string> {
  return `${await engineId(db)}/${tenant}`
}

/** Says how many rows were new or have grown. */
export async function mergeUsage(db: Db, tenant: string, records: UsageRecord[]): Promise<number> {
  const own = await originOf(db, tenant)
  const lines = records.map(
    ({ line }): UsageLine => ({
      ...line,
      tenant,
      origin: line.origin === own ? '' : line.origin,
      squadKey: tagKey(line.squad),
      projectKey: tagKey(line.project),
      labelKey: tagKey(line.label),
    }),
  )
  const days = lines.map(({ day }) => day).sort()
  const month = sql`substr(${usage.day}, 1, 7)`
  const inMonths = and(
    eq(usage.tenant, tenant),
    gte(usage.day, `${days[0]?.slice(0, 7)}`),
    lte(usage.day, `${days.at(-1)?.slice(0, 7)}-31`),
  )
  const names = TOTALS.map((total) => usage[total].name)
  const larger = (name: string): SQL => sql.raw(`max(${name}, excluded.${name})`)
  const [{ meta }] = await db.batch([
    db
      .insert(usage)
      .select(sql`select ${LINE_COLUMNS} from json_each(${JSON.stringify(lines)}) where true`)
      .onConflictDoUpdate({
        target: USAGE_KEY.map((field) => usage[field]),
        set: Object.fromEntries(TOTALS.map((total) => [total, larger(usage[total].name)])),
        // The margin is for a cost that has been written as text and read again.
        setWhere: sql.raw(names.map((name) => `excluded.${name} > ${name} + 1e-12`).join(' or ')),
      }),
    db
      .insert(spend)
      .select(
        sql`select tenant, ${month}, key_id, total(cost_usd) from ${usage} where ${inMonths} group by 2, 3`,
      )
      .onConflictDoUpdate({
        target: [spend.tenant, spend.month, spend.keyId],
        set: { spentUsd: larger(spend.spentUsd.name) },
      }),
  ])
  return meta.changes
}
