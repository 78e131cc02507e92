import type { Attempt, Outcome } from '../contract/node.ts'

export type Step =
  { type: 'call'; model: string; notBefore: number } | { type: 'fail'; last: Attempt }

/**
 * How many times a model may end a turn this way before it is given up. What is not listed would
 * only happen again, so it gets one try.
 */
const TRIES: Partial<Record<Outcome, number>> = {
  rate_limited: 4,
  provider_error: 4,
  cut_off: 4,
  lease_expired: 4,
  timeout: 2,
  empty: 2,
  agent_failed: 2,
  invalid: 2,
}

/** However the failures are mixed. */
const MOST_TRIES = 6
export const MOST_INTERRUPTIONS = 3
const LONGEST_RETRY_AFTER_MS = 60_000
const FIRST_BACKOFF_MS = 400

/** Failures that are the provider's load or the network's, and so are worth a pause. */
const BACKS_OFF: Outcome[] = ['rate_limited', 'provider_error', 'cut_off']

const count = (attempts: Attempt[], outcome: Outcome | null): number =>
  attempts.filter((attempt) => attempt.outcome === outcome).length

/**
 * The one retry layer: what a node does after these attempts. It reads only the journal, so a
 * restart changes nothing. `models` is the node's own, then its fallbacks; `jitter` is from 0 to 1.
 */
export function next(models: string[], attempts: Attempt[], jitter: number): Step {
  const last = attempts.at(-1)
  if (!last) return { type: 'call', model: models[0] as string, notBefore: 0 }
  const { model, outcome, retryAfterMs = 0 } = last
  const again: Step = { type: 'call', model, notBefore: 0 }
  if (outcome === null || outcome === 'tool_use' || outcome === 'aborted') return again
  if (outcome === 'interrupted') {
    return count(attempts, outcome) <= MOST_INTERRUPTIONS ? again : { type: 'fail', last }
  }
  const onModel = attempts.filter(
    (attempt) => attempt.model === model && attempt.outcome !== 'interrupted',
  )
  const thisTurn = onModel.slice(
    onModel.findLastIndex((attempt) => attempt.outcome === 'tool_use') + 1,
  )
  const tried = count(outcome === 'invalid' ? onModel : thisTurn, outcome)
  if (
    tried < (TRIES[outcome] ?? 1) &&
    thisTurn.length < MOST_TRIES &&
    retryAfterMs <= LONGEST_RETRY_AFTER_MS
  ) {
    if (!BACKS_OFF.includes(outcome)) return again
    const backoff = FIRST_BACKOFF_MS * 2 ** (thisTurn.length - 1) * (0.5 + jitter)
    return {
      ...again,
      notBefore: Date.parse(last.endedAt as string) + Math.max(backoff, retryAfterMs),
    }
  }
  const fallback = models[models.indexOf(model) + 1]
  return fallback ? { type: 'call', model: fallback, notBefore: 0 } : { type: 'fail', last }
}
