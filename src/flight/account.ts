import type { NodeResult } from '../contract/node.ts'
import type { Quote, Reservation } from '../engine/budget.ts'
import { type Ask, askOf, type CapAccount, cutByCap, type Ruling } from '../engine/caps.ts'
import { failed, skipped } from '../engine/results.ts'
import { Notifier, until } from '../engine/waiting.ts'
import { isOpeningEvent } from '../flight-log/chunks.ts'
import { logError } from '../logger.ts'
import { spentBy } from '../store/open-spend.ts'
import type { CapLedger, Statement } from './cap-ledger.ts'
import { roomToGrow } from './capacity.ts'
import type { Session } from './session.ts'

/** A flight that starts later than this after its launch may have been asleep when a cap was set. */
const PROMPT_START_MS = 5000
const RETRY_MS = 500
/** The calls of one flight that stand in the ledger's line at a time. */
const MOST_ASKS = 64

interface Waiter {
  ask: Ask
  quote: Quote
  answer(answer: Reservation | NodeResult): void
}

/** What the ledger has to hear of again if it changes. */
function summaryOf({ month, spentUsd, reservedUsd, asks }: Statement): string {
  return JSON.stringify([month, spentUsd, reservedUsd, asks.map(({ id }) => id)])
}

/**
 * A flight's side of its key's and its tenant's caps. It holds money only while a call is open, so
 * a flight that waits holds none. It stores nothing: after a crash the journal says what was spent.
 */
export class FlightAccount implements CapAccount {
  isCapped: boolean
  /** Somebody wants the flight's usage as it now is. */
  isReportDue = false
  /** Whoever sets a cap tells the flights that run. One that slept or waited has to look for itself. */
  #isUpToDate: boolean
  readonly #learned = new Notifier()
  readonly #held = new Set<Reservation>()
  readonly #waiting = new Map<number, Waiter>()
  readonly #changed = new Notifier()
  readonly #exchanged = new Notifier()
  #failure: unknown
  /** How long the journal was when D1 was last given its usage. */
  #publishedEvents = 0
  #asked = 0
  #recorded: string | undefined
  #exchanging: Promise<void> | undefined
  /** Calls on one stub arrive in order, so an older statement cannot replace a newer one. */
  #ledger: DurableObjectStub<CapLedger> | undefined

  constructor(private readonly session: Session) {
    const { plan, events } = session.journal
    this.isCapped = plan.capped === true
    this.#isUpToDate =
      events.every(isOpeningEvent) && Date.now() - Date.parse(plan.createdAt) < PROMPT_START_MS
  }

  get isKnown(): boolean {
    return this.isCapped || this.#isUpToDate
  }

  async learn(signal: AbortSignal): Promise<void> {
    // After a wait or a restart the flight writes to D1 anyway, and that batch has the answer.
    while (!this.isKnown && !signal.aborted) {
      void this.session.review()
      await this.#learned.next(signal)
    }
  }

  /** Brings D1 up to what the flight has spent. With `isCapped`, its further calls reserve from a cap. */
  async report(isCapped: boolean): Promise<void> {
    const { journal, sync } = this.session
    this.isCapped ||= isCapped
    if (journal.flight.status === 'running' && journal.events.length > this.#publishedEvents) {
      this.isReportDue = true
      sync.request()
    }
    await this.session.settled()
  }

  /** Wraps a write of the flight's status and usage, which also reads whether it has a cap. */
  async publishing<T extends { isCapped: boolean }>(write: () => Promise<T>): Promise<T> {
    const isWaiting = this.session.journal.flight.status === 'waiting'
    if (isWaiting) this.#isUpToDate = false
    this.isReportDue = false
    const { length } = this.session.journal.events
    const read = await write()
    this.#publishedEvents = length
    this.isCapped ||= read.isCapped
    this.#isUpToDate = !isWaiting
    this.#learned.notify()
    return read
  }

