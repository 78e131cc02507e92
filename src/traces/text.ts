import type { Attributes } from '@opentelemetry/api'
import type { Flight } from '../contract/flight.ts'
import type { Attempt, FlightNode, ToolCall } from '../contract/node.ts'
import type { Plan } from '../contract/plan.ts'
import type { Message } from '../engine/provider.ts'
import { promptRebuilder } from '../engine/rebuild-prompt.ts'
import { findNode } from '../flight-log/node-index.ts'
import { formatOn } from '../providers/format.ts'
import { cut } from '../util/text.ts'
import { finishReasonOf, type Place } from './spans.ts'

/** In characters. Each call repeats its conversation, and receivers refuse or cut large spans. */
const LONGEST = { text: 16_000, messages: 16 }

export interface SpanText {
  attributes: Attributes
  /** Why it failed. */
  message?: string
}

/** The start and the end, which in a prompt hold the task and what is asked. */
function shortened(text: string): string {
  if (text.length <= LONGEST.text) return text
  const half = LONGEST.text / 2
  const end = text.slice(-half).replace(/^\p{Cs}/u, '')
  return `${cut(text, half)}\n[${text.length - LONGEST.text} characters left out]\n${end}`
}

/** The text of each span of one flight, as the conventions' JSON. */
export function textReader(
  plan: Plan,
  flight: Flight,
  redact: (text: string) => string,
): (place: Place) => SpanText {
  const rebuild = promptRebuilder(plan, flight, formatOn)
  // Secrets go before the text is shortened, or half of one could be left.
  const safe = (text: string): string => shortened(redact(text))
  const textPart = (text: string): object => ({ type: 'text', content: safe(text) })
  const callPart = ({ id, name, arguments: written }: ToolCall): object => ({
    type: 'tool_call',
    id: safe(id),
    name: safe(name),
    arguments: safe(written),
  })

  function partsOf(message: Message): object[] {
    if (message.role === 'tool') {
      return message.results.map(({ callId, text }) => ({
        type: 'tool_call_response',
        id: safe(callId),
        response: safe(text),
      }))
    }
    const calls = message.role === 'assistant' ? (message.toolCalls ?? []) : []
    return [...(message.text ? [textPart(message.text)] : []), ...calls.map(callPart)]
  }

  function input(messages: Message[]): Attributes {
    const kept = messages.filter((_, at) => at === 0 || at > messages.length - LONGEST.messages)
    const shown = kept.map((message) => ({ role: message.role, parts: partsOf(message) }))
    return { 'gen_ai.input.messages': JSON.stringify(shown) }
  }

  function output(text: string | null, reason = 'stop', toolCalls?: ToolCall[]): Attributes {
    const parts = partsOf({ role: 'assistant', text: text ?? '', toolCalls })
    const messages = [{ role: 'assistant', parts, finish_reason: reason }]
    return parts.length > 0 ? { 'gen_ai.output.messages': JSON.stringify(messages) } : {}
  }

  function ofCall(node: FlightNode, attempt: Attempt, at: number): Attributes {
    const { outcome, reply = null, toolCalls } = attempt
    const said = output(outcome === 'ok' ? node.output : reply, finishReasonOf(attempt), toolCalls)
    const sent = attempt.prompt && rebuild(node, at)
    if (!sent?.isExact) return said
    const { system, prompt, history } = sent
    return {
      ...(system && { 'gen_ai.system_instructions': JSON.stringify([textPart(system)]) }),
      ...input([{ role: 'user', text: prompt.pieces().join('') }, ...history]),
      ...said,
    }
  }

  function ofTool({ arguments: written, result }: ToolCall): Attributes {
    const succeeded = result && !result.isError
    return {
      'gen_ai.tool.call.arguments': safe(written),
      ...(succeeded && { 'gen_ai.tool.call.result': safe(result.output) }),
    }
  }

  const both = (attributes: Attributes, why?: string | false): SpanText => ({
    attributes,
    message: why ? safe(why) : undefined,
  })

  return ([nodeId, at = -1, index = -1]) => {
    const node = nodeId === undefined ? undefined : findNode(flight, nodeId)
    const attempt = node?.attempts[at]
    const call = attempt?.toolCalls?.[index]
    if (call) return both(ofTool(call), call.result?.isError && call.result.output)
    if (node && attempt) return both(ofCall(node, attempt, at), attempt.message)
    if (node) return both(output(node.output), node.error?.message)
    const task = input([{ role: 'user', text: flight.task }])
    return both({ ...task, ...output(flight.output) }, flight.error?.message)
  }
}
