import { LRUCache } from 'lru-cache'
import type { TraceContext } from '../../contract/trace-context.ts'
import { logError } from '../../logger.ts'
import { type Courier, type Owed, retryAt } from './courier.ts'

export interface OwedTrace extends Owed {
  traceContext?: TraceContext
  /** How many of its spans the collector has taken. */
  sent: number
}

/**
 * The flights of this isolate whose traces wait for another try. Each keeps its object from the next
 * flight, so without a bound a dead collector would use up what `flight serve` can hold open.
 */
const waiting = new LRUCache<string, true>({ max: 500, ttl: 20 * 60_000 })

function hasRoomFor(flightId: string): boolean {
  waiting.purgeStale()
  return waiting.has(flightId) || waiting.size < waiting.max
}

export const traceCourier: Courier<OwedTrace> = {
  name: 'trace',
  pauseSeconds: [2, 15, 60, 180, 600],

  async deliver(owed, { config, saveProgress, ...stores }): Promise<number | undefined> {
    const { flightId } = owed
    if (!config.traces) return undefined
    // Loaded here, so that an engine without a collector does not pay for it at start-up.
    const { exportTrace } = await import('../../traces/export.ts')
    const context = { stores, settings: config.traces, redact: config.traces.redact }
    const refusal = await exportTrace(context, owed, (sent) => saveProgress({ sent }))
    const mayRetry = refusal?.mayPass && hasRoomFor(flightId)
    const dueAt = mayRetry ? retryAt(this, owed, refusal.retryAfterMs) : undefined
    if (dueAt) waiting.set(flightId, true)
    else waiting.delete(flightId)
    if (refusal) logError(dueAt ? 'trace.failed' : 'trace.dropped', refusal.message, { flightId })
    return dueAt
  },
}
