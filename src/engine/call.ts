import { DEFAULTS, LIMITS } from '../contract/limits.ts'
import type { Busy, CacheUse, NodeResult } from '../contract/node.ts'
import type { ModelNode } from '../contract/plan-node.ts'
import { NO_USAGE } from '../contract/usage.ts'
import { clip } from '../util/text.ts'
import { OVER_ALLOWANCE } from './allowance.ts'
import { Budget, type Funds, type Reservation, reserveFrom } from './budget.ts'
import type { CachePlan, PromptCache } from './cache/prompt-cache.ts'
import { historyAsSent, markedMessages } from './cache/request.ts'
import type { EngineHost } from './host.ts'
import { delayOf, patienceOf, pauseAfter } from './patience.ts'
import { cacheSaving, charge, locate } from './pricing.ts'
import { promptRecorder } from './prompt-record.ts'
import { NO_TOKENS, type Provider } from './provider.ts'
import type { Permit } from './queue.ts'
import { failed, skipped } from './results.ts'
import { type Streamed, Streams } from './stream.ts'
import {
  type Call,
  chosenLimit,
  type Ended,
  promptTooLarge,
  quoteOf,
  requestBytes,
  type Settle,
  type Turn,
} from './turn.ts'
import { Semaphore, sleep } from './waiting.ts'

/** A wait in the queue that is shorter than this is not worth showing. */
const SHOW_QUEUED_AFTER_MS = 250
const SHOW_CAP_AFTER_MS = 1000

/** What a call counts against a provider's tokens a minute, until the provider reports its real usage. */
const ESTIMATE = { bytesPerToken: 3, outputTokens: 1024 }

const NOT_SENT: Streamed = { outcome: 'aborted', text: '', tokens: NO_TOKENS, settled: true }

/** A restart without a provider's key is waited out like an outage, so that it loses no flight. */
const UNCONFIGURED: Provider = {
  simulated: false,
  limits: { patienceMs: DEFAULTS.patienceMs.busy },
  call: async () => ({
    ...NOT_SENT,
    outcome: 'provider_error',
    busy: 'unreachable',
    message: 'Its provider is no longer configured.',
  }),
  cost: () => 0,
  outputLimit: () => DEFAULTS.maxOutputTokens,
  takesTemperature: () => true,
}

const TOO_MANY_CALLS = failed(
  'limit_exceeded',
  `A flight is limited to ${LIMITS.modelCalls} model calls.`,
)

/** One attempt at a model. It is one request, unless `turn.patientMs` lets it repeat a refused one. */
interface ModelAttempt {
  turn: Turn<ModelNode>
  provider: Provider
  bytes: number
  reservation: Reservation | undefined
  /** Whether the flight had a cap when this attempt reserved. */
  isCapped: boolean
  isJournalled: boolean
}

