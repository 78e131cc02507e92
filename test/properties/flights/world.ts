// Flies the real compiler and engine in memory, among models, scripts and people whose answers,
// and the order of those answers, come from the dice.
import { vi } from 'vitest'
import { estimate } from '../../../src/engine/estimate.ts'
import { fly } from '../../../src/engine/fly.ts'
import { Semaphore } from '../../../src/engine/waiting.ts'
import { Waits } from '../../../src/flight/waits.ts'
import { findNode } from '../../../src/flight-log/node-index.ts'
import { opening } from '../../../src/flight-log/opening.ts'
import { reduce } from '../../../src/flight-log/reduce.ts'
import { compile } from '../../../src/topology/compile.ts'
import { compileFork } from '../../../src/topology/fork.ts'
import { validate } from '../../../src/topology/validate.ts'
import type { Dice } from '../../support/dice.ts'
import { MAX_ITEMS, type Shape, topologiesOf } from './shapes.ts'

const deployment = { defaultModel: 'lab/m', providers: ['lab'], isPriced: () => true }
const cost = (_model, { inputTokens, outputTokens }) => (inputTokens + 2 * outputTokens) / 1e6
const pricing = { cost, limits: {}, outputLimit: () => 2000, takesTemperature: () => true }
const providers = new Map([['lab', pricing]])
const at = new Date(0).toISOString()
const stored = (value) => JSON.parse(JSON.stringify(value))

function launch(id: string, compiled, reuse?) {
  const { calls } = estimate({ plan: compiled, reuse, providers })
  return {
    plan: stored({ ...compiled, id, tenant: 'default', createdAt: at }),
    reused: reuse?.events ?? [],
    calls,
  }
}

export type Launch = ReturnType<typeof launch>

export function launchOf(shape: Shape, budgetUsd?: number, order = {}) {
  const saved = stored(topologiesOf(shape)).map((value) => ({
    ...validate({ value, issues: [] }, { templates: [], mcpServers: [] }),
    version: 1,
  }))
  const sources = ['a', 'b'].map((id) => ({ id, text: `Source ${id}.` }))
  const compiled = compile({
    stages: [{ topology: saved[0], phase: null }],
    lead: saved[0],
    topologies: new Map(saved.map((topology) => [topology.id, topology])),
    order: { task: 'Do it.', sources, budgetUsd, ...order },
    seats: new Map(),
    deployment,
  })
  return launch('fl_1', compiled)
}

export function forkOf({ plan, flight }: Flown, order) {
  const { compiled, reuse } = compileFork(plan, flight, order, deployment)
  return launch(`${plan.id}f`, compiled, reuse)
}

export interface Trouble {
  /** The share of calls, scripts and decisions that fail or time out. */
  failures: number
  /** The process dies once the journal is this long. */
  crashesAt?: number[]
  /** After this many answers. */
  cancelAt?: number
  /** Laid over the provider. */
  provider?: object
  onRequest?(request): void
  /** A person has answered, and no model or script was at work meanwhile. */
  onLongWait?(): void
}

/** Few works and values are possible, so that a maker often repeats itself. */
function answerOf({ pick }: Dice, { nodeId, contract, actor, shown }) {
  if (contract === 'vote') {
    const vote = pick(['approve', 'approve', 'reject'], 'vote', nodeId)
    return { reason: `Because of ${nodeId}.`, vote }
  }
  if (contract === 'scores') {
    const scores = shown.map((of, place) => ({
      candidate: 'ABC'[place],
      reason: 'It is so.',
      score: pick([2, 5, 8], 'score', nodeId, of),
    }))
    return { scores }
  }
  if (contract === 'text' && actor === 'model') return `Work ${pick([1, 2, 3], 'work', nodeId)}.`
  const items = ['x', 'y', 'z', 'w'].slice(0, pick([0, 1, 2, 2, 2, 2, 3, 3, MAX_ITEMS + 1], nodeId))
  return { n: pick([0, 1], 'n', nodeId), items }
}

