const CHUNKS = 300
const HEAD = { id: 'chatcmpl-bench', created: 1, model: 'm' }

/** The engine refuses a reply that counts far fewer tokens than were sent. */
function usageOf(requestBytes: number): object {
  const tokens = Math.ceil(requestBytes / 4)
  return { prompt_tokens: tokens, completion_tokens: CHUNKS, total_tokens: tokens + CHUNKS }
}

function event(body: object): string {
  return `data: ${JSON.stringify({ ...HEAD, object: 'chat.completion.chunk', ...body })}\n\n`
}

function choice(delta: object, reason: string | null): string {
  return event({ choices: [{ index: 0, delta, finish_reason: reason }] })
}

export function textEvent(content: string): string {
  return choice({ content }, null)
}

function stream(deltas: object[], finishReason: string, requestBytes: number): string[] {
  return [
    choice({ role: 'assistant', content: '' }, null),
    ...deltas.map((delta) => choice(delta, null)),
    choice({}, finishReason),
    event({ choices: [], usage: usageOf(requestBytes) }),
    'data: [DONE]\n\n',
  ]
}

/** A text as the events of a chat completion stream, in `CHUNKS` pieces whatever its length. */
export function streamedText(text: string, requestBytes: number): string[] {
  const edge = (index: number): number => Math.floor((index * text.length) / CHUNKS)
  const pieces = Array.from({ length: CHUNKS }, (_, i) => text.slice(edge(i), edge(i + 1)))
  return stream(
    pieces.map((content) => ({ content })),
    'stop',
    requestBytes,
  )
}

export function streamedToolCall(name: string, input: object, requestBytes: number): string[] {
  const call = { name, arguments: JSON.stringify(input) }
  const delta = { tool_calls: [{ index: 0, id: 'call-1', type: 'function', function: call }] }
  return stream([delta], 'tool_calls', requestBytes)
}

export function wholeText(content: string, requestBytes: number): string {
  const choices = [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }]
  return JSON.stringify({
    ...HEAD,
    object: 'chat.completion',
    choices,
    usage: usageOf(requestBytes),
  })
}
