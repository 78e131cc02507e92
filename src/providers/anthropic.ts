import { type Anthropic, BaseAnthropic } from '@anthropic-ai/sdk/client'
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema'
import { DEFAULTS } from '../contract/limits.ts'
import type { Message, ModelRequest } from '../engine/provider.ts'
import { type Block, listen } from './anthropic-stream.ts'
import type { ProviderSettings } from './settings.ts'
import { argumentsOf, formatFor, NO_KEY, posting, SDK_OPTIONS, type Wire } from './wire.ts'

/** Signed thinking must go back unchanged, and in its place among the text and the calls. */
function toBlocks(message: Message & { role: 'assistant' }): Anthropic.ContentBlockParam[] {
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

function toMessage(message: Message): Anthropic.MessageParam {
  if (message.role === 'user') return { role: 'user', content: message.text }
  if (message.role === 'assistant') return { role: 'assistant', content: toBlocks(message) }
  const content = message.results.map(({ callId, text, isError }) => ({
    type: 'tool_result' as const,
    tool_use_id: callId,
    content: text,
    is_error: isError,
  }))
  return { role: 'user', content }
}

function toBody(
  settings: ProviderSettings,
  request: ModelRequest,
): Anthropic.MessageCreateParamsStreaming {
  const { model, system, temperature, tools } = request
  const format = formatFor(settings, request)
  return {
    ...settings.body,
    model,
    max_tokens: request.maxOutputTokens ?? DEFAULTS.maxOutputTokens,
    messages: request.messages().map(toMessage),
    stream: true,
    ...(system && { system }),
    ...(temperature !== null && { temperature }),
    ...(format && {
      output_config: {
        ...(settings.body?.output_config as Anthropic.OutputConfig | undefined),
        // Moves the keywords that the API refuses, such as `maximum`, into descriptions.
        format: { type: 'json_schema', schema: transformJSONSchema(format.schema) },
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
  // The full client would bring every other endpoint into the bundle.
  const client = new BaseAnthropic({
    ...SDK_OPTIONS,
    baseURL: settings.baseUrl.replace(/(\/v1)?\/*$/, ''),
    apiKey: apiKey || NO_KEY,
    webhookKey: null,
    openTelemetry: false,
    defaultHeaders: {
      // The SDK sends a bearer token, and many servers of this wire read only the older header.
      ...(apiKey ? { 'x-api-key': apiKey } : { authorization: null }),
      ...settings.headers,
    },
  })
  return {
    send: (request, signal) =>
      client.post('/v1/messages', posting(toBody(settings, request), signal)).asResponse(),
    listen,
  }
}
