import type { ToolCall } from '../contract/node.ts'
import type { Message, ModelRequest } from '../engine/provider.ts'
import { isJsonObject } from '../util/json-object.ts'
import { parseBody } from './server-error.ts'

export type AssistantMessage = Message & { role: 'assistant' }

/** Nine letters and digits: Mistral takes nothing else, and every other server takes this. */
function portableId(number: number): string {
  return `call${String(number).padStart(5, '0')}`
}

/**
 * The conversation, with new ids on the tool calls that a fallback has inherited. Each server has
 * its own rules for an id's length and alphabet, and refuses the ids of some others.
 */
export function historyOf(request: Pick<ModelRequest, 'messages'>): Message[] {
  const renamed = new Map<string, string>()
  let count = 0
  const rename = (call: ToolCall): ToolCall => {
    const id = portableId(++count)
    renamed.set(call.id, id)
    return { ...call, id }
  }
  return request.messages().map((message) => {
    if (message.role === 'user') return message
    if (message.role === 'assistant') {
      renamed.clear()
      if (message.inherited) return { ...message, toolCalls: message.toolCalls?.map(rename) }
      return message
    }
    const results = message.results.map((result) => ({
      ...result,
      callId: renamed.get(result.callId) ?? result.callId,
    }))
    return { ...message, results }
  })
}

/** A result finds its call by id, and some servers send none, or the same one every time. */
export function withDistinctIds(calls: ToolCall[], request: ModelRequest): ToolCall[] {
  const earlier = historyOf(request).flatMap((message) =>
    message.role === 'assistant' ? (message.toolCalls ?? []) : [],
  )
  const taken = new Set(['', ...earlier.map((call) => call.id)])
  return calls.map((call) => {
    let { id } = call
    for (let number = taken.size; taken.has(id); number++) id = portableId(number)
    taken.add(id)
    return { id, name: call.name, arguments: call.arguments || '{}' }
  })
}

/** A call's arguments as they can be sent back. The tool's result has said if they were unreadable. */
export function argumentsOf(written: string): object {
  const parsed = parseBody(written)
  return isJsonObject(parsed) ? parsed : {}
}

/** For the wires that have no field to say that a tool failed. */
export function resultText({ text, isError }: { text: string; isError: boolean }): string {
  return isError ? `Error: ${text}` : text
}
