import type { OpenAI } from 'openai/client'
import type { Message, ModelRequest } from '../engine/provider.ts'
import { cacheFields, contentOf, markOf, resultContent } from './caching.ts'
import { type AssistantMessage, argumentsOf, historyOf } from './history.ts'
import { standInFor } from './models.ts'
import { type Echo, listen } from './openai-stream.ts'
import { priceCapFor } from './prices.ts'
import type { ProviderSettings } from './settings.ts'
import { poster } from './transport.ts'
import type { Wire } from './wire.ts'

/** What stands in for a model's own reasoning, on a turn that has none. */
const STAND_INS = {
  // The value that Google documents for this. Only a turn's first call is signed.
  thought_signature: {
    signatures: [{ google: { thought_signature: 'skip_thought_signature_validator' } }],
  },
  reasoning_content: { reasoning_content: ' ' },
} satisfies Record<string, Echo>

function echoOf({ echo = '{}', inherited }: AssistantMessage, request: ModelRequest): Echo {
  const standIn = request.standIn ?? (inherited ? standInFor(request.model) : undefined)
  return { ...(standIn && STAND_INS[standIn]), ...JSON.parse(echo).openai }
}

function toMessages(message: Message, request: ModelRequest): OpenAI.ChatCompletionMessageParam[] {
  const mark = markOf(request)
  if (message.role === 'user') return [{ role: 'user', content: contentOf(message, 'text', mark) }]
  if (message.role === 'tool') {
    return message.results.map((result, at) => ({
      role: 'tool',
      tool_call_id: result.callId,
      content: resultContent(message, at, 'text', mark),
    }))
  }
  const { signatures, ...reasoning } = echoOf(message, request)
  if (!message.toolCalls?.length)
    return [{ role: 'assistant', content: message.text, ...reasoning }]
  const calls = message.toolCalls.map(({ id, name, arguments: written }, index) => ({
    id,
    type: 'function' as const,
    // Servers that render a chat template parse the arguments, and fail on what is not JSON.
    function: { name, arguments: JSON.stringify(argumentsOf(written)) },
    extra_content: signatures?.[index],
  }))
  return [{ role: 'assistant', content: message.text || null, tool_calls: calls, ...reasoning }]
}

function toBody(
  settings: ProviderSettings,
  request: ModelRequest,
): OpenAI.ChatCompletionCreateParamsStreaming {
  const { model, system, temperature, effort, maxOutputTokens, format, tools } = request
  const { tokenLimitField = 'max_tokens', streamUsage = true } = settings
  const messages = historyOf(request).flatMap((message) => toMessages(message, request))
  return {
    ...(streamUsage && { stream_options: { include_usage: true } }),
    ...cacheFields(request),
    ...settings.body,
    ...priceCapFor(settings, request),
    model,
    messages: system ? [{ role: 'system', content: system }, ...messages] : messages,
    stream: true,
    ...(temperature !== null && { temperature }),
    ...(effort && { reasoning_effort: effort }),
    ...(maxOutputTokens !== null && { [tokenLimitField]: maxOutputTokens }),
    ...(format && {
      response_format: { type: 'json_schema', json_schema: { ...format, strict: true } },
    }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: 'function' as const,
        function: { name, description, parameters },
      })),
      ...(request.mustAnswer && { tool_choice: 'none' as const }),
    }),
  }
}

/** Chat Completions, as most servers speak it. */
export function createWire(settings: ProviderSettings): Wire {
  const post = poster(settings, '/chat/completions')
  return {
    send: (request, signal) => post(toBody(settings, request), signal),
    listen,
  }
}
