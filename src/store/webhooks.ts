import { sql } from 'drizzle-orm'
import type { Delivery } from '../contract/webhooks.ts'
import type { Db } from './db.ts'
import { settings } from './schema.ts'
import { isSetting } from './settings.ts'

/** It changes only that field, so it cannot bring back a webhook that has been deleted meanwhile. */
export async function noteDelivery(
  db: Db,
  tenant: string,
  webhookId: string,
  delivery: Delivery,
): Promise<void> {
  const value = sql`json_set(${settings.value}, '$.lastDelivery', json(${JSON.stringify(delivery)}))`
  await db
    .update(settings)
    .set({ value })
    .where(isSetting(tenant, 'webhook', webhookId))
}
