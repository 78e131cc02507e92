import { and, desc, eq, gt, isNotNull, isNull, lt, or, type SQL, sql } from 'drizzle-orm'
import { alias } from 'drizzle-orm/sqlite-core'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { Key, KeyLimits } from '../contract/keys.ts'
import type { PublicKey } from '../contract/receipt.ts'
import { iso } from '../util/ids.ts'
import { DAY_MS } from '../util/time.ts'
import { capColumns, capOf, hasCap, limitOf, setCap } from './caps.ts'
import { type Db, type Statement, toPage } from './db.ts'
import { revise, type Snapshot } from './revisions.ts'
import { keys, receiptKeys, revisions, tickets } from './schema.ts'

/** The id of `ADMIN_KEY`, which has no row. */
export const OPERATOR_ID = 'operator'

/** How long a console sign-in lasts, so that one left in a forgotten browser ends by itself. */
const SIGN_IN_MS = 30 * DAY_MS

function isLive(): SQL | undefined {
  // Checked on each read, since a sign-in may be written just after its issuer was revoked.
  const hasIssuer = sql`(${keys.issuer} = ${OPERATOR_ID} or exists (select 1 from ${keys} as issuers where issuers.id = ${keys.issuer}))`
  return or(isNull(keys.issuer), and(hasIssuer, gt(keys.createdAt, Date.now() - SIGN_IN_MS)))
}

/** The key whose limits a key has: itself, or a sign-in's issuer. `ADMIN_KEY` has no row, and no limits. */
const owners = alias(keys, 'owners')
const OWNER_ID = sql`coalesce(${keys.issuer}, ${keys.id})`
const isOwner = eq(owners.id, OWNER_ID)

/** Guards a statement, so that it does nothing once the key with this id is revoked or expired. */
export function whileKeyLives(id: string | typeof tickets.issuer): SQL {
  const hasExpired = sql`exists (select 1 from ${keys} as owners where ${isOwner} and ${owners.expiresAt} <= ${Date.now()})`
  return sql`(${id} = ${OPERATOR_ID} or exists (select 1 from ${keys} where ${and(eq(keys.id, id), isLive())} and not ${hasExpired}))`
}

const isoOrNull = (time: number | null): string | null => (time === null ? null : iso(time))

const IDENTITY = {
  id: keys.id,
  tenant: keys.tenant,
  scope: keys.scope,
  name: keys.name,
  issuer: keys.issuer,
  lastUsedAt: keys.lastUsedAt,
}
const OWNER_LIMITS = { models: owners.models, squad: owners.squad, expiresAt: owners.expiresAt }

/** All that a request needs of its key and its tenant, from one row. */
export interface KeyHolder extends Snapshot, Pick<Key, 'id' | 'scope' | 'name' | 'issuer'> {
  limits: KeyLimits
  /** Whether the key or its tenant had a cap when this was read. A launch's insert checks again. */
  isCapped: boolean
  lastUsedAt: number | null
}

/** An expired key is found too, so that its holder can be told why it is refused. */
export async function findKey(
  db: Db,
  by: { hash: string } | { id: string },
): Promise<KeyHolder | undefined> {
  const row = await db
    .select({
      ...IDENTITY,
      ...OWNER_LIMITS,
      monthlyBudgetUsd: limitOf(keys.tenant, OWNER_ID),
      isCapped: hasCap(keys.tenant, OWNER_ID),
      revision: revisions.revision,
    })
    .from(keys)
    .innerJoin(revisions, eq(revisions.tenant, keys.tenant))
    .leftJoin(owners, isOwner)
    .where(and('hash' in by ? eq(keys.hash, by.hash) : eq(keys.id, by.id), isLive()))
    .get()
  if (!row) return undefined
  const { monthlyBudgetUsd, models, squad, expiresAt, ...holder } = row
  return { ...holder, limits: { monthlyBudgetUsd, models, squad, expiresAt: isoOrNull(expiresAt) } }
}

/** Newest first. Expired keys are among them, since they can be given more time. */
async function selectKeys(db: Db, which: SQL | undefined, most: number): Promise<Key[]> {
  const rows = await db
    .select({
      ...IDENTITY,
      ...OWNER_LIMITS,
      createdAt: keys.createdAt,
      cap: capColumns(keys.tenant, OWNER_ID),
    })
    .from(keys)
    .leftJoin(owners, isOwner)
    .where(and(which, isLive()))
    .orderBy(desc(keys.id))
    .limit(most)
  return rows.map(({ cap, ...row }) => ({
    ...row,
    createdAt: iso(row.createdAt),
    lastUsedAt: isoOrNull(row.lastUsedAt),
    expiresAt: isoOrNull(row.expiresAt),
    ...capOf(cap),
  }))
}

