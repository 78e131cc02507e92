import type { Config } from '../../config.ts'
import type { EventOf } from '../../contract/events.ts'
import type { Flight } from '../../contract/flight.ts'
import { tagKey } from '../../contract/tags.ts'
import type { StoredWebhook, WebhookEvent } from '../../contract/webhooks.ts'
import { log, logError } from '../../logger.ts'
import { bodyOf, deliveryOf, formatOf, sendNotice } from '../../notices/index.ts'
import { deleteSetting, getSetting } from '../../store/settings.ts'
import { noteDelivery } from '../../store/webhooks.ts'
import { type Courier, type Owed, retryAt } from './courier.ts'

export interface OwedNotice extends Owed {
  webhookId: string
  body: string
  /** Version 0.1.0 did not store it, and its bodies all have it as their `type`. */
  event?: WebhookEvent
}

/** One for each webhook that listens. */
export function owedNotices(
  { type, at, seq }: EventOf<WebhookEvent>,
  flight: Flight,
  webhooks: StoredWebhook[],
  config: Config,
): OwedNotice[] {
  const { tenant, id: flightId } = flight
  const listens = ({ events, squad }: StoredWebhook): boolean =>
    events.includes(type) && (!squad || tagKey(squad) === tagKey(flight.squad ?? ''))
  return webhooks.filter(listens).map((webhook) => ({
    id: `msg_${flightId}_${seq}_${webhook.id}`,
    tenant,
    flightId,
    webhookId: webhook.id,
    event: type,
    body: bodyOf(webhook, { type, at, flight }, config),
    tries: 0,
    dueAt: 0,
  }))
}

export const webhookCourier: Courier<OwedNotice> = {
  name: 'webhook',
  // They add up to a little over a day.
  pauseSeconds: [1, 5, 30, 120, 600, 1800, 3600, 7200, 14_400, 28_800, 32_400],

  async deliver(owed, { db, config }): Promise<number | undefined> {
    const { tenant, flightId, webhookId, event = JSON.parse(owed.body).type } = owed
    // Read for each try, as it may have been deleted.
    const webhook = await getSetting(db, tenant, 'webhook', webhookId)
    if (!webhook) return undefined
    const sent = await sendNotice(webhook, owed, config)
    const { status, isFinal, retryAfterMs } = sent
    log('webhook.answered', { flightId, webhookId, status })
    if (status === formatOf(webhook).goneStatus)
      await deleteSetting(db, tenant, 'webhook', webhookId)
    const dueAt = isFinal ? undefined : retryAt(this, owed, retryAfterMs)
    const delivery = deliveryOf(sent, { event, flightId, tries: owed.tries + 1 }, dueAt)
    // A notice that has arrived must not be posted again because D1 missed the news of it.
    await noteDelivery(db, tenant, webhookId, delivery).catch((error) =>
      logError('webhook.failed', error, { flightId, webhookId }),
    )
    return dueAt
  },
}
