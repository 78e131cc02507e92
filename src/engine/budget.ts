import type { Flight } from '../contract/flight.ts'
import type { NodeResult } from '../contract/node.ts'
import { formatUsd } from './pricing.ts'
import { failed, skipped } from './results.ts'
import { Notifier, Semaphore, sleep } from './waiting.ts'

/** A limit that the budget has shrunk is never under this. */
const LEAST_TOKENS = 1024
/** Calls take turns rather than go side by side with less than this each, and all be cut short. */
const USEFUL_TOKENS = 4096
/** What is left is shared among this many calls at most. Further ones wait for their turn. */
export const MOST_SHARES = 8
/** No call is given less than this only so that money is kept back for another try. */
const ROOMY_TOKENS = 16_384

/** What one call would like to spend. */
export interface Need {
  outputTokens: number
  /** False if somebody chose the limit. The call then gets all of it, or is not made. */
  mayShrink: boolean
  worstCase(outputTokens: number): number
}

export interface Quote extends Need {
  nodeId: string
}

export interface Reservation {
  usd: number
  outputTokens: number
  /** The result of a node whose reply stopped at `outputTokens`, where it could have had more. */
  whenCut(): NodeResult
  /** Gives back what was reserved, and counts what was charged. */
  settle(costUsd: number): void
}

/** Money that calls reserve from: a flight's budget, or the caps over it. */
export interface Funds {
  /** Waits for other calls to settle if it must. A result means that the call cannot be made. */
  reserve(quote: Quote, signal: AbortSignal): Promise<Reservation | NodeResult>
}

/** Reserves from each in turn. The call gets as many tokens as all of them can pay for. */
export async function reserveFrom(
  [first, ...others]: [Funds, ...Funds[]],
  quote: Quote,
  signal: AbortSignal,
): Promise<Reservation | NodeResult> {
  const outer = await first.reserve(quote, signal)
  if ('status' in outer || others.length === 0) return outer
  const { outputTokens } = outer
  const inner = await reserveFrom(others as [Funds], { ...quote, outputTokens }, signal)
  if ('status' in inner) {
    outer.settle(0)
    return inner
  }
  const settle = (costUsd: number): void => {
    outer.settle(costUsd)
    inner.settle(costUsd)
  }
  return { ...inner, whenCut: (inner.outputTokens < outputTokens ? inner : outer).whenCut, settle }
}

function leastTokens({ outputTokens, mayShrink }: Need): number {
  return mayShrink ? Math.min(outputTokens, LEAST_TOKENS) : outputTokens
}

/** The smallest budget under which this call can be made. */
export function leastBudget(quote: Need): number {
  return quote.worstCase(leastTokens(quote))
}

/** How many of the tokens that a call would like can be had for `usd`. */
function tokensFor(usd: number, quote: Need): number {
  const { outputTokens, worstCase } = quote
  const [input, whole] = [worstCase(0), worstCase(outputTokens)]
  if (whole <= usd) return outputTokens
  if (leastBudget(quote) > usd) return 0
  // One token is held back, so that no rounding can pass `usd`.
  const bought = Math.floor(((usd - input) / (whole - input)) * outputTokens) - 1
  return Math.max(bought, leastTokens(quote))
}

/**
 * A call takes half of its share, where that leaves it room. One that is cut off, or reports no
 * usage, is charged all that it reserved, and the flight could not go on if that were everything.
 */
function tokensOfShare(usd: number, quote: Need): number {
  return Math.max(tokensFor(usd / 2, quote), Math.min(ROOMY_TOKENS, tokensFor(usd, quote)))
}

/** How money stands: what is not spent, how much of that is not reserved, and the calls that share it. */
interface Room {
  rest: number
  free: number
  callers: number
}

/** The call's share of the rest, or 0 if it should wait. */
export function tokensNow(quote: Need, { rest, free, callers }: Room): number {
  const needed = Math.min(USEFUL_TOKENS, tokensFor(rest, quote))
  const share = tokensOfShare(rest / Math.min(callers, MOST_SHARES), quote)
  const affordable = tokensFor(free, quote)
  if (!quote.mayShrink) return affordable
  return affordable < needed ? 0 : Math.min(affordable, Math.max(needed, share))
}

/** A flight's money. Spend cannot pass the limit, since each call first reserves its worst case. */
export class Budget implements Funds {
  #spent: number
  readonly #held = new Set<Reservation>()
  #heldUsd = 0
  /** The calls that hold a reservation or wait for one. */
  #callers = 0
  readonly #line = new Semaphore(1)
  readonly #settled = new Notifier()

  /** No call of `flight` may be open. */
  constructor(
    readonly limitUsd: number,
    flight: Flight,
  ) {
    this.#spent = flight.nodes
      .flatMap(({ attempts }) => attempts)
      .reduce((sum, { usage }) => sum + (usage.costUsd ?? 0), 0)
  }

  async reserve(quote: Quote, signal: AbortSignal): Promise<Reservation | NodeResult> {
    this.#callers++
    const isAmple = quote.worstCase(quote.outputTokens) * MOST_SHARES * 2 <= this.#free
    // Nodes that start together must all be counted before any of them takes its share.
    if (quote.mayShrink && !isAmple) await sleep(0, signal)
    const answer = await this.#line.hold(1, signal, () => this.#waitForRoom(quote, signal))
    if ('status' in answer) this.#callers--
    return answer
  }

  get #rest(): number {
    return this.limitUsd - this.#spent
  }

  get #free(): number {
    return this.#rest - this.#heldUsd
  }

  async #waitForRoom(quote: Quote, signal: AbortSignal): Promise<Reservation | NodeResult> {
    for (let wasIdle = false; !signal.aborted; ) {
      const outputTokens = tokensNow(quote, {
        rest: this.#rest,
        free: this.#free,
        callers: this.#callers,
      })
      if (outputTokens > 0) return this.#hold(quote, outputTokens)
      if (this.#held.size === 0 && wasIdle) return this.#refusal(quote)
      // The call that just settled may have decided the flight, which then needs no more money.
      wasIdle = this.#held.size === 0
      await (wasIdle ? sleep(0, signal) : this.#settled.next(signal))
    }
    return skipped(signal.reason)
  }

  #hold(quote: Quote, outputTokens: number): Reservation {
    const usd = quote.worstCase(outputTokens)
    const reservation: Reservation = {
      usd,
      outputTokens,
      whenCut: () =>
        failed(
          'budget_exceeded',
          `The reply of "${quote.nodeId}" was cut at ${outputTokens} tokens, which is what its share of the ${formatUsd(this.limitUsd)} budget could buy. Raise budgetUsd, or lower the effort.`,
        ),
      settle: (costUsd) => {
        this.#held.delete(reservation)
        // Set afresh, or the dust of many sums could refuse a call that just fits.
        this.#heldUsd = this.#held.size > 0 ? this.#heldUsd - usd : 0
        this.#callers--
        this.#spent += costUsd
        this.#settled.notify()
      },
    }
    this.#held.add(reservation)
    this.#heldUsd += usd
    return reservation
  }

  #refusal(quote: Quote): NodeResult {
    const remedy = quote.mayShrink ? '' : ", or lower the node's maxOutputTokens"
    return failed(
      'budget_exceeded',
      `"${quote.nodeId}" could cost ${formatUsd(leastBudget(quote))}, and ${formatUsd(this.#rest)} of the ${formatUsd(this.limitUsd)} budget is left. Raise budgetUsd${remedy}.`,
    )
  }
}
