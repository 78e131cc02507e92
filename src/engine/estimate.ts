import { LIMITS } from '../contract/limits.ts'
import type { Plan } from '../contract/plan.ts'
import {
  type GroupNode,
  isPrompted,
  type PlanGraph,
  type PlanNode,
  type PromptedNode,
} from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import { roundUsd } from '../contract/usage.ts'
import { flownOnce } from '../topology/makers.ts'
import type { Reuse } from '../topology/reuse.ts'
import { itemsOf, pathOf, roundOf } from '../topology/runs.ts'
import { valueAt } from '../util/json-pointer.ts'
import { byteLength } from '../util/text.ts'
import { searchNotes, sourceView } from './brief.ts'
import { leastBudget, type Quote } from './budget.ts'
import { outputOf } from './outputs/index.ts'
import { formatUsd } from './pricing.ts'
import { promptWriter, type WrittenPrompt } from './prompt.ts'
import type { ModelRequest, Provider } from './provider.ts'
import { quoteOf } from './turn.ts'

// What can be said of a flight's calls and cost before it flies.

export const BYTES_PER_TOKEN = 4

/** A script has no token limit. It is taken to write up to this many times what it is given. */
const SCRIPT_GROWTH = 2

export interface Unflown {
  plan: Pick<Plan, 'task' | 'sources' | 'earlier' | 'budgetUsd'> & PlanGraph
  /** What a fork starts with. */
  reuse?: Reuse
  providers: ReadonlyMap<string, Provider>
}

/** A node of the plan, with the most times that it can run. */
interface Repeated {
  node: PlanNode
  times: number
  /** Whether it runs at once, whatever any other node says. */
  isFirst: boolean
}

/** Parents first, and a group after its body. A `forEach` on sources is shown with the longest. */
function repeatsOf({ plan, reuse }: Unflown): Repeated[] {
  const { kept = [], keptRuns = new Map<string, number>() } = reuse ?? {}
  const results = new Map(kept.map((node) => [node.nodeId, node]))
  const nodes = new Map<string, PlanNode>()
  const pathTo = (nodeId: string): string => pathOf(nodeId, (id) => nodes.get(id))
  const [longest] = plan.sources.toSorted((one, other) => other.text.length - one.text.length)
  const listed: Repeated[] = []

  function mostItems({ forEach, onlySource }: GroupNode, times: number): number {
    if (!forEach) return 1
    if (forEach.list === 'sources') return onlySource === undefined ? plan.sources.length : 1
    const list = valueAt(results.get(forEach.list.node)?.data, forEach.list.path)
    return times === 1 && Array.isArray(list) ? list.length : forEach.maxItems
  }

  function visit(graph: PlanGraph, runs: number, isFirstRun: boolean): void {
    const once = graph.rounds > 1 ? flownOnce(graph) : undefined
    const own = new Set(graph.nodes.map(({ nodeId }) => nodeId))
    for (const node of graph.nodes) {
      nodes.set(node.nodeId, node)
      const times = once?.has(node.nodeId) ? runs : runs * graph.rounds
      const waits = node.inputs.some(({ fromNode }) => own.has(fromNode) && !results.has(fromNode))
      const isKept = results.has(node.nodeId)
      const isFirst = isFirstRun && !waits && !node.when && !isKept
      if (node.actor === 'group') {
        const source =
          node.forEach?.list === 'sources' ? (node.onlySource ?? longest?.id) : undefined
        const run = node.forEach ? itemsOf(node, [source]) : roundOf(node.body, node)
        visit(run, isKept && times === 1 ? 0 : times * mostItems(node, times), isFirst)
      }
      listed.push({ node, times, isFirst })
    }
  }

  visit(plan, 1, true)
  return listed.map(({ node, times, isFirst }) => {
    const paid = node.actor === 'group' ? 0 : (keptRuns.get(pathTo(node.nodeId)) ?? 0)
    return { node, times: Math.max(0, times - paid), isFirst }
  })
}

/** A node's first prompt without its inputs, which is the least that it can be sent. */
export interface FirstPrompt {
  node: PromptedNode
  prompt: WrittenPrompt
  format: ModelRequest['format']
  hasSources: boolean
}

