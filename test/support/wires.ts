/** One reply, as either wire would stream it: a head, and a tail that a test can hold back. */
export interface WireReply {
  text: string
  toolCalls: { name: string; arguments: unknown; id?: string }[]
  /** In OpenAI's words. Null closes the stream with no finish reason. */
  finish: 'stop' | 'length' | 'content_filter' | 'tool_calls' | null
  /** Null reports none. `input` leaves out `cacheRead`. */
  usage: { input: number; output: number; cacheRead?: number } | null
}

function halves(text: string) {
  const characters = [...text]
  const middle = Math.ceil(characters.length / 2)
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')]
}

const argumentsOf = (call) =>
  typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments)

function openai(model: string, { text, toolCalls, finish, usage }: WireReply) {
  const frame = (chunk) =>
    `data: ${JSON.stringify({ object: 'chat.completion.chunk', model: `${model}-2027`, ...chunk })}\n\n`
  const delta = (change, reason: string | null = null) =>
    frame({ choices: [{ index: 0, delta: change, finish_reason: reason }] })
  const [first, second] = halves(text)
  const tools = toolCalls.flatMap((call, index) => {
    const [start, end] = halves(argumentsOf(call))
    return [
      delta({
        tool_calls: [
          {
            index,
            id: call.id ?? `call_${index}`,
            type: 'function',
            function: { name: call.name, arguments: start },
          },
        ],
      }),
      delta({ tool_calls: [{ index, function: { arguments: end } }] }),
    ]
  })
  const cached = usage?.cacheRead ?? 0
  const counted = usage && {
    prompt_tokens: usage.input + cached,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: cached },
  }
  const ending = finish
    ? [delta({}, finish), counted ? frame({ choices: [], usage: counted }) : '', 'data: [DONE]\n\n']
    : []
  return {
    head: delta({ role: 'assistant', content: first }),
    tail: [delta({ content: second }), ...tools, ...ending].join(''),
  }
}

const STOP_REASONS = {
  stop: 'end_turn',
  length: 'max_tokens',
  content_filter: 'refusal',
  tool_calls: 'tool_use',
}

function anthropic(model: string, { text, toolCalls, finish, usage }: WireReply) {
  const frame = (type: string, event = {}) =>
    `event: ${type}\ndata: ${JSON.stringify({ type, ...event })}\n\n`
  const words = (piece: string) =>
    frame('content_block_delta', { index: 0, delta: { type: 'text_delta', text: piece } })
  const counted = (output: number) =>
    usage
      ? {
          input_tokens: usage.input,
          cache_read_input_tokens: usage.cacheRead ?? 0,
          output_tokens: output,
        }
      : undefined
  const [first, second] = halves(text)
  const tools = toolCalls.flatMap((call, at) => [
    frame('content_block_start', {
      index: at + 1,
      content_block: { type: 'tool_use', id: call.id ?? `call_${at}`, name: call.name, input: {} },
    }),
    ...halves(argumentsOf(call)).map((piece) =>
      frame('content_block_delta', {
        index: at + 1,
        delta: { type: 'input_json_delta', partial_json: piece },
      }),
    ),
    frame('content_block_stop', { index: at + 1 }),
  ])
  const ending = finish
    ? [
        frame('message_delta', {
          delta: { stop_reason: STOP_REASONS[finish] },
          usage: counted(usage?.output ?? 0),
        }),
        frame('message_stop'),
      ]
    : []
  return {
    head: [
      frame('message_start', {
        message: { role: 'assistant', model: `${model}-2027`, content: [], usage: counted(1) },
      }),
      frame('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
      words(first),
    ].join(''),
    tail: [words(second), frame('content_block_stop', { index: 0 }), ...tools, ...ending].join(''),
  }
}

export const WIRES = { openai, anthropic }