const realTimeout = setTimeout
const engineAtRest = () => new Promise((resolve) => realTimeout(resolve, 0))

/** Pauses pass as soon as the engine is at rest. Deadlines never do: the dice say what times out. */
function stubTimers() {
  const due = new Set<() => void>()
  vi.stubGlobal('setTimeout', (callback, ms) => {
    const timer = () => due.delete(timer) && callback()
    if (ms < 20_000) due.add(timer)
    return timer
  })
  vi.stubGlobal('clearTimeout', (timer) => due.delete(timer))
  return due
}

export async function flyIn(dice: Dice, { plan, reused, calls }: Launch, trouble: Trouble) {
  const { failures, cancelAt } = trouble
  const crashesAt = [...(trouble.crashesAt ?? [])]
  const journal = { events: [opening(plan)], flight: opening(plan).flight }
  const append = (entry) => {
    journal.events.push(stored({ ...entry, seq: journal.events.length + 1, at }))
    journal.flight = reduce(journal.flight, journal.events.at(-1))
  }
  for (const entry of reused) append(entry)
  const node = (nodeId: string) => findNode(journal.flight, nodeId)
  const fails = (...about: unknown[]) => dice.roll('fails', about) < failures
  /** What the world saw for itself. `answers` has those that were whole and sound. */
  const seen = { answers: [] as [string, unknown][], billed: 0, crashes: 0, isStuck: false }
  /** The text of each call, by node and attempt. */
  const prompts = new Map<string, string>()
  let answered = 0

  /** One life of the process. False if it crashed. */
  async function live(timers: Set<() => void>): Promise<boolean> {
    const pending = new Map<string, () => void>()
    /** An answer and its node's end are one write, which no crash can split. */
    const unwritten = new Set<string | null>()
    const cancel = new AbortController()
    let isDead = false
    const crashIfDue = () => {
      if (isDead || unwritten.size > 0 || !(journal.events.length >= crashesAt[0])) return
      crashesAt.shift()
      isDead = true
    }
    const record = (entry) => {
      if (isDead) return
      append(entry)
      if (entry.type === 'attempt.ended') unwritten.add(entry.nodeId)
      if (entry.type === 'node.ended') unwritten.delete(entry.nodeId)
      crashIfDue()
    }
    const later = (nodeId: string, signal: AbortSignal, answer: () => unknown) =>
      new Promise((resolve, reject) => {
        const hangUp = () => pending.delete(nodeId) && reject(signal.reason)
        pending.set(nodeId, () => resolve(answer()))
        if (signal.aborted) hangUp()
        signal.addEventListener('abort', hangUp)
      })
    const answer = (nodeId: string) => {
      const value = answerOf(dice, node(nodeId))
      seen.answers.push([nodeId, value])
      return value
    }
    const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value))

    function call(request) {
      const { messages, maxOutputTokens, signal } = request
      if (isDead) return new Promise(() => {})
      trouble.onRequest?.(request)
      const { nodeId } = journal.events.at(-1)
      const tries = node(nodeId).attempts.filter(({ outcome }) => outcome !== 'interrupted').length
      const outputTokens = Math.floor((maxOutputTokens ?? 100) * dice.pick([0.1, 1], 'use', nodeId))
      const tokens = { inputTokens: messages()[0].text.length, outputTokens }
      prompts.set(`${nodeId} ${node(nodeId).attempts.length - 1}`, JSON.stringify(messages()))
      seen.billed += cost('', tokens)
      return later(nodeId, signal, () => {
        const fault = dice.pick(['bad_request', 'refused', 'timeout', 'empty'], nodeId, tries)
        if (fails(nodeId, tries)) return { outcome: fault, text: '', tokens, settled: true }
        return { outcome: 'ok', text: asText(answer(nodeId)), tokens, settled: true }
      }).catch(() => ({ outcome: 'aborted', text: '', tokens: null, settled: false }))
    }

    function evaluate(nodeId: string, signal: AbortSignal) {
      return later(nodeId, signal, () => {
        if (fails(nodeId)) return { type: 'error', text: 'It threw.' }
        const value = answer(nodeId)
        if (!value.vote) return { type: 'object', text: asText(value) }
        return { type: 'boolean', text: `${value.vote === 'approve'}` }
      })
    }

    const waits = new Waits(journal, record)
    function wait(request, signal: AbortSignal) {
      const { nodeId, round } = request
      const ended = waits.wait(request, signal)
      const id = waits.open.find((open) => open.nodeId === nodeId)?.id
      const seat = node(nodeId)?.actor === 'person' ? nodeId : `split ${nodeId} ${round ?? 1}`
      later(seat, signal, () => {
        unwritten.add(nodeId)
        if ([...pending.keys()].every((id) => !/model|script/.test(node(id)?.actor)))
          trouble.onLongWait?.()
        if (fails(seat)) return waits.resolve(id, { type: 'timed_out' })
        const ballot = answerOf(dice, { nodeId: seat, contract: 'vote' })
        seen.answers.push([seat, ballot])
        waits.resolve(id, { type: 'decided', decision: { ...ballot, nodeId, round } })
      }).catch(() => {})
      return ended
    }

    /** `evaluate` is not told whose code it has. It is that of the script last looked up. */
    let asked: string
    let slots: Semaphore
    const host = {
      caps: { isKnown: true, isCapped: false },
      plan,
      flight: () => journal.flight,
      node: (nodeId) => {
        if (node(nodeId).actor === 'script' && !node(nodeId).endedAt) asked = nodeId
        return node(nodeId)
      },
      endOrder: (id) =>
        journal.events.find(({ type, nodeId }) => type === 'node.ended' && nodeId === id)?.seq ??
        Infinity,
      record,
      wait,
      evaluate: (_code, _globals, signal) => evaluate(asked, signal),
      providers: new Map([['lab', { ...pricing, call, ...trouble.provider }]]),
      acquire: (_request, { maxConcurrency = Infinity }) =>
        new Promise((resolve) => {
          slots ??= new Semaphore(maxConcurrency)
          const release = slots.enter(1, () =>
            resolve({ outageMs: 0, taken() {}, release: () => release() }),
          )
        }),
      refusals: { get() {}, set() {}, delete() {} },
      delay() {},
      stream() {},
      redact: String,
      redactKeys: String,
    }
    let thrown: unknown
    fly(host, cancel.signal).then(
      (result) => record({ type: 'flight.ended', ...result }),
      (error) => {
        if (!isDead) thrown = error
      },
    )
    for (;;) {
      await engineAtRest()
      if (thrown) throw thrown
      if (journal.flight.endedAt) return true
      unwritten.clear()
      crashIfDue()
      if (isDead) return false
      const [next] = [...pending.keys()].sort((a, b) => dice.roll('at', a) - dice.roll('at', b))
      if (timers.size > 0) for (const fire of [...timers]) fire()
      else if (answered++ === cancelAt) {
        // Half of all cancels are cut short by a crash.
        crashesAt.unshift(journal.events.length + dice.pick([2, 4, Infinity, Infinity], 'cut'))
        cancel.abort({ code: 'cancelled', message: 'Cancelled.' })
      } else if (next) {
        const release = pending.get(next)
        pending.delete(next)
        release()
      } else {
        seen.isStuck = true
        return true
      }
    }
  }

  try {
    while (!(await live(stubTimers()))) seen.crashes++
  } finally {
    vi.unstubAllGlobals()
  }
  return { plan, ...journal, ...seen, prompts, mostCalls: calls }
}

export type Flown = Awaited<ReturnType<typeof flyIn>>