function firstPrompter(plan: Unflown['plan']): (node: PromptedNode) => FirstPrompt {
  const write = promptWriter(plan)
  return (node) => {
    const view = sourceView(plan, node)
    const search = view.searchable.length > 0 ? { isUnused: () => true } : undefined
    const { asks, format } = outputOf(node, {
      points: [],
      sources: () => view.citable,
      search,
      hasTools: Boolean(search) || (node.actor === 'model' && node.tools.length > 0),
    })
    const prompt = write(
      node,
      { ...view, passages: [], inputs: [], notes: searchNotes(view) },
      asks,
    )
    return { node, prompt, format, hasSources: view.sources.length > 0 }
  }
}

/** Of every node that may be called. */
export function firstPrompts(unflown: Unflown): FirstPrompt[] {
  const promptOf = firstPrompter(unflown.plan)
  return repeatsOf(unflown).flatMap(({ node, times }) =>
    isPrompted(node) && times > 0 ? promptOf(node) : [],
  )
}

/** Quotes a node's first call, given the size of its inputs. Undefined unless it has a price. */
function quoter({
  plan,
  providers,
}: Unflown): (node: PlanNode, inputBytes: number) => Quote | undefined {
  const promptOf = firstPrompter(plan)
  return (node, inputBytes) => {
    if (node.actor !== 'model') return undefined
    const { prompt: bare, format } = promptOf(node)
    const prompt = { ...bare, bytes: bare.bytes + inputBytes }
    const turn = { node, model: node.model, prompt, format, history: [], tools: [], adjust: {} }
    return quoteOf(turn, providers)
  }
}

function givenBytes(plan: Unflown['plan'], node: PlanNode): number {
  return sourceView(plan, node).citable.reduce(
    (sum, { text }) => sum + byteLength(text),
    byteLength(plan.task),
  )
}

/**
 * The most calls that a flight can make without retries or tool turns, and what they cost if every
 * reply is as long as it may be. That is null if one of them has no price.
 */
export function estimate(unflown: Unflown): { calls: number; costUsd: number | null } {
  const quote = quoter(unflown)
  const outputBytes = new Map<string, number>()
  const bytesOf = (nodeId: string | undefined): number => outputBytes.get(nodeId ?? '') ?? 0
  // In a plan without rounds, what a fork reuses is all that its node will have written.
  const kept = (unflown.plan.rounds === 1 && unflown.reuse?.kept) || []
  const reused = new Map(kept.map(({ nodeId, output }) => [nodeId, output]))
  let [calls, total] = [0, 0]
  for (const { node, times } of repeatsOf(unflown)) {
    const inputs = node.inputs.reduce((sum, { fromNode }) => sum + bytesOf(fromNode), 0)
    const passages = isPrompted(node) && node.sources === 'passages' ? LIMITS.passageBytes : 0
    const own = quote(node, inputs + passages)
    const tokens = own?.outputTokens ?? 0
    const written =
      node.actor === 'script'
        ? SCRIPT_GROWTH * (inputs + givenBytes(unflown.plan, node))
        : tokens * BYTES_PER_TOKEN
    const most = Math.max(bytesOf(node.nodeId), Math.min(LIMITS.outputBytes, written))
    const known = node.group === undefined && reused.get(node.nodeId)
    const bytes = known ? byteLength(known) : most
    outputBytes.set(node.nodeId, bytes)
    if (node.group) outputBytes.set(node.group, Math.max(bytes, bytesOf(node.group)))
    if (!isPrompted(node) || times === 0) continue
    calls += times
    total += times * (own?.worstCase(tokens) ?? Number.NaN)
  }
  const costUsd = roundUsd(Math.min(total, unflown.plan.budgetUsd ?? Infinity))
  return { calls, costUsd: Number.isNaN(total) ? null : costUsd }
}

/** What it takes to buy the first call of any node that is sure to be called. */
export function leastToBegin(unflown: Unflown): number {
  const quote = quoter(unflown)
  const quotes = repeatsOf(unflown).flatMap(
    ({ node, isFirst }) => (isFirst && quote(node, 0)) || [],
  )
  return Math.max(0, ...quotes.map(leastBudget))
}

export function checkBudget(unflown: Unflown): void {
  const { budgetUsd } = unflown.plan
  if (budgetUsd === null) return
  const least = leastToBegin(unflown)
  if (least <= budgetUsd) return
  // Rounded up, so that the amount in the message is enough.
  const enough = formatUsd(least * 1.001)
  const message = `${formatUsd(budgetUsd)} cannot buy one call. The least that would is ${enough}, and the whole flight needs more.`
  throw Problem.of('budget_too_small', [{ path: 'budgetUsd', message }])
}
