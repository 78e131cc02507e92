import type { Config } from '../config.ts'
import type { Delivery, StoredWebhook, WebhookFormat } from '../contract/webhooks.ts'
import { isAllowedUrl } from '../tools/allowed-hosts.ts'
import { iso } from '../util/ids.ts'
import { type Posted, post } from '../util/post.ts'
import type { Notice, NoticeFormat } from './notice.ts'
import { slack } from './slack.ts'
import { standard } from './standard.ts'

const FORMATS: Record<WebhookFormat, NoticeFormat> = { standard, slack }

const TIMEOUT_MS = 15_000

export function formatOf({ format = 'standard' }: StoredWebhook): NoticeFormat {
  return FORMATS[format]
}

export function bodyOf(webhook: StoredWebhook, notice: Notice, config: Config): string {
  const publicUrl = config.publicUrl ?? webhook.origin ?? ''
  return JSON.stringify(formatOf(webhook).body(notice, { publicUrl, redact: config.redact }))
}

export interface Sent extends Omit<Posted, 'body'> {
  /** Another try would change nothing. */
  isFinal: boolean
}

/** One try. `id` is the same on every try, so that a receiver can tell a repeat. */
export async function sendNotice(
  webhook: StoredWebhook,
  { id, body }: { id: string; body: string },
  { allowedHosts }: Config,
): Promise<Sent> {
  if (!isAllowedUrl(new URL(webhook.url), allowedHosts)) {
    const message = 'Its host is no longer in ALLOWED_HOSTS.'
    return { ok: false, status: null, retryAfterMs: 0, isFinal: true, message }
  }
  const { Webhook } = await import('standardwebhooks')
  const now = new Date()
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': `${Math.floor(now.getTime() / 1000)}`,
    'webhook-signature': new Webhook(webhook.secret).sign(id, now, body),
  }
  const { body: answer, ...posted } = await post(webhook.url, headers, body, TIMEOUT_MS)
  // Only a code such as Slack's `channel_not_found`. A page of errors may quote the address.
  const said = new TextDecoder().decode(answer).trim()
  const code = !posted.ok && /^[a-z]+(_[a-z]+){1,6}$/.test(said) ? ` It said ${said}.` : ''
  const isFinal = posted.ok || formatOf(webhook).finalStatuses.includes(posted.status ?? 0)
  return { ...posted, message: posted.message + code, isFinal }
}

/** A try as an admin is shown it. */
export function deliveryOf(
  { ok, status, message }: Sent,
  about: Pick<Delivery, 'event' | 'flightId' | 'tries'>,
  nextTryAt?: number,
): Delivery {
  const outcome = ok ? 'delivered' : nextTryAt ? 'retrying' : 'failed'
  const next = nextTryAt ? iso(nextTryAt) : null
  return { at: iso(Date.now()), ...about, outcome, status, message, nextTryAt: next }
}