  async reserve(quote: Quote, signal: AbortSignal): Promise<Reservation | NodeResult> {
    await roomToGrow(this.session.owner.env.CAPACITY, this.session, signal)
    const ask = askOf(++this.#asked, quote)
    let given: Reservation | NodeResult | undefined
    await until(signal, (resume) => {
      const answer = (answer: Reservation | NodeResult): void => {
        given = answer
        resume()
      }
      this.#waiting.set(ask.id, { ask, quote, answer })
      this.#exchangeSoon()
      return () => {
        this.#waiting.delete(ask.id)
        this.#changed.notify()
      }
    })
    return given ?? skipped(signal.reason)
  }

  /** Resolves once the ledger knows what is held, so that a flight cannot fall asleep on a reservation. */
  async settled(): Promise<void> {
    if (!this.isCapped) return
    this.#exchangeSoon()
    // Calls that wait keep the flight awake by themselves.
    while (this.#exchanging && this.#waiting.size === 0) {
      await this.#exchanged.next(new AbortController().signal)
      if (this.#failure) throw this.#failure
    }
  }

  #statement(): Statement {
    const { flight } = this.session.journal
    const sum = (amounts: number[]): number => amounts.reduce((total, usd) => total + usd, 0)
    // A call that a crash cut off is still open in the journal until the engine has charged it.
    const open = flight.nodes.flatMap(({ attempts }) => attempts.filter(({ endedAt }) => !endedAt))
    const held = sum(Array.from(this.#held, ({ usd }) => usd))
    return {
      tenant: flight.tenant,
      ...spentBy(flight),
      reservedUsd: Math.max(held, sum(open.map(({ reservedUsd }) => reservedUsd ?? 0))),
      openCalls: this.#held.size,
      asks: [...this.#waiting.values()].slice(0, MOST_ASKS).map(({ ask }) => ask),
    }
  }

  #exchangeSoon(): void {
    this.#changed.notify()
    this.#exchanging ??= this.#exchange()
  }

  /** One statement at a time, until the ledger has the latest and no call waits. */
  async #exchange(): Promise<void> {
    for (;;) {
      // By the next turn a call that has settled is journalled, and those that start together are all here.
      await scheduler.wait(0)
      const statement = this.#statement()
      const summary = summaryOf(statement)
      const isRecorded = summary === this.#recorded
      if (isRecorded && statement.asks.length === 0) break
      this.#failure = await this.#send(statement, isRecorded).catch((error) => error)
      this.#exchanged.notify()
      if (!this.#failure) continue
      logError('ledger.failed', this.#failure, { flightId: statement.flightId })
      this.#ledger = undefined
      this.#recorded = undefined
      // The closing write gives back whatever is left.
      if (this.session.journal.flight.endedAt) break
      await scheduler.wait(RETRY_MS)
    }
    this.#exchanging = undefined
    this.#exchanged.notify()
  }

  async #send(statement: Statement, mayWait: boolean): Promise<void> {
    this.#ledger ??= this.session.owner.env.LEDGERS.getByName(statement.tenant)
    const done = new AbortController()
    const answered: Promise<Ruling[]> = this.#ledger.exchange(statement, mayWait)
    // A wait for room is given up on any news, which may well be that room.
    const news = mayWait ? [this.#changed.next(done.signal)] : []
    const rulings = await Promise.race([answered, ...news]).finally(() => done.abort())
    if (!rulings) {
      // The ledger may have granted what nobody now takes, and the next statement gives that back.
      this.#recorded = undefined
      return
    }
    let reservedUsd = statement.reservedUsd
    for (const ruling of rulings) {
      if ('usd' in ruling) reservedUsd += ruling.usd
      const waiter = this.#waiting.get(ruling.id)
      waiter?.answer(
        'usd' in ruling ? this.#hold(waiter.quote, ruling) : failed('cap_reached', ruling.refusal),
      )
    }
    const asks = statement.asks.filter(({ id }) => !rulings.some((ruling) => ruling.id === id))
    this.#recorded = summaryOf({ ...statement, reservedUsd, asks })
  }

  #hold(
    quote: Quote,
    { usd, outputTokens }: Pick<Reservation, 'usd' | 'outputTokens'>,
  ): Reservation {
    const reservation: Reservation = {
      usd,
      outputTokens,
      whenCut: () => cutByCap(quote.nodeId, outputTokens),
      settle: () => {
        this.#held.delete(reservation)
        this.#exchangeSoon()
      },
    }
    this.#held.add(reservation)
    return reservation
  }
}
