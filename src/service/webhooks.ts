import type { Page } from '../contract/fields.ts'
import { LIMITS } from '../contract/limits.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import {
  type Delivery,
  type NewWebhook,
  type StoredWebhook,
  type Webhook,
  WebhookEvent,
  WebhookRequest,
} from '../contract/webhooks.ts'
import { bodyOf, deliveryOf, formatOf, sendNotice } from '../notices/index.ts'
import {
  deleteSetting,
  getSetting,
  listSettings,
  putSetting,
  settingNames,
} from '../store/settings.ts'
import { noteDelivery } from '../store/webhooks.ts'
import { isAllowedUrl } from '../tools/allowed-hosts.ts'
import { randomHex } from '../util/hash.ts'
import { iso, sortableId } from '../util/ids.ts'
import { allow, notFound, type Principal } from './access.ts'
import type { Deps } from './deps.ts'

/** Slack answers 400 to any other format, so nobody who gives such an address wants one. */
const SLACK_URL = /^https:\/\/hooks\.slack(-gov)?\.com\/services\//

function shown(webhook: StoredWebhook): Webhook {
  const { id, name = null, format = 'standard', events, squad = null, createdAt } = webhook
  const url = formatOf(webhook).hasSecretUrl ? `${new URL(webhook.url).origin}/…` : webhook.url
  return {
    id,
    name,
    url,
    format,
    events,
    squad,
    createdAt,
    lastDelivery: webhook.lastDelivery ?? null,
  }
}

function refuseUnlisted(url: URL, allowedHosts: string[]): void {
  if (isAllowedUrl(url, allowedHosts)) return
  const message =
    url.username || url.password
      ? 'It cannot hold a user or a password.'
      : `${url.hostname} is not in ALLOWED_HOSTS, which the operator sets.`
  throw Problem.of('host_not_allowed', [{ path: 'url', message }])
}

/** `origin` is where the caller reached the engine. */
export async function createWebhook(
  { db, config }: Deps,
  principal: Principal,
  { body, origin }: { body: unknown; origin: string },
): Promise<NewWebhook> {
  allow(principal, 'admin')
  const { url, events, format, name, squad } = parse(WebhookRequest, body)
  refuseUnlisted(new URL(url), config.allowedHosts)
  if ((await settingNames(db, principal.tenant, 'webhook')).length >= LIMITS.webhooks) {
    throw new Problem('too_large', `A tenant is limited to ${LIMITS.webhooks} webhooks.`)
  }
  const now = Date.now()
  const webhook: StoredWebhook = {
    id: sortableId('wh', now),
    name,
    url,
    format: format ?? (SLACK_URL.test(new URL(url).href) ? 'slack' : 'standard'),
    events: [...new Set(events ?? WebhookEvent.options)],
    squad,
    createdAt: iso(now),
    secret: `whsec_${btoa(randomHex(24))}`,
    origin,
  }
  await putSetting(db, principal.tenant, 'webhook', webhook.id, webhook)
  return { ...shown(webhook), secret: webhook.secret }
}

/** An address may hold a token of its receiver's, so only an admin sees these. */
export async function listWebhooks({ db }: Deps, principal: Principal): Promise<Page<Webhook>> {
  allow(principal, 'admin')
  const page = await listSettings(db, principal.tenant, 'webhook', { limit: LIMITS.pageSize })
  return { ...page, items: page.items.map(({ value }) => shown(value)) }
}

/** Posts a notice about no flight, once, and says how that went. */
export async function testWebhook(
  { db, config }: Deps,
  principal: Principal,
  id: string,
): Promise<Delivery> {
  allow(principal, 'admin')
  const webhook = await getSetting(db, principal.tenant, 'webhook', id)
  if (!webhook) throw notFound('webhook')
  const body = bodyOf(webhook, { type: 'webhook.test', at: iso(Date.now()) }, config)
  const sent = await sendNotice(webhook, { id: `msg_test_${randomHex(12)}`, body }, config)
  const delivery = deliveryOf(sent, { event: 'webhook.test', flightId: null, tries: 1 })
  await noteDelivery(db, principal.tenant, id, delivery)
  return delivery
}

export async function deleteWebhook({ db }: Deps, principal: Principal, id: string): Promise<void> {
  allow(principal, 'admin')
  if (!(await deleteSetting(db, principal.tenant, 'webhook', id))) throw notFound('webhook')
}
