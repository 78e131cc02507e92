import { once } from 'node:events'
import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { listen } from './listen.ts'

/** Spells each wire byte by byte, for faults that a well-behaved mock cannot make. */

export interface Count {
  input: number
  cached?: number
  written?: number
  output: number
}

export type Finish = 'stop' | 'length' | 'refusal' | 'tools'

export interface Speaker {
  start(count?: Count): string
  text(text: string): string
  reasoning(text: string): string
  call(index: number, id: string | undefined, name: string): string
  callArguments(index: number, part: string): string
  finish(reason: Finish, count?: Count): string
  end: string
}

export const data = (event: object) => `data: ${JSON.stringify(event)}\n\n`
export const delta = (fields: object) => data({ choices: [{ index: 0, delta: fields }] })
export const named = (type: string, fields = {}) => `event: ${type}\n${data({ type, ...fields })}`

const openaiUsage = ({ input, cached = 0, output }: Count) => ({
  prompt_tokens: input + cached,
  completion_tokens: output,
  total_tokens: input + cached + output,
  prompt_tokens_details: { cached_tokens: cached },
})

const openai: Speaker = {
  start: (count) => data({ model: 'reported', choices: [], usage: count && openaiUsage(count) }),
  text: (content) => delta({ content }),
  reasoning: (text) => delta({ reasoning_content: text }),
  call: (index, id, name) => delta({ tool_calls: [{ index, id, function: { name } }] }),
  callArguments: (index, part) => delta({ tool_calls: [{ index, function: { arguments: part } }] }),
  finish(reason, count) {
    const names = { stop: 'stop', length: 'length', refusal: 'content_filter', tools: 'tool_calls' }
    const usage = count ? data({ choices: [], usage: openaiUsage(count) }) : ''
    return data({ choices: [{ index: 0, delta: {}, finish_reason: names[reason] }] }) + usage
  },
  end: 'data: [DONE]\n\n',
}

const anthropicUsage = ({ input, cached = 0, output }: Count) => ({
  input_tokens: input,
  cache_read_input_tokens: cached,
  output_tokens: output,
})
export const blockStart = (index: number, block: object) =>
  named('content_block_start', { index, content_block: block })
export const blockDelta = (index: number, fields: object) =>
  named('content_block_delta', { index, delta: fields })

const anthropic: Speaker = {
  start: (count) =>
    named('message_start', {
      message: { model: 'reported', usage: count && anthropicUsage(count) },
    }) +
    blockStart(0, { type: 'text', text: '' }) +
    named('ping'),
  text: (text) => blockDelta(0, { type: 'text_delta', text }),
  reasoning: (thinking) =>
    blockStart(1, { type: 'thinking', thinking: '', signature: '' }) +
    blockDelta(1, { type: 'thinking_delta', thinking }),
  call: (index, id, name) => blockStart(2 + index, { type: 'tool_use', id, name, input: {} }),
  callArguments: (index, part) =>
    blockDelta(2 + index, { type: 'input_json_delta', partial_json: part }),
  finish(reason, count) {
    const names = { stop: 'end_turn', length: 'max_tokens', refusal: 'refusal', tools: 'tool_use' }
    const usage = count && anthropicUsage(count)
    return named('message_delta', { delta: { stop_reason: names[reason] }, usage })
  },
  end: named('message_stop'),
}

export const responsesUsage = ({ input, cached = 0, written = 0, output }: Count) => ({
  input_tokens: input + cached + written,
  input_tokens_details: { cached_tokens: cached, cache_write_tokens: written },
  output_tokens: output,
  total_tokens: input + cached + written + output,
})
export const itemAdded = (place: number | undefined, item: object) =>
  named('response.output_item.added', { output_index: place, item })
export const itemDone = (place: number | undefined, item: object) =>
  named('response.output_item.done', { output_index: place, item })

const responses: Speaker = {
  start: () => named('response.created', { response: { model: 'reported', usage: null } }),
  text: (delta) => named('response.output_text.delta', { output_index: 0, delta }),
  reasoning: (delta) =>
    itemAdded(1, { type: 'reasoning', id: 'rs_1', summary: [] }) +
    named('response.reasoning_summary_text.delta', { output_index: 1, delta }),
  call: (index, id, name) => itemAdded(2 + index, { type: 'function_call', call_id: id, name }),
  callArguments: (index, delta) =>
    named('response.function_call_arguments.delta', { output_index: 2 + index, delta }),
  finish(end, count) {
    const reason = { length: 'max_output_tokens', refusal: 'content_filter' }[end as string]
    const status = reason ? 'incomplete' : 'completed'
    const usage = count && responsesUsage(count)
    const response = { status, incomplete_details: reason && { reason }, usage }
    return named(`response.${status}`, { response })
  },
  // OpenAI sends nothing more. OpenRouter sends this.
  end: 'data: [DONE]\n\n',
}

export const SPEAKERS = { openai, 'openai-responses': responses, anthropic }

export type Answer = (response: ServerResponse) => unknown

export const open = (response: ServerResponse) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' })

export const stream =
  (...events: string[]): Answer =>
  (response) =>
    open(response).end(events.join(''))

export const hold =
  (...events: string[]): Answer =>
  (response) =>
    open(response).write(events.join(''))

export const status =
  (code: number, body: unknown, headers = {}): Answer =>
  (response) =>
    response
      .writeHead(code, { 'content-type': 'application/json', ...headers })
      .end(typeof body === 'string' ? body : JSON.stringify(body))

export interface Seen {
  path: string
  headers: IncomingHttpHeaders
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever was sent.
  body: any
  closed: Promise<unknown>
}

export async function startWires() {
  const scripts = new Map<string, { answers: Answer[]; seen: Seen[] }>()
  const { url, paths, stop } = await listen(async (request, response) => {
    const { url: path = '', headers } = request
    const body: Seen['body'] = await json(request).catch(() => ({}))
    const script = scripts.get(body.model)
    if (!script) return response.writeHead(404).end()
    script.seen.push({ path, headers, body, closed: once(response, 'close') })
    return (script.answers[script.seen.length - 1] ?? script.answers.at(-1))?.(response)
  })
  /** A new model that gives these answers in turn, and then the last for ever. */
  function named(prefix: string, ...answers: Answer[]) {
    const script = { name: `${prefix}${scripts.size}`, answers, seen: [] as Seen[] }
    scripts.set(script.name, script)
    return script
  }
  return { url, paths, named, model: (...answers: Answer[]) => named('m', ...answers), stop }
}
