import { configOf } from '../config.ts'
import type { EventOf } from '../contract/events.ts'
import type { Flight } from '../contract/flight.ts'
import type { StoredWebhook, WebhookEvent } from '../contract/webhooks.ts'
import type { Env } from '../env.ts'
import { logError } from '../logger.ts'
import type { Stores } from '../store/blobs.ts'
import { type Courier, type Owed, retryAt } from './deliveries/courier.ts'
import { type OwedTrace, traceCourier } from './deliveries/trace.ts'
import { type OwedNotice, owedNotices, webhookCourier } from './deliveries/webhook.ts'

/** Each kind of delivery, by the start of its keys in storage. */
const COURIERS = { 'webhook/': webhookCourier, 'trace/': traceCourier }
type Kind = keyof typeof COURIERS

/** Names the last wait that was announced, since a restart publishes it again. */
const ANNOUNCED = 'announced'

/** A delivery that is being sent is looked at again this much later, in case we die. */
const RECHECK_MS = 15_000

/** The webhooks and traces that are still owed. They outlive their flight's journal. */
export class Outbox {
  readonly #owed = new Map<string, { kind: Kind; owed: Owed }>()
  readonly #sending = new Set<string>()
  #announced: unknown

  constructor(
    readonly kv: SyncKvStorage,
    readonly stores: Stores,
    readonly env: Env,
  ) {
    this.#announced = kv.get(ANNOUNCED)
    for (const kind of Object.keys(COURIERS) as Kind[])
      for (const [key, owed] of kv.list<Owed>({ prefix: kind })) this.#owed.set(key, { kind, owed })
  }

  get isEmpty(): boolean {
    return this.#owed.size === 0
  }

  /** When the alarm should next look. */
  get dueAt(): number {
    const times = Array.from(this.#owed, ([key, { owed }]) =>
      this.#sending.has(key) ? Date.now() + RECHECK_MS : owed.dueAt,
    )
    return Math.min(...times)
  }

  /** Call it for an ending only once D1 has it, since a trace is read from there. */
  add(event: EventOf<WebhookEvent>, flight: Flight, webhooks: StoredWebhook[]): void {
    const { tenant, id: flightId, traceContext } = flight
    const mark = `${flightId}/${event.seq}`
    if (this.#announced === mark) return
    const config = configOf(this.env)
    const notices = owedNotices(event, flight, webhooks, config)
    for (const notice of notices) this.#keep<OwedNotice>('webhook/', notice)
    if (event.type === 'flight.waiting' && notices.length > 0) {
      this.#announced = mark
      this.kv.put(ANNOUNCED, mark)
    }
    if (event.type === 'flight.ended' && config.traces) {
      const trace = { id: flightId, tenant, flightId, traceContext, sent: 0, tries: 0, dueAt: 0 }
      this.#keep<OwedTrace>('trace/', trace)
    }
  }

  /** Starts what is due, and calls `after` as each try ends. */
  send(after: () => void): void {
    for (const [key, { kind, owed }] of this.#owed) {
      if (owed.dueAt > Date.now() || this.#sending.has(key)) continue
      this.#sending.add(key)
      void this.#try(kind, owed).then(after)
    }
  }

  async #try(kind: Kind, given: Owed): Promise<void> {
    const courier = COURIERS[kind] as Courier<Owed>
    const key = kind + given.id
    let owed = given
    const saveProgress = (progress: Partial<Owed>): void => {
      owed = { ...owed, ...progress }
      this.#keep(kind, owed)
    }
    let dueAt: number | undefined
    try {
      dueAt = await courier.deliver(owed, {
        ...this.stores,
        config: configOf(this.env),
        saveProgress,
      })
    } catch (error) {
      logError(`${courier.name}.failed`, error, { flightId: owed.flightId })
      dueAt = retryAt(courier, owed)
    }
    this.#sending.delete(key)
    if (dueAt !== undefined) return this.#keep(kind, { ...owed, tries: owed.tries + 1, dueAt })
    this.#owed.delete(key)
    this.kv.delete(key)
  }

  #keep<T extends Owed>(kind: Kind, owed: T): void {
    this.#owed.set(kind + owed.id, { kind, owed })
    this.kv.put(kind + owed.id, owed)
  }
}
