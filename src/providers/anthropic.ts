import type { Anthropic } from '@anthropic-ai/sdk/client'
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema'
import type { Message, ModelRequest } from '../engine/provider.ts'
import { type Block, listen } from './anthropic-stream.ts'
import { contentOf, markOf } from './caching.ts'
import { type AssistantMessage, argumentsOf, historyOf } from './history.ts'
import type { ProviderSettings } from './settings.ts'
import { poster } from './transport.ts'
import type { Wire } from './wire.ts'

/** The version of the API that the SDK's types describe. */
const VERSION = '2026-10-21'

/** Signed thinking must go back unchanged, and in its place among the text and the calls. */
function toBlocks(message: AssistantMessage): Anthropic.ContentBlockParam[] {
  const calls = (message.toolCalls ?? []).map(({ id, name, arguments: written }) => ({
    type: 'tool_use' as const,
    id,
    name,
    input: argumentsOf(written),
  }))
  const layout: Block[] = JSON.parse(message.echo ?? '{}').anthropic ?? [
    { type: 'text', text: message.text },
  ]
  const blocks = layout.flatMap((block): Anthropic.ContentBlockParam[] => {
    if (block.type === 'tool_use') return calls.splice(0, 1)
    // The API refuses a blank text block.
    return block.type === 'text' && !/\S/.test(block.text) ? [] : [block]
  })
  return [...blocks, ...calls]
}

function toMessage(message: Message, mark: object | undefined): Anthropic.MessageParam {
  if (message.role === 'user') return { role: 'user', content: contentOf(message, 'text', mark) }
  if (message.role === 'assistant') return { role: 'assistant', content: toBlocks(message) }
  const content = message.results.map(({ callId, text, isError }, at, { length }) => ({
    type: 'tool_result' as const,
    tool_use_id: callId,
    content: text,
    is_error: isError,
    ...(message.isMarked && at === length - 1 && mark),
  }))
  return { role: 'user', content }
}

function toBody(
  settings: ProviderSettings,
  request: ModelRequest,
): Anthropic.MessageCreateParamsStreaming {
  const { model, system, temperature, effort, format, tools } = request
  // This wire's efforts start at `low`, and thinking has a switch of its own.
  const level = effort !== 'none' && (effort === 'minimal' ? 'low' : effort)
  return {
    ...settings.body,
    model,
    max_tokens: request.maxOutputTokens as number,
    messages: historyOf(request).map((message) => toMessage(message, markOf(request))),
    stream: true,
    ...(system && { system }),
    ...(temperature !== null && { temperature }),
    ...(effort === 'none' && { thinking: { type: 'disabled' as const } }),
    ...((format || level) && {
      output_config: {
        ...(settings.body?.output_config as Anthropic.OutputConfig | undefined),
        ...(level && { effort: level }),
        // Moves the keywords that the API refuses, such as `maximum`, into descriptions.
        ...(format && {
          format: { type: 'json_schema', schema: transformJSONSchema(format.schema) },
        }),
      },
    }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: 'object' as const },
      })),
      ...(request.mustAnswer && { tool_choice: { type: 'none' as const } }),
    }),
  }
}

/** Anthropic's Messages. */
export function createWire(settings: ProviderSettings): Wire {
  const { apiKey } = settings
  const baseUrl = settings.baseUrl.replace(/(\/v1)?\/*$/, '')
  // Beside the bearer token, since many servers of this wire read only the older header.
  const headers = { 'anthropic-version': VERSION, ...(apiKey && { 'x-api-key': apiKey }) }
  const post = poster({ ...settings, baseUrl }, '/v1/messages', headers)
  return {
    send: (request, signal) => post(toBody(settings, request), signal),
    listen,
  }
}
