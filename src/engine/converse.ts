import type { Attempt, NodeResult } from '../contract/node.ts'
import type { ModelNode, PromptedNode } from '../contract/plan-node.ts'
import type { Source } from '../contract/requests.ts'
import { agentName } from '../flight-log/independence.ts'
import { clip, messageOf } from '../util/text.ts'
import { type Keep, OVER_ALLOWANCE } from './allowance.ts'
import { adjustmentOf, next } from './attempts.ts'
import type { Brief } from './brief.ts'
import type { PromptCache } from './cache/prompt-cache.ts'
import { modelCaller } from './call.ts'
import { turnsSoFar } from './conversation.ts'
import type { StopSignals } from './execute.ts'
import type { EngineHost } from './host.ts'
import { agentCaller } from './lease.ts'
import { outputOf } from './outputs/index.ts'
import { promptWriter } from './prompt.ts'
import { failed, failedAttempt, skipped } from './results.ts'
import { settle } from './settle.ts'
import { runToolTurn } from './tool-turn.ts'
import type { Tool, Toolbox } from './toolbox.ts'
import type { Call, Turn } from './turn.ts'
import { sleep } from './waiting.ts'

/** Talks to a model or an agent until its reply fits, or the retry layer gives up. */
export type Converse = (node: PromptedNode, brief: Brief, stop: StopSignals) => Promise<NodeResult>

/** Who a node talks to, and what they can use. */
interface Partner<N extends PromptedNode> {
  node: N
  call: Call<N>
  /** Its own, and then its fallbacks. */
  models: string[]
  tools: Tool[]
  maxToolTurns: number
}

function fetched(attempts: Attempt[]): Source[] {
  return attempts
    .flatMap(({ toolCalls = [] }) => toolCalls)
    .flatMap(({ result }) =>
      result?.source === undefined || result.isError
        ? []
        : { id: result.source, text: result.output },
    )
}

/** A node that searches is held to its schema only once it has seen a source's lines, and then got its reply wrong. */
function isCorrectingResearch(attempts: Attempt[]): boolean {
  const first = attempts.findIndex(({ toolCalls = [] }) =>
    toolCalls.some(({ result }) => /^\d+: /m.test(result?.output ?? '')),
  )
  return first >= 0 && attempts.slice(first).some(({ outcome }) => outcome === 'invalid')
}

function settingsOf(node: ModelNode): string {
  const settings = (['temperature', 'effort', 'maxOutputTokens'] as const).flatMap((name) =>
    node[name] === null ? [] : `${name} ${node[name]}`,
  )
  return settings.length > 0 ? ` It was sent ${settings.join(' and ')}.` : ''
}

function failureOf(node: PromptedNode, last: Attempt): NodeResult {
  const sent = last.outcome === 'bad_request' && node.actor === 'model' ? settingsOf(node) : ''
  return failedAttempt(node.nodeId, last, sent)
}

export function converser(host: EngineHost, keep: Keep, cache: PromptCache): Converse {
  const write = promptWriter(host.plan)
  const callModel = modelCaller(host, cache)
  const callAgent = agentCaller(host)

  async function talk<N extends PromptedNode>(
    { node, call, models, tools, maxToolTurns }: Partner<N>,
    brief: Brief,
    stop: StopSignals,
  ): Promise<NodeResult> {
    const { signal } = stop
    const attempts = (): Attempt[] => host.node(node.nodeId).attempts
    const sources = (): Source[] => [...brief.citable, ...fetched(attempts())]
    const isUnused = (): boolean => !attempts().some(({ outcome }) => outcome === 'tool_use')
    const search = brief.searchable.length > 0 ? { isUnused } : undefined
    const output = outputOf(node, { ...brief, sources, search, hasTools: tools.length > 0 })
    const written = write(node, brief, output.asks)
    const prompt = written.sharing(cache.sharedSlots(node, written))
    const specs = tools.map(({ name, description, parameters }) => ({
      name,
      description,
      parameters,
    }))
    for (;;) {
      if (!(await runToolTurn(host, node.nodeId, tools, keep, signal))) return OVER_ALLOWANCE
      const now = Date.now()
      const step = next(models, attempts(), now, Math.random())
      if (step.type === 'fail') return failureOf(node, step.last)
      if (step.notBefore > now) await sleep(step.notBefore - now, signal)
      const leaseIsOpen = attempts().at(-1)?.outcome === null
      if (signal.aborted && !leaseIsOpen) return skipped(signal.reason)
      const { model, hasFallback, patientMs } = step
      const toolTurns = attempts().filter(({ outcome }) => outcome === 'tool_use').length
      const turn: Turn<N> = {
        ...{ node, model, hasFallback, patientMs, prompt },
        history: turnsSoFar(attempts(), model),
        format: output.format,
        tools: specs,
        mustAnswer: toolTurns >= maxToolTurns,
        needsTools: search && toolTurns < maxToolTurns && !isCorrectingResearch(attempts()),
        adjust: adjustmentOf(attempts(), model),
        ...stop,
      }
      const result = await call(turn, (ended) => settle(host, ended, turn, output, keep))
      if (result) return result
    }
  }

  async function talkToModel(
    node: ModelNode,
    brief: Brief,
    stop: StopSignals,
  ): Promise<NodeResult> {
    const { nodeId, model, fallbacks, maxToolTurns } = node
    let toolbox: Toolbox | undefined
    try {
      if (node.tools.length + brief.searchable.length > 0)
        toolbox = await host.openToolbox(node, brief.searchable, stop.signal)
    } catch (error) {
      if (stop.signal.aborted) return skipped(stop.signal.reason)
      const why = clip(host.redact(messageOf(error)), 2000)
      return failed('tool_unavailable', `"${nodeId}" could not open its tools. ${why}`)
    }
    const [models, tools] = [[model, ...fallbacks], toolbox?.tools ?? []]
    try {
      return await talk({ node, call: callModel, models, tools, maxToolTurns }, brief, stop)
    } finally {
      // Not awaited: the result must reach the journal in the same write as the attempt that made it.
      if (toolbox) host.beforeClosing(toolbox.close())
    }
  }

  return (node, brief, stop) => {
    if (node.actor === 'model') return talkToModel(node, brief, stop)
    const models = [agentName(node.agent)]
    return talk({ node, call: callAgent, models, tools: [], maxToolTurns: 0 }, brief, stop)
  }
}
