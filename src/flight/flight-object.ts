import { DurableObject } from 'cloudflare:workers'
import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import { configOf } from '../config.ts'
import { isOver } from '../contract/flight.ts'
import { Problem, type ProblemBody } from '../contract/problem.ts'
import type { WaitQuery } from '../contract/requests.ts'
import type { Completion, Lease } from '../contract/runner.ts'
import type { Env } from '../env.ts'
import { log, logError } from '../logger.ts'
import type { Stores } from '../store/blobs.ts'
import { readChunks } from '../store/chunks.ts'
import { connect } from '../store/db.ts'
import { findObject, freeObject, retireObject } from '../store/objects.ts'
import type { FlightRef } from '../util/ids.ts'
import { admitWaking, forget, isAtCapacity, noteUse } from './capacity.ts'
import { type Ballot, decide } from './decisions.ts'
import { type FlightJson, serializeFlight } from './flight-json.ts'
import { Journal } from './journal.ts'
import type { Holder } from './leases.ts'
import { Outbox } from './outbox.ts'
import { Session, WATCHDOG_MS } from './session.ts'
import { SSE_HEADERS } from './sse.ts'

/** A refusal travels as a value, since RPC keeps nothing of an error but its message. */
export type Answer<T> =
  { value: T } | { problem: ProblemBody; retryAfterSeconds?: number } | { closed: true }

/** The first lines of a flight's log, handed over by its launch. At the time `at`, it had not started. */
export interface Handover {
  opening: string
  at: number
}

/** An opening that took longer than this to come may be for a flight that has since run and gone. */
const FRESH_MS = 5000

/** An object that gets its next flight within this long is spared emptying and making its database. */
const TIDY_MS = 1000

/** Holds the id of an ended flight for as long as D1 still counts this object as that flight's. */
const UNFREED = 'unfreed'

/** Holds the ids of the flights that were sent to another object. A caller may still come here for one. */
const MOVED = 'moved'

/**
 * Flies one flight at a time. It is only wiring: any call wakes the flight from its journal, or, if
 * there is none and D1 says that the flight is unfinished, starts it. Once D1 has the ending, it
 * answers `closed`, and D1 may hand the object to the tenant's next flight.
 */
export class FlightObject extends DurableObject<Env> {
  readonly #stores: Stores = { db: connect(this.env.DB), bucket: this.env.BUCKET }
  readonly #outbox: Outbox = new Outbox(this.ctx.storage.kv, this.#stores, this.env)
  /** Two callers must not both find no session, and both begin one. */
  readonly #opening = pLimit(1)
  #session: Session | undefined
  #isJournalRead = false
  /** The flight that ended last, and those of its keys that are still stored. */
  #last: { id: string; keys: string[] } | undefined
  readonly #justEnded = new LRUCache<string, true>({ max: 1000 })
  readonly #movedAway = new Set(this.ctx.storage.kv.get<string[]>(MOVED))
  #unfreed = this.ctx.storage.kv.get<string>(UNFREED)
  #armedAt: number | undefined
  #tidyTimer: ReturnType<typeof setTimeout> | undefined

  /** `handover` saves reading the opening back from D1, where it has just been written. */
  view(ref: FlightRef, query: WaitQuery, handover?: Handover): Promise<Answer<FlightJson>> {
    return this.#with(ref, (session) => serializeView(session, query), handover)
  }

  /** Says whether the flight has ended, once D1 has had the chance to hear of it. */
  wake(ref: FlightRef): Promise<Answer<boolean>> {
    return this.#with(ref, async (session) => isOver(await session.view({ wait: 0 })))
  }

  report(ref: FlightRef, isCapped: boolean): Promise<Answer<void>> {
    return this.#with(ref, ({ account }) => account.report(isCapped))
  }

