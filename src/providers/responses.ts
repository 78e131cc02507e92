import type { OpenAI } from 'openai/client'
import type { Message, ModelRequest } from '../engine/provider.ts'
import { BREAKPOINT, cacheFields, contentOf, markOf, resultContent } from './caching.ts'
import { type AssistantMessage, argumentsOf, historyOf } from './history.ts'
import { NEVER_REASONS } from './models.ts'
import { type EchoItem, listen } from './responses-stream.ts'
import type { ProviderSettings } from './settings.ts'
import { poster } from './transport.ts'
import type { Wire } from './wire.ts'

type Item = OpenAI.Responses.ResponseInputItem

/** Reasoning must go back as it came, and be followed by the very item that followed it then. */
function toOwnItems({ text, toolCalls = [], echo = '{}' }: AssistantMessage): Item[] {
  const calls = toolCalls.map(({ id, name, arguments: written }) => ({
    type: 'function_call' as const,
    call_id: id,
    name,
    arguments: JSON.stringify(argumentsOf(written)),
  }))
  const said: Item[] = text ? [{ type: 'message', role: 'assistant', content: text }] : []
  const layout: EchoItem[] | undefined = JSON.parse(echo).responses
  const items = layout?.flatMap((item): Item[] =>
    item.type === 'function_call'
      ? calls.splice(0, 1).map((call) => ({ ...item, ...call }))
      : [item],
  )
  return [...(items ?? said), ...calls]
}

function toItems(message: Message, mark: object | undefined): Item[] {
  if (message.role === 'user')
    return [{ role: 'user', content: contentOf(message, 'input_text', mark) }]
  if (message.role === 'assistant') return toOwnItems(message)
  return message.results.map((result, at) => ({
    type: 'function_call_output',
    call_id: result.callId,
    output: resultContent(message, at, 'input_text', mark),
  }))
}

function toBody(
  settings: ProviderSettings,
  request: ModelRequest,
): OpenAI.Responses.ResponseCreateParamsStreaming {
  const { model, system, temperature, effort, maxOutputTokens, format, tools } = request
  const extra: Partial<OpenAI.Responses.ResponseCreateParams> = settings.body ?? {}
  // With nothing stored at the provider, this is how reasoning reaches the next tool turn.
  const wantsReasoning = tools.length > 0 && !NEVER_REASONS.test(model)
  // This wire has only the one kind of mark, which OpenRouter turns into the other.
  const mark = markOf(request) && BREAKPOINT
  return {
    ...cacheFields(request),
    ...extra,
    model,
    input: historyOf(request).flatMap((message) => toItems(message, mark)),
    stream: true,
    store: false,
    ...(system && { instructions: system }),
    ...(temperature !== null && { temperature }),
    ...(effort && { reasoning: { ...extra.reasoning, effort } }),
    ...(maxOutputTokens !== null && { max_output_tokens: maxOutputTokens }),
    ...(format && {
      text: { ...extra.text, format: { type: 'json_schema', ...format, strict: true } },
    }),
    ...(wantsReasoning && { include: extra.include ?? ['reasoning.encrypted_content'] }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: 'function' as const,
        name,
        description,
        parameters,
        // This wire is strict unless told otherwise, which makes every optional argument required.
        strict: false,
      })),
      ...(request.mustAnswer && { tool_choice: 'none' as const }),
    }),
  }
}

/** OpenAI's Responses, used without its storage: each request holds the whole conversation. */
export function createWire(settings: ProviderSettings): Wire {
  const post = poster(settings, '/responses')
  return {
    send: (request, signal) => post(toBody(settings, request), signal),
    listen,
  }
}
