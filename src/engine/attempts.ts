import type { Adjustment, Attempt, Outcome } from '../contract/node.ts'
import { doublingPause } from '../util/backoff.ts'

export interface CallStep {
  type: 'call'
  model: string
  notBefore: number
  /** Whether another model is still to be tried, should this one be busy. */
  hasFallback: boolean
  /** For how long the attempt stays open through further refusals, if the provider's patience lasts. */
  patientMs: number
}

export type Step = CallStep | { type: 'fail'; last: Attempt }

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

/** However the failures are mixed. Refusals that cost nothing are counted apart. */
const MOST_TRIES = 6
/** A busy model gets this many attempts. The last is patient, unless a fallback is left. */
const BUSY_TRIES = 4
/** The pause after each restart that cuts a call off, so that a run of quick ones cannot use them all. */
const RESUME_PAUSES_MS = [0, 3000, 15_000]
export const MOST_INTERRUPTIONS: number = RESUME_PAUSES_MS.length
const LONGEST_RETRY_AFTER_MS = 60_000
/** Where several models are busy, each is waited for this long in turn, since any may be back first. */
const TURN_MS = 20_000
const BACKOFF_MS = { first: 400, longest: 8000 }

/** Failures that are the provider's load or the network's, and so are worth a pause. */
const BACKS_OFF: Outcome[] = ['rate_limited', 'provider_error', 'cut_off']

export function backoffMs(tries: number, jitter: number): number {
  return doublingPause(tries - 1, BACKOFF_MS.first, BACKOFF_MS.longest) * (0.5 + jitter)
}

const count = (attempts: Attempt[], outcome: Outcome | null): number =>
  attempts.filter((attempt) => attempt.outcome === outcome).length

/** The ways in which this model's server has asked for the node's requests to change. */
export function adjustmentOf(attempts: Attempt[], model: string): Adjustment {
  return Object.assign({}, ...attempts.map((one) => one.model === model && one.adjust))
}

/** What one model's attempts allow: to go on, to be waited for if no other will answer, or nothing. */
function standingOf(attempts: Attempt[], model: string): 'untried' | 'usable' | 'busy' | 'spent' {
  const own = attempts.filter((one) => one.model === model && one.outcome !== 'interrupted')
  const last = own.at(-1)
  if (!last) return 'untried'
  const { outcome, retryAfterMs = 0 } = last
  if (outcome === null || outcome === 'tool_use' || outcome === 'aborted') return 'usable'
  if (last.gaveUp) return 'spent'
  const turn = thisTurn(own)
  const isSoon = retryAfterMs <= LONGEST_RETRY_AFTER_MS
  if (last.busy) return isSoon && refusalsIn(turn) < BUSY_TRIES ? 'usable' : 'busy'
  const failures = turn.filter(({ busy }) => !busy)
  if (failures.length >= MOST_TRIES || !isSoon) return 'spent'
  const before = adjustmentOf(own.slice(0, -1), model)
  const changes = Object.entries(last.adjust ?? {})
  if (changes.some(([field, value]) => before[field as keyof Adjustment] !== value)) return 'usable'
  // A reply is kept where the conversation goes on from it, as when a shorter one is asked for.
  const isCorrected = last.reply !== undefined
  const tries = TRIES[outcome] ?? (isCorrected ? 2 : 1)
  return count(isCorrected ? own : failures, outcome) < tries ? 'usable' : 'spent'
}

function thisTurn(attempts: Attempt[]): Attempt[] {
  return attempts.slice(attempts.findLastIndex(({ outcome }) => outcome === 'tool_use') + 1)
}

const refusalsIn = (attempts: Attempt[]): number => attempts.filter(({ busy }) => busy).length

/**
 * The one retry layer: what a node does after these attempts. It reads only the journal, so a
 * restart changes nothing. `models` is the node's own, then its fallbacks; `jitter` is from 0 to 1.
 */
export function next(models: string[], attempts: Attempt[], now: number, jitter: number): Step {
  const last = attempts.at(-1)
  const interruptions = last?.outcome === 'interrupted' ? count(attempts, 'interrupted') : 0
  if (interruptions > MOST_INTERRUPTIONS) return { type: 'fail', last: last as Attempt }
  const standing = new Map(models.map((model) => [model, standingOf(attempts, model)]))
  const first = (wanted: string): string | undefined =>
    models.find((model) => standing.get(model) === wanted)
  const lastTry = (model: string): number => attempts.findLastIndex((one) => one.model === model)
  const busy = models
    .filter((model) => standing.get(model) === 'busy')
    .sort((one, other) => lastTry(one) - lastTry(other))
  const model = first('usable') ?? first('untried') ?? busy[0]
  if (model === undefined) return { type: 'fail', last: last as Attempt }
  const turn = thisTurn(attempts.filter((attempt) => attempt.model === model))
  const hasFallback = models.some((other) => other !== model && standing.get(other) === 'untried')
  const isPatient = !hasFallback && refusalsIn(turn) >= BUSY_TRIES - 1
  const stayMs = busy.some((other) => other !== model) ? TURN_MS : Infinity
  const pauses = last?.model === model && !last.busy && BACKS_OFF.includes(last.outcome as Outcome)
  const notBefore = pauses
    ? Date.parse(last.endedAt as string) +
      Math.max(backoffMs(turn.length - refusalsIn(turn), jitter), last.retryAfterMs ?? 0)
    : now + (RESUME_PAUSES_MS[interruptions - 1] ?? 0)
  return { type: 'call', model, notBefore, hasFallback, patientMs: isPatient ? stayMs : 0 }
}
