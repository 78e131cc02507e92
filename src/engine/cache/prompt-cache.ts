import { LIMITS } from '../../contract/limits.ts'
import type { CacheUse } from '../../contract/node.ts'
import type { ModelNode, PlanGraph, PromptedNode } from '../../contract/plan-node.ts'
import type { Slot } from '../../contract/terms.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { fingerprint } from '../../util/fingerprint.ts'
import type { EngineHost } from '../host.ts'
import { locate } from '../pricing.ts'
import type { WrittenPrompt } from '../prompt.ts'
import type { CacheRules, ModelRequest } from '../provider.ts'
import type { Turn } from '../turn.ts'
import { sleep } from '../waiting.ts'
import { Entry } from './entry.ts'
import { NO_SCHEMA, prefixesOf, schemaNameOf } from './prefixes.ts'
import { type Marks, NO_MARKS } from './request.ts'
import { Sharers } from './sharers.ts'

// A provider's cache serves a request only if it opens with the very bytes of an earlier one that
// has begun to answer. Writing may cost more than not caching, so a prefix is marked only if it is
// in the cache already, or another call is sure to read it.

/** No provider caches a shorter request. */
const LEAST_BYTES = 2048
const MOST_MARKS = 4
/** A list of a thousand items is not searched to its end for a reader. */
const MOST_CANDIDATES = 16
/** How long siblings wait for the first call, which has its whole prompt to read before it answers. */
const WAIT = { leastMs: 5000, bytesPerMs: 50, mostMs: 30_000 }

/** How one request uses the cache. */
export interface CachePlan {
  /** For the journal. */
  use?: CacheUse
  cache?: ModelRequest['cache']
  marks: Marks
  /** Must be called when the request begins to answer, or ends. */
  report?(wasAnswered: boolean): void
}

/** The end of a node's tool conversation, as it was last marked. */
interface Conversation {
  model: string
  schema: string
  at: number
  entry: Entry
}

interface Request {
  turn: Turn<ModelNode>
  rules: CacheRules
  prefixes: { slot: Slot; prefix: string }[]
  /** If the attempt has been refused before: what the journal says that it sends. */
  journalled?: CacheUse
}

const isCorrection = ({ history }: Turn): boolean => history.some(({ role }) => role === 'user')

/** The schema that the turn would be held to, were there no cache. */
function ownSchema({ node, needsTools, adjust }: Turn<ModelNode>): string {
  return needsTools || adjust.format === false ? NO_SCHEMA : schemaNameOf(node)
}

/** One flight's use of its providers' prompt caches. */
export class PromptCache {
  readonly #sharers: Sharers
  readonly #entries = new Map<string, Entry>()
  readonly #conversations = new Map<string, Conversation>()
  /** The nodes that need no more of the budget, or of a monthly cap, to be called. */
  readonly #funded = new Set<string>()

  constructor(readonly host: EngineHost) {
    this.#sharers = new Sharers(host)
  }

  /** Told of each graph as it starts to fly. */
  expect(graph: PlanGraph): void {
    this.#sharers.add(graph)
  }

  fund(nodeId: string): void {
    this.#funded.add(nodeId)
  }

