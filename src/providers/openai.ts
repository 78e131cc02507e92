import { OpenAI } from 'openai/client'
import type { Message, ModelRequest } from '../engine/provider.ts'
import { type Echo, listen } from './openai-stream.ts'
import type { ProviderSettings } from './settings.ts'
import { argumentsOf, formatFor, NO_KEY, posting, SDK_OPTIONS, type Wire } from './wire.ts'

function toMessages(message: Message): OpenAI.ChatCompletionMessageParam[] {
  if (message.role === 'user') return [{ role: 'user', content: message.text }]
  if (message.role === 'tool') {
    return message.results.map(({ callId, text, isError }) => ({
      role: 'tool',
      tool_call_id: callId,
      content: isError ? `Error: ${text}` : text,
    }))
  }
  if (!message.toolCalls?.length) return [{ role: 'assistant', content: message.text }]
  const { signatures, ...reasoning }: Echo = JSON.parse(message.echo ?? '{}').openai ?? {}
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
  const { model, system, temperature, maxOutputTokens, tools } = request
  const { tokenLimitField = 'max_tokens', streamUsage = true } = settings
  const format = formatFor(settings, request)
  const messages = request.messages().flatMap(toMessages)
  return {
    ...(streamUsage && { stream_options: { include_usage: true } }),
    ...settings.body,
    model,
    messages: system ? [{ role: 'system', content: system }, ...messages] : messages,
    stream: true,
    ...(temperature !== null && { temperature }),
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

/** Chat Completions, as OpenAI and most other servers speak it. */
export function createWire(settings: ProviderSettings): Wire {
  const client = new OpenAI({
    ...SDK_OPTIONS,
    baseURL: settings.baseUrl,
    apiKey: settings.apiKey || NO_KEY,
    // Left undefined, each of these would be looked up in the environment.
    adminAPIKey: null,
    organization: null,
    project: null,
    webhookSecret: null,
    defaultHeaders: { ...(!settings.apiKey && { authorization: null }), ...settings.headers },
  })
  return {
    send: (request, signal) =>
      client.post('/chat/completions', posting(toBody(settings, request), signal)).asResponse(),
    listen,
  }
}
