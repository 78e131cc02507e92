import type { EventOf } from '../contract/events.ts'
import type { Flight } from '../contract/flight.ts'
import type { NewWebhook, WebhookEvent } from '../contract/settings.ts'
import { log, logError } from '../logger.ts'
import type { Db } from '../store/db.ts'
import { deleteSetting, getSetting } from '../store/settings.ts'
import { isAllowedUrl } from '../tools/allowed-hosts.ts'

interface Delivery {
  /** The same on every try, so that a receiver can tell a repeat. */
  id: string
  tenant: string
  flightId: string
  webhookId: string
  body: string
  tries: number
  dueAt: number
}

const PREFIX = 'webhook/'
const ANNOUNCED = 'announced'
const TIMEOUT_MS = 15_000

/** The pause after each failed try. They add up to a little over a day. */
const PAUSE_SECONDS = [1, 5, 30, 120, 600, 1800, 3600, 7200, 14_400, 28_800, 32_400]

/** All that a webhook says of a flight. None of it is the flight's content. */
const TOLD: (keyof Flight)[] = [
  'id',
  'topologyId',
  'status',
  'verdict',
  'winner',
  'simulated',
  'usage',
  'waits',
  'squad',
  'project',
  'priority',
  'label',
  'metadata',
]

function bodyOf({ type, at }: EventOf<WebhookEvent>, flight: Flight): string {
  const told = Object.fromEntries(TOLD.map((field) => [field, flight[field]]))
  const data = { ...told, errorCode: flight.error?.code ?? null }
  return JSON.stringify({ type, timestamp: at, data })
}

/** Webhooks that a flight still owes. They outlive its journal. */
export class Outbox {
  readonly #owed: Map<string, Delivery>
  readonly #sending = new Set<string>()

  constructor(
    readonly kv: SyncKvStorage,
    readonly db: Db,
  ) {
    this.#owed = new Map(kv.list<Delivery>({ prefix: PREFIX }))
  }

  get isEmpty(): boolean {
    return this.#owed.size === 0
  }

  /** When the alarm should next look. One that is being sent is looked at again in case we die. */
  get dueAt(): number {
    const times = Array.from(this.#owed, ([key, { dueAt }]) =>
      this.#sending.has(key) ? Date.now() + TIMEOUT_MS : dueAt,
    )
    return Math.min(...times)
  }

  add(event: EventOf<WebhookEvent>, flight: Flight, webhooks: NewWebhook[]): void {
    const listening = webhooks.filter(({ events }) => events.includes(event.type))
    const announced = `${flight.id} ${event.seq}`
    if (listening.length === 0 || this.kv.get(ANNOUNCED) === announced) return
    this.kv.put(ANNOUNCED, announced)
    const { tenant, id: flightId } = flight
    for (const { id: webhookId } of listening) {
      const id = `msg_${flightId}_${event.seq}_${webhookId}`
      this.#keep({
        id,
        tenant,
        flightId,
        webhookId,
        body: bodyOf(event, flight),
        tries: 0,
        dueAt: 0,
      })
    }
  }

  /** Starts what is due, and calls `after` as each try ends. */
  send(allowedHosts: string[], after: () => void): void {
    for (const [key, delivery] of this.#owed) {
      if (delivery.dueAt > Date.now() || this.#sending.has(key)) continue
      this.#sending.add(key)
      void this.#try(key, delivery, allowedHosts).then(after)
    }
  }

  async #try(key: string, delivery: Delivery, allowedHosts: string[]): Promise<void> {
    const { flightId, webhookId, tries } = delivery
    const isOver = await this.#post(delivery, allowedHosts).catch((error) => {
      logError('webhook.failed', error, { flightId, webhookId })
      return false
    })
    this.#sending.delete(key)
    const pause = PAUSE_SECONDS[tries]
    if (!isOver && pause !== undefined) {
      return this.#keep({ ...delivery, tries: tries + 1, dueAt: Date.now() + pause * 1000 })
    }
    if (!isOver) log('webhook.abandoned', { flightId, webhookId })
    this.#owed.delete(key)
    this.kv.delete(key)
  }

  /** True if there is no need to try again. The webhook is read each time, as it may have gone. */
  async #post(
    { id, tenant, flightId, webhookId, body }: Delivery,
    allowedHosts: string[],
  ): Promise<boolean> {
    const webhook = await getSetting(this.db, tenant, 'webhook', webhookId)
    if (!webhook || !isAllowedUrl(new URL(webhook.url), allowedHosts)) return true
    const { Webhook } = await import('standardwebhooks')
    const now = new Date()
    const response = await fetch(webhook.url, {
      method: 'POST',
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
      body,
      headers: {
        'content-type': 'application/json',
        'webhook-id': id,
        'webhook-timestamp': `${Math.floor(now.getTime() / 1000)}`,
        'webhook-signature': new Webhook(webhook.secret).sign(id, now, body),
      },
    })
    await response.body?.cancel()
    log('webhook.answered', { flightId, webhookId, status: response.status })
    if (response.status === 410) await deleteSetting(this.db, tenant, 'webhook', webhookId)
    return response.ok || response.status === 410
  }

  #keep(delivery: Delivery): void {
    this.#owed.set(PREFIX + delivery.id, delivery)
    this.kv.put(PREFIX + delivery.id, delivery)
  }
}