  /** Where the large parts that other nodes share end. A node keeps the layout of its first call. */
  sharedSlots(node: PromptedNode, prompt: WrittenPrompt): Slot[] {
    const [first] = this.host.node(node.nodeId).attempts
    if (first) return first.cache?.shared ?? []
    if (prompt.bytes < LIMITS.sharedPromptBytes) return []
    if (node.actor !== 'model' || !this.#rulesOf(node.model)) return []
    const prefixes = prefixesOf(this.host.plan, this.host.flight(), node, node.model)
    const slots = prompt.largeSlots()
    const last = slots.findLastIndex((slot) => this.#sharers.of(prefixes[slot]).length > 1)
    return slots.slice(0, last + 1)
  }

  /**
   * Called once nothing but this holds a request back, so that no call waits for one that is queued.
   * It may wait for a sibling to begin its answer.
   */
  async plan(turn: Turn<ModelNode>, bytes: number, journalled?: CacheUse): Promise<CachePlan> {
    const { node, model, prompt, adjust } = turn
    const shared = prompt.cuts.map(({ slot }) => slot)
    const layout = shared.length > 0 ? { shared } : undefined
    const rules = bytes >= LEAST_BYTES && adjust.cache !== false && this.#rulesOf(model)
    if (!rules) return { use: layout, marks: NO_MARKS }
    const names = layout && prefixesOf(this.host.plan, this.host.flight(), node, model)
    const prefixes = names ? shared.map((slot) => ({ slot, prefix: names[slot] })) : []
    const request = { turn, rules, prefixes, journalled }
    // Nodes that start together must all have started before one of them counts its readers.
    if (layout && !this.#entriesOf(request).every(({ isWarm }) => isWarm))
      await sleep(0, turn.signal)
    const mostMs = Math.min(WAIT.mostMs, WAIT.leastMs + bytes / WAIT.bytesPerMs)
    const endsAt = Date.now() + mostMs
    for (let entry = this.#awaited(request); entry; entry = this.#awaited(request))
      await entry.written(endsAt - Date.now(), turn.signal)
    // The size of the opening tells prefixes apart well enough for routing, and says nothing of them.
    const key = fingerprint([this.host.plan.tenant, `${prompt.cuts[0]?.at ?? prompt.bytes}`])
    const { use, ...marked } = this.#mark(request)
    return {
      ...marked,
      cache: { key, style: rules.style },
      use: (layout || use) && { ...layout, ...use },
    }
  }

  #awaited(request: Request): Entry | undefined {
    if (request.turn.signal.aborted) return undefined
    return this.#entriesOf(request).find((entry) => entry.isBeingWritten && !entry.isOverdue)
  }

  #mark(request: Request): CachePlan {
    const { turn, rules, prefixes, journalled } = request
    const { node, model, history, mustAnswer } = turn
    // Forbidding tools would lose the cache there, so the model is asked first, and forbidden next.
    const asksToAnswer = mustAnswer && rules.isLostToToolChoice
    const isForbidden = journalled ? !journalled.askedToAnswer : isCorrection(turn)
    if (asksToAnswer && isForbidden) return { marks: NO_MARKS }
    const schema = this.#schemaFor(request)
    const earlier = this.#conversationOf(turn)
    const turns = earlier?.schema === schema ? [earlier] : []
    const at = history.length - 1
    // The one bet: a model that has called a tool is taken to be going to call another.
    const mayGoOn = history.at(-1)?.role === 'tool' && !mustAnswer && !this.#isSlow(request)
    if (mayGoOn && turns[0]?.at !== at)
      turns.push({ model, schema, at, entry: new Entry(rules.lifeMs) })
    const mayWrite = !mustAnswer && !isCorrection(turn)
    const slots = prefixes
      .map(({ slot, prefix }) => ({
        slot,
        prefix,
        entry: this.#entry(rules, slot, prefix, schema),
      }))
      .filter(
        ({ prefix, entry }) =>
          entry.isWarm ||
          (mayWrite && !entry.isBeingWritten && this.#hasReader(request, prefix, schema)),
      )
      .slice(turns.length - MOST_MARKS)
    if (slots.length + turns.length === 0) return { marks: NO_MARKS }
    const reports = [...slots, ...turns].map(({ entry }) => entry.use())
    const marks = { slots: slots.map(({ slot }) => slot), turns: turns.map(({ at }) => at) }
    return {
      marks,
      use: {
        marked: [...marks.slots, ...(turns.length > 0 ? (['turns'] as const) : [])],
        ...(turn.format && schema === NO_SCHEMA && { withoutSchema: true }),
        ...(asksToAnswer && { askedToAnswer: true }),
      },
      report: (wasAnswered) => {
        for (const report of reports.splice(0)) report(wasAnswered)
        const latest = turns.at(-1)
        if (wasAnswered && latest) this.#conversations.set(node.nodeId, latest)
      },
    }
  }

  /** If its last tool turn outlasted an entry, the next may too, and every write would be lost. */
  #isSlow({ turn, rules }: Request): boolean {
    const { attempts } = this.host.node(turn.node.nodeId)
    const { startedAt = '' } = attempts.findLast(({ outcome }) => outcome === 'tool_use') ?? {}
    return Date.now() - Date.parse(startedAt) > rules.lifeMs
  }

  /** A schema is left to the prompt only where calls with other schemas are to share the prefix. */
  #schemaFor({ turn, rules, prefixes: [first], journalled }: Request): string {
    const own = ownSchema(turn)
    if (journalled) return journalled.withoutSchema ? NO_SCHEMA : own
    if (own === NO_SCHEMA || isCorrection(turn)) return own
    const earlier = this.#conversationOf(turn)
    if (earlier || !first) return earlier?.schema ?? own
    const cached = [own, NO_SCHEMA].find((schema) => {
      const entry = this.#entry(rules, first.slot, first.prefix, schema)
      return entry.isWarm || entry.isBeingWritten
    })
    const isAlike = (other: ModelNode): boolean => schemaNameOf(other) === own
    return cached ?? (this.#uncalled(turn, first.prefix).every(isAlike) ? own : NO_SCHEMA)
  }

  #conversationOf({ node, model }: Turn): Conversation | undefined {
    const conversation = this.#conversations.get(node.nodeId)
    return conversation?.model === model && conversation.entry.isWarm ? conversation : undefined
  }

  #uncalled({ node }: Turn, prefix: string): ModelNode[] {
    return this.#sharers
      .of(prefix)
      .filter((other) => other.nodeId !== node.nodeId && this.#sharers.isUncalled(other))
  }

  #hasReader({ turn, rules }: Request, prefix: string, schema: string): boolean {
    const readers = this.#uncalled(turn, prefix).filter(
      (other) => schema === NO_SCHEMA || schemaNameOf(other) === schema,
    )
    if (!rules.chargesForWrites) return readers.length > 0
    const ids = new Set(readers.map(({ nodeId }) => nodeId))
    const { provider } = locate(this.host.providers, turn.model)
    const isLimited = this.host.plan.budgetUsd !== null || this.host.caps.isCapped
    const takesTurns = ({ nodeId }: ModelNode): boolean =>
      provider?.limits.maxConcurrency === 1 || (isLimited && !this.#funded.has(nodeId))
    return readers
      .slice(0, MOST_CANDIDATES)
      .some((reader) => this.#sharers.isSure(reader, ids, takesTurns(reader)))
  }

  #entriesOf(request: Request): Entry[] {
    const schema = this.#schemaFor(request)
    return request.prefixes.map(({ slot, prefix }) =>
      this.#entry(request.rules, slot, prefix, schema),
    )
  }

  #entry({ lifeMs }: CacheRules, slot: Slot, prefix: string, schema: string): Entry {
    const name = prefix + schema
    const entry = this.#entries.get(name) ?? new Entry(lifeMs, this.#lastUse(slot, prefix, schema))
    this.#entries.set(name, entry)
    return entry
  }

  /** From the journal, so that a restart does not pay again for what is still cached. */
  #lastUse(slot: Slot, prefix: string, schema: string): number {
    const times = this.#sharers.of(prefix).flatMap((node) =>
      (findNode(this.host.flight(), node.nodeId)?.attempts ?? [])
        .filter(({ model, cache, usage }) => {
          if (model !== node.model || !cache?.marked?.includes(slot)) return false
          const sent = cache.withoutSchema ? NO_SCHEMA : schemaNameOf(node)
          return sent === schema && Boolean(usage.cacheReadTokens || usage.cacheWriteTokens)
        })
        .map(({ startedAt }) => Date.parse(startedAt)),
    )
    return Math.max(...times)
  }

  #rulesOf(name: string): CacheRules | undefined {
    const { provider, model } = locate(this.host.providers, name)
    return provider?.cacheRules?.(model)
  }
}