/** With no tenant, the key may be anybody's. */
function isKey(tenant: string | undefined, id: string): SQL | undefined {
  return and(eq(keys.id, id), tenant === undefined ? undefined : eq(keys.tenant, tenant))
}

export async function readKey(
  db: Db,
  tenant: string | undefined,
  id: string,
): Promise<Key | undefined> {
  return (await selectKeys(db, isKey(tenant, id), 1))[0]
}

export async function listKeys(
  db: Db,
  tenant: string,
  { cursor, limit }: PageQuery,
): Promise<Page<Key>> {
  const which = and(eq(keys.tenant, tenant), cursor ? lt(keys.id, cursor) : undefined)
  return toPage(
    await selectKeys(db, which, limit + 1),
    limit,
    ({ id }) => id,
    (key) => key,
  )
}

/** Sets the limits that are given, and leaves the others as they are. */
function setLimits(
  db: Db,
  { tenant, id }: Pick<Key, 'tenant' | 'id'>,
  { monthlyBudgetUsd, models, squad, expiresAt }: Partial<KeyLimits>,
): Statement[] {
  const time = typeof expiresAt === 'string' ? Date.parse(expiresAt) : expiresAt
  return [
    db.update(keys).set({ tenant, models, squad, expiresAt: time }).where(eq(keys.id, id)),
    ...(monthlyBudgetUsd === undefined ? [] : [setCap(db, tenant, id, monthlyBudgetUsd)]),
  ]
}

export async function insertKey(
  db: Db,
  row: typeof keys.$inferInsert,
  limits: Partial<KeyLimits>,
): Promise<void> {
  await db.batch([
    db.insert(keys).values(row),
    ...setLimits(db, row, limits),
    revise(db, row.tenant),
  ])
}

export async function updateKey(db: Db, key: Key, limits: Partial<KeyLimits>): Promise<void> {
  await db.batch([revise(db, key.tenant), ...setLimits(db, key, limits)])
}

export async function markKeyUsed(db: Db, id: string, lastUsedAt: number): Promise<void> {
  await db.update(keys).set({ lastUsedAt }).where(eq(keys.id, id))
}

/** Its sign-ins go with it. Its cap stays, for its flights in the air. False if there was none. */
export async function deleteKey(db: Db, tenant: string | undefined, id: string): Promise<boolean> {
  const row = await db.select().from(keys).where(isKey(tenant, id)).get()
  if (!row) return false
  const withSignIns = and(eq(keys.tenant, row.tenant), or(eq(keys.id, id), eq(keys.issuer, id)))
  await db.batch([db.delete(keys).where(withSignIns), revise(db, row.tenant)])
  return true
}

/** Expired tickets and sign-ins are cleared away here. */
export async function insertTicket(db: Db, row: typeof tickets.$inferSelect): Promise<void> {
  await db.batch([
    db.delete(tickets).where(lt(tickets.expiresAt, Date.now())),
    db
      .delete(keys)
      .where(
        and(
          eq(keys.tenant, row.tenant),
          isNotNull(keys.issuer),
          lt(keys.createdAt, Date.now() - SIGN_IN_MS),
        ),
      ),
    db.insert(tickets).values(row),
  ])
}

/** Uses a ticket up, and says whom it signs in. */
export async function takeTicket(
  db: Db,
  hash: string,
): Promise<Pick<Key, 'tenant' | 'issuer' | 'name'> | undefined> {
  const isGood = and(
    eq(tickets.hash, hash),
    gt(tickets.expiresAt, Date.now()),
    whileKeyLives(tickets.issuer),
  )
  const [[ticket], [key]] = await db.batch([
    db.select().from(tickets).where(isGood),
    db
      .select({ name: keys.name })
      .from(keys)
      .where(eq(keys.id, db.select({ id: tickets.issuer }).from(tickets).where(isGood))),
    db.delete(tickets).where(isGood),
  ])
  return ticket && { tenant: ticket.tenant, issuer: ticket.issuer, name: key?.name ?? OPERATOR_ID }
}

export async function listReceiptKeys(db: Db): Promise<PublicKey[]> {
  return (await db.select().from(receiptKeys)).map(({ jwk }) => jwk)
}