  cancel(ref: FlightRef): Promise<Answer<FlightJson>> {
    return this.#with(ref, async (session) => {
      await session.cancel()
      return serializeView(session, { wait: 0 })
    })
  }

  decide(ref: FlightRef, ballot: Ballot): Promise<Answer<void>> {
    return this.#withEngine(ref, async (session) => {
      decide(session.waits, ballot)
      await session.settled()
    })
  }

  lease(ref: FlightRef, holder: Holder): Promise<Answer<Omit<Lease, 'leaseToken'> | undefined>> {
    return this.#withEngine(ref, ({ leases }) => leases.grant(holder))
  }

  leasedPatch(ref: FlightRef, holder: Holder): Promise<Answer<Lease['patch']>> {
    return this.#withEngine(ref, ({ leases }) => leases.patchOf(holder))
  }

  heartbeat(ref: FlightRef, holder: Holder): Promise<Answer<string>> {
    return this.#withEngine(ref, ({ leases }) => leases.heartbeat(holder))
  }

  complete(ref: FlightRef, holder: Holder, result: Completion): Promise<Answer<void>> {
    return this.#withEngine(ref, ({ leases }) => leases.complete(holder, result))
  }

  /**
   * The live events, by HTTP so that they pass through the worker unread. 410 means `closed`. A
   * launch posts its opening.
   */
  override async fetch(request: Request): Promise<Response> {
    const query = Object.fromEntries(new URL(request.url).searchParams)
    const { tenant = '', id = '', after, at } = query
    const handover = at ? { opening: await request.text(), at: Number(at) } : undefined
    const answer = await this.#with(
      { tenant, id },
      ({ journal, feed }) =>
        isOver(journal.flight) && Number(after) >= journal.events.length
          ? new Response(null, { status: 204 })
          : new Response(feed.stream(Number(after)), { headers: SSE_HEADERS }),
      handover,
    )
    if ('problem' in answer) return Response.json(answer.problem, { status: answer.problem.status })
    return 'value' in answer ? answer.value : new Response(null, { status: 410 })
  }

  /** Arms itself again first, and never waits for the flight: an alarm that throws is soon given up. */
  override async alarm(): Promise<void> {
    this.#arm(Date.now() + WATCHDOG_MS)
    try {
      const session = this.#session ?? (await this.#opening(() => this.#resume()))
      const isDue = session?.waits.open.some(({ deadline }) => Date.parse(deadline) <= Date.now())
      if ((isDue || session?.isStalled) && (await session?.resumeOrLog())) session?.waits.expire()
      if (session?.sync.isBehind) session.sync.request()
      this.#sendOwed()
    } catch (error) {
      if (!isAtCapacity(error)) logError('alarm.failed', error)
    }
  }

  async #with<T>(
    ref: FlightRef,
    work: (session: Session) => T | Promise<T>,
    handover?: Handover,
  ): Promise<Answer<T>> {
    try {
      const session =
        this.#session?.journal.plan.id === ref.id
          ? this.#session
          : await this.#opening(() => this.#open(ref, handover))
      if (session) noteUse(this.env.CAPACITY, session.journal.plan, session)
      return session?.journal.plan.tenant === ref.tenant
        ? { value: await work(session) }
        : { closed: true }
    } catch (error) {
      if (error instanceof Problem)
        return { problem: error.toJSON(), retryAfterSeconds: error.retryAfterSeconds }
      throw error
    }
  }

  #withEngine<T>(ref: FlightRef, work: (session: Session) => T | Promise<T>): Promise<Answer<T>> {
    return this.#with(ref, async (session) => {
      await session.resume()
      return work(session)
    })
  }

  /** The session of the flight that the journal holds, if it holds one. */
  async #resume(ref?: FlightRef): Promise<Session | undefined> {
    if (this.#isJournalRead) return this.#session
    admitWaking(this.env.CAPACITY, ref)
    const journal = Journal.open(this.ctx.storage.kv)
    if (journal) {
      log('flight.resumed', { flightId: journal.plan.id })
      const session = this.#begin(journal)
      // Let the engine rejoin its waits before anybody asks to end one.
      await session.review()
      this.#session = session
    }
    this.#isJournalRead = true
    return this.#session
  }

  async #open(ref: FlightRef, handover?: Handover): Promise<Session | undefined> {
    const current = await this.#resume(ref)
    if (current?.journal.plan.id === ref.id) return current
    if (this.#justEnded.has(ref.id)) return undefined
    if (this.#movedAway.has(ref.id)) return this.#moveAway(ref)
    if (current) await this.#makeWay(current, ref)
    if (this.#session) return undefined
    admitWaking(this.env.CAPACITY, ref)
    const opening =
      handover && Date.now() - handover.at < FRESH_MS
        ? [handover.opening]
        : await Array.fromAsync(readChunks(this.#stores, ref, 'opening'))
    if (opening.length === 0) return undefined
    this.#eraseLast()
    if (this.#last) forget(this.#last.id)
    this.#session = this.#begin(Journal.create(this.ctx.storage.kv, opening))
    return this.#session
  }

  /** Handles a request for a flight other than the current one, usually one that ended long ago. */
  async #makeWay({ journal, sync }: Session, other: FlightRef): Promise<void> {
    if (isOver(journal.flight)) {
      // D1 hands an object on as it takes the ending, which can be before the object hears of it.
      sync.request()
      await sync.settled()
    }
    if (!this.#session || !(await findObject(this.#stores.db, other))) return
    // Two unfinished flights have one object if D1 was restored from a backup. An ended one is about to leave.
    if (isOver(journal.flight)) throw new Error('The object is busy with another flight.')
    await this.#moveAway(other)
  }

  /** Throws, so that the caller looks the flight's object up again. */
  async #moveAway({ id }: FlightRef): Promise<never> {
    this.ctx.storage.kv.put(MOVED, [...this.#movedAway.add(id)])
    await retireObject(this.#stores.db, id)
    throw new Error('The flight has moved to another object.')
  }

  #begin(journal: Journal): Session {
    const config = configOf(this.env)
    const session = new Session(journal, {
      env: this.env,
      ...this.#stores,
      config,
      rearm: () => this.#rearm(),
      announce: (event, flight, webhooks) => {
        this.#outbox.add(event, flight, webhooks)
        this.#sendOwed()
      },
      owesNothing: () => this.#outbox.isEmpty,
      release: (isFreed) => this.#release(journal, isFreed),
    })
    noteUse(this.env.CAPACITY, journal.plan, session)
    clearTimeout(this.#tidyTimer)
    // Before the first request can leave, or a crash could leave nothing to wake the flight.
    const dueAt = Math.min(session.alarmAt, Date.now() + WATCHDOG_MS)
    if (dueAt < (this.#armedAt ?? Infinity)) this.#arm(dueAt)
    return session
  }

  #release(journal: Journal, isFreed: boolean): void {
    const { id } = journal.plan
    noteUse(this.env.CAPACITY, journal.plan)
    this.#session = undefined
    this.#justEnded.set(id, true)
    // Erased with the object's next write, so that the caller does not wait for one more.
    this.#last = { id, keys: journal.keys }
    if (isFreed) return
    this.#eraseLast()
    this.#unfreed = id
    this.ctx.storage.kv.put(UNFREED, id)
  }

  #eraseLast(): void {
    for (const key of this.#last?.keys.splice(0) ?? []) this.ctx.storage.kv.delete(key)
  }

  #sendOwed(): void {
    this.#outbox.send(() => this.#rearm())
    this.#rearm()
  }

  get #dueAt(): number {
    const unread = this.#isJournalRead ? Infinity : Date.now() + WATCHDOG_MS
    return Math.min(this.#session?.alarmAt ?? unread, this.#outbox.dueAt)
  }

  /** Keeps the alarm at the next thing due. With nothing due, the object is free, and soon empties itself. */
  #rearm(): void {
    const wanted = this.#dueAt
    if (wanted === Infinity) {
      clearTimeout(this.#tidyTimer)
      this.#tidyTimer = setTimeout(() => this.#tidy(), this.#unfreed ? 0 : TIDY_MS)
    } else if (
      this.#armedAt === undefined ||
      wanted < this.#armedAt ||
      wanted > this.#armedAt + WATCHDOG_MS
    ) {
      this.#arm(wanted)
    }
  }

  /** Frees the object in D1, then empties its storage. If that fails or it is busy, the alarm tries again. */
  async #tidy(): Promise<void> {
    if (this.#dueAt !== Infinity) return
    const flightId = this.#unfreed
    if (flightId) {
      try {
        await freeObject(this.#stores.db, flightId)
      } catch (error) {
        return logError('freeing.failed', error, { flightId })
      }
      if (this.#unfreed === flightId) this.#unfreed = undefined
      return this.#rearm()
    }
    this.#armedAt = undefined
    this.#last = undefined
    this.#empty()
  }

  /** Keeps only which flights have moved: an object that forgot one would start it a second time. */
  #empty(): void {
    const { storage } = this.ctx
    if (this.#movedAway.size === 0) return void storage.deleteAll()
    for (const [key] of [...storage.kv.list()]) if (key !== MOVED) storage.kv.delete(key)
    void storage.deleteAlarm()
  }

  #arm(time: number): void {
    this.#armedAt = time
    void this.ctx.storage.setAlarm(Math.max(time, 1))
  }
}

async function serializeView(session: Session, query: WaitQuery): Promise<FlightJson> {
  return serializeFlight(await session.view(query), session.journal.size, query.brief)
}
