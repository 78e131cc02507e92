import type { Config } from '../config.ts'
import type { EventOf, JournalEvent, NewEvent } from '../contract/events.ts'
import { type Flight, type FlightResult, isOver } from '../contract/flight.ts'
import type { WaitQuery } from '../contract/requests.ts'
import type { StoredWebhook, WebhookEvent } from '../contract/webhooks.ts'
import { failedOutcome } from '../engine/decide.ts'
import { fly } from '../engine/fly.ts'
import { CANCELLED } from '../engine/results.ts'
import { Notifier } from '../engine/waiting.ts'
import type { Env } from '../env.ts'
import { storedLength } from '../flight-log/chunks.ts'
import { isIdle } from '../flight-log/standing.ts'
import { log, logError } from '../logger.ts'
import type { Stores } from '../store/blobs.ts'
import { FlightAccount } from './account.ts'
import { admitWaking, isAtCapacity, noteUse } from './capacity.ts'
import { D1Sync } from './d1-sync.ts'
import { engineHostOf } from './engine-host.ts'
import { Feed } from './feed.ts'
import type { Journal } from './journal.ts'
import { Leases } from './leases.ts'
import { Publisher } from './publisher.ts'
import { Waits } from './waits.ts'

/** What a session needs of the object that holds it. */
export interface SessionOwner extends Stores {
  env: Env
  config: Config
  /** The session's `alarmAt` may have changed. */
  rearm(): void
  announce(event: EventOf<WebhookEvent>, flight: Flight, webhooks: StoredWebhook[]): void
  /** Whether no delivery is waiting to go out. */
  owesNothing(): boolean
  /** D1 has the whole flight, and the journal can go. `isFreed` if D1 also counts the object as free. */
  release(isFreed: boolean): void
}

/** An object that dies with work in hand is woken within this long. */
export const WATCHDOG_MS = 15_000

/** Lets the engine finish reacting to what has just been journalled. */
function nextTurn(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 0))
}

/** A flight while its object is awake: the engine, wired to the journal, viewers, waits and D1. */
export class Session {
  readonly feed: Feed
  readonly waits: Waits
  readonly leases: Leases
  readonly sync: D1Sync
  readonly account: FlightAccount
  /** Work that no node waits for, but that is over before the ending is published. */
  readonly tidying: Promise<void>[] = []
  readonly #stop = new AbortController()
  readonly #statusChanged = new Notifier()
  #flying: Promise<void> | undefined
  #loading: Promise<void> | undefined
  /** The engine is needed, but has not yet got its sources from R2. */
  #lacksSources = false
  #review: Promise<void> | undefined
  #waiters = 0
  #isBroken = false

  constructor(
    readonly journal: Journal,
    readonly owner: SessionOwner,
  ) {
    this.feed = new Feed(journal.events, owner.config.redactKeysInPieces)
    this.waits = new Waits(journal, (entry) => this.record(entry))
    this.leases = new Leases(this.waits, owner.config.leaseMs)
    this.account = new FlightAccount(this)
    const publisher = new Publisher(this)
    this.sync = new D1Sync(journal.plan.id, () => publisher.publish(), owner.rearm)
    if (isOver(journal.flight)) this.#flying = Promise.resolve()
    else if (!journal.logged.stored) this.#flying = this.#fly()
    // A flight that only waits can be viewed without its engine, and so without its sources.
    else if (!isIdle(journal.flight)) void this.resumeOrLog()
  }

