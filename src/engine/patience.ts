import { DEFAULTS } from '../contract/limits.ts'
import type { AttemptEnd, Busy, Delay } from '../contract/node.ts'
import { iso } from '../util/ids.ts'
import { backoffMs } from './attempts.ts'
import type { ProviderLimits } from './provider.ts'

/**
 * How one model has refused one node's call so far. It is stored beside the journal and is
 * overwritten at each try, so that a long wait survives a restart and does not grow the log.
 */
export interface Refusals {
  count: number
  /** The patience used: pauses, and time in the queue while the model took no call at all. */
  waitedMs: number
  retryAt: number
  last: Pick<AttemptEnd, 'outcome' | 'message'> & { busy: Busy }
  /** An attempt is open in the journal, but no request is. A crash now has cost nothing. */
  isResting: boolean
}

export function patienceOf({ patienceMs }: ProviderLimits, busy: Busy): number {
  return patienceMs ?? DEFAULTS.patienceMs[busy === 'unreachable' ? 'unreachable' : 'busy']
}

/** The pause before the next try, or undefined if patience does not reach to it. */
export function pauseAfter(
  { count, waitedMs }: Pick<Refusals, 'count' | 'waitedMs'>,
  retryAfterMs: number,
  patienceMs: number,
  jitter: number,
): number | undefined {
  const left = patienceMs - waitedMs
  if (left <= 0 || retryAfterMs > left) return undefined
  return Math.min(left, Math.max(retryAfterMs, backoffMs(count, jitter)))
}

const REASONS: Record<Delay['reason'], string> = {
  cap: 'It is waiting for open calls to leave room under the monthly cap, to call',
  queued: 'It is waiting its turn at',
  throttled: 'It is being throttled by',
  overloaded: 'It is waiting out an overload or outage of',
  unreachable: 'It cannot reach',
}

export function delayOf(reason: Delay['reason'], model: string, until?: number): Delay {
  const message = `${REASONS[reason]} ${model}.`
  return { reason, model, message, until: until === undefined ? null : iso(until) }
}
