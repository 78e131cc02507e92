import { and, eq, gt, type SQL } from 'drizzle-orm'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { Route } from '../contract/settings.ts'
import type { Binding } from '../contract/topology.ts'
import type { StoredWebhook } from '../contract/webhooks.ts'
import { type Db, toPage } from './db.ts'
import { revise } from './revisions.ts'
import { settings } from './schema.ts'

export interface Settings {
  template: { text: string }
  seat: Binding
  /** The whole list is one row, under an empty name. */
  routes: Route[]
  webhook: StoredWebhook
}

export type SettingKind = keyof Settings

export interface Setting<K extends SettingKind> {
  name: string
  value: Settings[K]
}

export function isSetting(tenant: string, kind: SettingKind, name?: string): SQL {
  const named = name === undefined ? undefined : eq(settings.name, name)
  return and(eq(settings.tenant, tenant), eq(settings.kind, kind), named) as SQL
}

export async function getSetting<K extends SettingKind>(
  db: Db,
  tenant: string,
  kind: K,
  name: string,
): Promise<Settings[K] | undefined> {
  const row = await db
    .select()
    .from(settings)
    .where(isSetting(tenant, kind, name))
    .get()
  return row?.value as Settings[K] | undefined
}

export async function listSettings<K extends SettingKind>(
  db: Db,
  tenant: string,
  kind: K,
  { cursor, limit }: PageQuery,
): Promise<Page<Setting<K>>> {
  const rows = await db
    .select()
    .from(settings)
    .where(and(isSetting(tenant, kind), cursor ? gt(settings.name, cursor) : undefined))
    .orderBy(settings.name)
    .limit(limit + 1)
  return toPage(
    rows,
    limit,
    ({ name }) => name,
    ({ name, value }) => ({ name, value: value as Settings[K] }),
  )
}

export async function settingNames(db: Db, tenant: string, kind: SettingKind): Promise<string[]> {
  const rows = await db
    .select({ name: settings.name })
    .from(settings)
    .where(isSetting(tenant, kind))
  return rows.map(({ name }) => name)
}

export async function putSetting<K extends SettingKind>(
  db: Db,
  tenant: string,
  kind: K,
  name: string,
  value: Settings[K],
  seen?: number,
): Promise<void> {
  const target = [settings.tenant, settings.kind, settings.name]
  await db.batch([
    db
      .insert(settings)
      .values({ tenant, kind, name, value })
      .onConflictDoUpdate({ target, set: { value } }),
    revise(db, tenant, seen),
  ])
}

/** False if there was none. */
export async function deleteSetting(
  db: Db,
  tenant: string,
  kind: SettingKind,
  name: string,
  seen?: number,
): Promise<boolean> {
  const [{ meta }] = await db.batch([
    db.delete(settings).where(isSetting(tenant, kind, name)),
    revise(db, tenant, seen),
  ])
  return meta.changes > 0
}