/** The only place that spends: reserve, queue, journal, stream, settle. One for each flight. */
export function modelCaller(host: EngineHost, cache: PromptCache): Call<ModelNode> {
  const { budgetUsd } = host.plan
  const budget = budgetUsd === null ? undefined : new Budget(budgetUsd, host.flight())
  const memory = new Semaphore(LIMITS.promptsInAirBytes)
  const streams = new Streams(host)
  const recordPrompt = promptRecorder(host)
  // A refusal that cost nothing is no call, or a throttled batch of items would run out of them.
  let calls = host
    .flight()
    .nodes.flatMap(({ attempts }) => attempts)
    .filter(({ busy }) => !busy).length

  /** Waits out the pause after a refusal, and then for the call's turn at the provider. */
  async function waitForPermit({ turn, provider, bytes }: ModelAttempt): Promise<Permit> {
    const { node, model, hasFallback, signal } = turn
    const { nodeId } = node
    const { count = 0, waitedMs = 0, retryAt = 0, last } = host.refusals.get(nodeId, model) ?? {}
    if (last && retryAt > Date.now()) {
      host.delay(nodeId, delayOf(last.busy, model, retryAt))
      await sleep(retryAt - Date.now(), signal)
    }
    const showQueued = (): void => host.delay(nodeId, delayOf(last?.busy ?? 'queued', model))
    const timer = setTimeout(showQueued, SHOW_QUEUED_AFTER_MS)
    const tokens =
      Math.ceil(bytes / ESTIMATE.bytesPerToken) + (chosenLimit(turn) ?? ESTIMATE.outputTokens)
    const request = { nodeId, model, tokens, refusals: count, waitedMs, hasFallback }
    const permit = await host.acquire(request, provider.limits, signal)
    clearTimeout(timer)
    host.delay(nodeId, null)
    return permit
  }

  /** Journals that a request is about to leave, and makes it. */
  function send(attempt: ModelAttempt, permit: Permit, caching: CachePlan): Promise<Streamed> {
    const { turn, provider, reservation } = attempt
    const { node, model, prompt, adjust } = turn
    const { nodeId } = node
    if (turn.signal.aborted || isOutOfCalls(attempt)) return Promise.resolve(NOT_SENT)
    const refusals = host.refusals.get(nodeId, model)
    if (refusals?.isResting) host.refusals.set(nodeId, model, { ...refusals, isResting: false })
    const reservedUsd = reservation?.usd ?? null
    const use = journalledUse(attempt) ?? caching.use
    const asked = {
      ...turn,
      history: historyAsSent(turn.history, use),
      format: adjust.format === false || use?.withoutSchema ? null : turn.format,
      mustAnswer: turn.mustAnswer && !use?.askedToAnswer,
    }
    if (!attempt.isJournalled) {
      const { format = null, wire } = provider.enforced?.(asked) ?? {}
      const record = recordPrompt({ ...asked, system: node.instructions, format }, wire)
      host.record({
        type: 'attempt.started',
        nodeId,
        model,
        reservedUsd,
        prompt: record,
        cache: use,
      })
    }
    calls += Number(!attempt.isJournalled)
    attempt.isJournalled = true
    return streams.send(provider, node, {
      model: locate(host.providers, model).model,
      system: node.instructions,
      messages: () => markedMessages(prompt, asked.history, caching.marks),
      temperature: adjust.temperature === false ? null : node.temperature,
      effort: adjust.effort === false ? null : node.effort,
      maxOutputTokens: reservation?.outputTokens ?? chosenLimit(turn),
      reservedInputTokens: reservation && attempt.bytes,
      format: asked.format,
      standIn: adjust.standIn,
      tools: turn.tools,
      mustAnswer: asked.mustAnswer,
      needsTools: turn.needsTools,
      cache: caching.cache,
      onBegin: caching.report && (() => caching.report?.(true)),
      signal: turn.hangUp,
      onTaken: permit.taken,
    })
  }

  /** A request that is repeated within an attempt uses the cache as the journal says that the first did. */
  function journalledUse({ turn, isJournalled }: ModelAttempt): CacheUse | undefined {
    return isJournalled ? (host.node(turn.node.nodeId).attempts.at(-1)?.cache ?? {}) : undefined
  }

  function isOutOfCalls({ isJournalled }: ModelAttempt): boolean {
    return !isJournalled && calls >= LIMITS.modelCalls
  }

  /** Stores a refusal, and when to try again. False if the provider's patience is spent. */
  function noteRefusal(
    attempt: ModelAttempt,
    reply: Streamed,
    busy: Busy,
    permit: Permit,
  ): boolean {
    const { node, model, patientMs } = attempt.turn
    const before = host.refusals.get(node.nodeId, model)
    const count = (before?.count ?? 0) + 1
    const waitedMs = (before?.waitedMs ?? 0) + permit.outageMs
    const patienceMs = patienceOf(attempt.provider.limits, busy)
    const pause = pauseAfter(
      { count, waitedMs },
      reply.retryAfterMs ?? 0,
      patienceMs,
      Math.random(),
    )
    if (pause === undefined) return false
    const message = reply.message && clip(host.redact(reply.message), 2000)
    host.refusals.set(node.nodeId, model, {
      count,
      waitedMs: waitedMs + pause,
      retryAt: Date.now() + pause,
      last: { outcome: reply.outcome, message, busy },
      isResting: patientMs > 0,
    })
    return true
  }

  async function request(attempt: ModelAttempt): Promise<Streamed & Pick<Ended, 'gaveUp'>> {
    const { node, model, patientMs, signal } = attempt.turn
    const endsAt = Date.now() + patientMs
    for (let reply = NOT_SENT; ; ) {
      const permit = await waitForPermit(attempt)
      const caching = await cache.plan(attempt.turn, attempt.bytes, journalledUse(attempt))
      const sent = await memory.hold(attempt.bytes, signal, async () =>
        host.caps.isCapped && !attempt.isCapped ? undefined : send(attempt, permit, caching),
      )
      caching.report?.(sent?.outcome === 'ok' || sent?.outcome === 'tool_use')
      // A cap was set during one of those waits. The node's next attempt reserves from that.
      if (!sent) {
        permit.release({})
        return reply
      }
      reply = sent
      const { busy, retryAfterMs, tokens, settled } = reply
      const used = tokens && settled ? Object.values(tokens).reduce((a, b) => a + b) : undefined
      permit.release({ busy, retryAfterMs, tokens: used })
      if (!busy) {
        host.refusals.delete(node.nodeId, model)
        return reply
      }
      if (!noteRefusal(attempt, reply, busy, permit)) {
        const seconds = patienceOf(attempt.provider.limits, busy) / 1000
        const message = `${reply.message ?? ''} That is not over within the ${seconds} s that the provider's patienceMs allows.`
        return { ...reply, message: message.trim(), gaveUp: true }
      }
      if (Date.now() >= endsAt) return reply
    }
  }

  async function runAttempt(
    attempt: ModelAttempt,
    settle: Settle,
  ): Promise<NodeResult | undefined> {
    const { turn, provider, reservation } = attempt
    const { tokens, settled, costUsd, ...reply } = await request(attempt)
    const { model, price } = locate(host.providers, turn.model)
    const usage = reply.busy
      ? NO_USAGE
      : charge({ tokens, settled, costUsd }, price, reservation?.usd ?? null)
    if (reply.busy) calls--
    reservation?.settle(usage.costUsd ?? 0)
    if (!attempt.isJournalled) {
      if (turn.signal.aborted) return skipped(turn.signal.reason)
      return isOutOfCalls(attempt) ? TOO_MANY_CALLS : undefined
    }
    // A call that is charged its whole reservation has saved the flight nothing.
    const cacheSavedUsd = usage.estimated ? undefined : cacheSaving(tokens, price)
    const result = settle({ ...reply, usage, cacheSavedUsd })
    if (streams.isFlooded) return OVER_ALLOWANCE
    const limit = reservation?.outputTokens ?? Infinity
    // A reply that stopped well short of the limit was cut by the server's context, not by us.
    const isCutByBudget =
      reply.outcome === 'truncated' &&
      limit < (chosenLimit(turn) ?? provider.outputLimit(model)) &&
      (tokens?.outputTokens ?? limit) >= limit * 0.9
    return isCutByBudget ? reservation?.whenCut() : result
  }

  /** Reserves from the monthly caps, and shows the node as delayed while other flights hold the money. */
  function underCaps({ model }: Turn<ModelNode>): Funds {
    return {
      reserve: async (quote, signal) => {
        const show = (): void => host.delay(quote.nodeId, delayOf('cap', model))
        const timer = setTimeout(show, SHOW_CAP_AFTER_MS)
        const answer = await host.caps.reserve(quote, signal)
        clearTimeout(timer)
        host.delay(quote.nodeId, null)
        return answer
      },
    }
  }

  /** Undefined if nothing limits the flight's spend, or if no request will leave. */
  async function reserve(
    turn: Turn<ModelNode>,
    isCapped: boolean,
  ): Promise<Reservation | NodeResult | undefined> {
    const [first, ...others] = [budget, isCapped && underCaps(turn)].filter((funds) => !!funds)
    if (!first || !locate(host.providers, turn.model).provider) return undefined
    const quote = quoteOf(turn, host.providers)
    if (quote) return reserveFrom([first, ...others], quote, turn.signal)
    return budget
      ? failed('budget_exceeded', `${turn.model} no longer has a price.`)
      : failed(
          'cap_reached',
          `${turn.model} has no known price, so the monthly cap cannot be kept.`,
        )
  }

  return async (turn, settle) => {
    const { node, model, signal } = turn
    const bytes = requestBytes(turn)
    if (bytes > LIMITS.promptBytes) return promptTooLarge(node)
    const { provider = UNCONFIGURED } = locate(host.providers, model)
    if (!host.caps.isKnown) await host.caps.learn(signal)
    const { isCapped } = host.caps
    const reservation = await reserve(turn, isCapped)
    if (reservation && 'status' in reservation) return reservation
    cache.fund(node.nodeId)
    return runAttempt({ turn, provider, bytes, reservation, isCapped, isJournalled: false }, settle)
  }
}