  /** Resolves once the engine runs and has rejoined its waits. Call it before ending one. */
  async resume(): Promise<void> {
    if (!this.#flying) {
      this.#loading ??= this.#loadAndFly().finally(() => {
        this.#loading = undefined
      })
    }
    await this.#loading
  }

  /** Says whether the engine runs. If it does not, the watchdog tries again. */
  async resumeOrLog(): Promise<boolean> {
    try {
      await this.resume()
      return true
    } catch (error) {
      if (!isAtCapacity(error))
        logError('sources.failed', error, { flightId: this.journal.plan.id })
      return false
    }
  }

  async #loadAndFly(): Promise<void> {
    const { journal, owner } = this
    this.#lacksSources = true
    admitWaking(owner.env.CAPACITY, journal.plan, storedLength(journal.logged))
    const loaded = journal.loadSources(owner)
    noteUse(owner.env.CAPACITY, journal.plan, this)
    await loaded
    this.#lacksSources = false
    this.#flying ??= this.#fly()
    await this.review()
  }

  get isStalled(): boolean {
    return this.#lacksSources && !this.#flying
  }

  /** The watchdog while there is work in hand, and only a deadline while the flight just waits. */
  get alarmAt(): number {
    const { flight } = this.journal
    // Before the deadlines: one that has passed would ring at once, for as long as R2 is away.
    if (this.isStalled) return Date.now() + WATCHDOG_MS
    const isParked = isIdle(flight) && !this.#review && !this.sync.isBehind
    const deadlines = flight.waits.map(({ deadline }) => Date.parse(deadline))
    return Math.min(isParked ? Infinity : Date.now() + WATCHDOG_MS, this.sync.retryAt, ...deadlines)
  }

  /** Whether work or a viewer keeps it in memory. A flight that only waits is evicted. */
  get isInUse(): boolean {
    return this.alarmAt <= Date.now() + WATCHDOG_MS || this.feed.isWatched || this.#waiters > 0
  }

  /** The flight once it has ended or needs a person, or as it stands after `wait` seconds. */
  async view({ wait, until }: WaitQuery): Promise<Flight> {
    const isReady = ({ status }: Flight): boolean =>
      status !== 'running' && !(status === 'waiting' && until === 'ended')
    if (wait > 0 && !isReady(this.journal.flight)) {
      const patience = new AbortController()
      const timer = setTimeout(() => patience.abort(), wait * 1000)
      this.#waiters++
      while (!patience.signal.aborted && !isReady(this.journal.flight))
        await this.#statusChanged.next(patience.signal)
      this.#waiters--
      clearTimeout(timer)
    }
    // So that whoever hears of an end or a wait also finds it in lists, usage and receipts.
    if (this.journal.flight.status !== 'running') await this.settled()
    return this.journal.flight
  }

  /** Resolves once the engine has reacted to all that is journalled, and D1 has been told. */
  async settled(): Promise<void> {
    await this.#review
    await this.sync.settled()
  }

  /** Once the engine has done all that it can at once: says if only people are left, and tells D1. */
  review(): Promise<void> {
    this.#review ??= nextTurn().then(() => {
      this.#review = undefined
      const { flight } = this.journal
      const needsOnlyPeople = isIdle(flight) && flight.waits.every(({ kind }) => kind === 'person')
      if (needsOnlyPeople && flight.status === 'running') this.record({ type: 'flight.waiting' })
      this.sync.request()
    })
    return this.#review
  }

  async cancel(): Promise<void> {
    this.#stop.abort(CANCELLED)
    // An engine that is already stopped sends nothing, so it can do without its sources.
    this.#flying ??= this.#fly()
    await this.#flying
  }

  record(entry: NewEvent): void {
    // After a fault of our own has ended the flight, whatever was still running must not add to it.
    if (this.#isBroken) return
    const event = this.journal.append(entry)
    this.feed.onEvent(event)
    this.leases.onEvent(event)
    this.#log(event)
    if (event.type.startsWith('flight.')) this.#statusChanged.notify()
    const changesWaits =
      event.type.startsWith('wait.') || (event.type === 'node.ended' && this.waits.open.length > 0)
    if (event.type === 'flight.ended') this.sync.request()
    else if (changesWaits) void this.review()
    else return
    this.owner.rearm()
  }

  #log(event: JournalEvent): void {
    const { id: flightId, tenant, topologyId, usage } = this.journal.flight
    if (event.type === 'attempt.ended' && !['ok', 'tool_use', 'aborted'].includes(event.outcome)) {
      log('attempt.failed', { flightId, nodeId: event.nodeId, outcome: event.outcome })
    } else if (event.type === 'flight.ended') {
      const { status, error } = event
      log(event.type, {
        flightId,
        tenant,
        topologyId,
        status,
        code: error?.code,
        costUsd: usage.costUsd,
      })
    }
  }

  async #fly(): Promise<void> {
    try {
      this.record({ type: 'flight.ended', ...(await fly(engineHostOf(this), this.#stop.signal)) })
    } catch (error) {
      logError('flight.broke', error, { flightId: this.journal.plan.id })
      this.#stop.abort(BROKEN.error)
      await nextTurn()
      this.record({ type: 'flight.ended', ...BROKEN })
      this.#isBroken = true
    }
  }
}

const BROKEN: FlightResult = failedOutcome({
  code: 'internal',
  message: 'The engine hit a fault of its own. Its log has the details.',
})
