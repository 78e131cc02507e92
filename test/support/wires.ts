import { itemAdded, itemDone, named, responsesUsage } from './raw-wires.ts'

/** One reply, as each wire would stream it: a head, and a tail that a test can hold back. */
export interface WireReply {
  text: string
  toolCalls: { name: string; arguments: unknown; id?: string }[]
  /** In OpenAI's words. Null closes the stream with no finish reason. */
  finish: 'stop' | 'length' | 'content_filter' | 'tool_calls' | null
  /** Null reports none. `input` leaves out the cache's. */
  usage: { input: number; output: number; cacheRead?: number; cacheWrite?: number } | null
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
    prompt_tokens: usage.input + cached + (usage.cacheWrite ?? 0),
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: cached, cache_write_tokens: usage.cacheWrite },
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
  const words = (piece: string) =>
    named('content_block_delta', { index: 0, delta: { type: 'text_delta', text: piece } })
  const counted = (output: number) =>
    usage
      ? {
          input_tokens: usage.input,
          cache_read_input_tokens: usage.cacheRead ?? 0,
          cache_creation_input_tokens: usage.cacheWrite,
          output_tokens: output,
        }
      : undefined
  const [first, second] = halves(text)
  const tools = toolCalls.flatMap((call, at) => [
    named('content_block_start', {
      index: at + 1,
      content_block: { type: 'tool_use', id: call.id ?? `call_${at}`, name: call.name, input: {} },
    }),
    ...halves(argumentsOf(call)).map((piece) =>
      named('content_block_delta', {
        index: at + 1,
        delta: { type: 'input_json_delta', partial_json: piece },
      }),
    ),
    named('content_block_stop', { index: at + 1 }),
  ])
  const ending = finish
    ? [
        named('message_delta', {
          delta: { stop_reason: STOP_REASONS[finish] },
          usage: counted(usage?.output ?? 0),
        }),
        named('message_stop'),
      ]
    : []
  return {
    head: [
      named('message_start', {
        message: { role: 'assistant', model: `${model}-2027`, content: [], usage: counted(1) },
      }),
      named('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
      words(first),
    ].join(''),
    tail: [words(second), named('content_block_stop', { index: 0 }), ...tools, ...ending].join(''),
  }
}

const INCOMPLETE = { length: 'max_output_tokens', content_filter: 'content_filter' }

function responses(model: string, { text, toolCalls, finish, usage }: WireReply) {
  const response = { object: 'response', model: `${model}-2027` }
  const message = { type: 'message', id: 'msg_0', role: 'assistant' }
  const said = { ...message, content: [{ type: 'output_text', text, annotations: [] }] }
  const words = (delta: string) => named('response.output_text.delta', { output_index: 0, delta })
  const [first, second] = halves(text)
  const calls = toolCalls.map((call, at) => ({
    type: 'function_call',
    id: `fc_${at}`,
    call_id: call.id ?? `call_${at}`,
    name: call.name,
    arguments: argumentsOf(call),
  }))
  const tools = calls.flatMap((call, at) => [
    itemAdded(at + 1, { ...call, arguments: '' }),
    ...halves(call.arguments).map((delta) =>
      named('response.function_call_arguments.delta', { output_index: at + 1, delta }),
    ),
    itemDone(at + 1, call),
  ])
  const reason = INCOMPLETE[finish as keyof typeof INCOMPLETE]
  const status = reason ? 'incomplete' : 'completed'
  const ending = named(`response.${status}`, {
    response: {
      ...response,
      status,
      incomplete_details: reason ? { reason } : null,
      output: [said, ...calls],
      usage:
        usage && responsesUsage({ ...usage, cached: usage.cacheRead, written: usage.cacheWrite }),
    },
  })
  return {
    head: [
      named('response.created', { response: { ...response, status: 'in_progress' } }),
      itemAdded(0, { ...message, content: [] }),
      words(first),
    ].join(''),
    tail: [words(second), itemDone(0, said), ...tools, finish ? ending : ''].join(''),
  }
}

export const WIRES = { openai, 'openai-responses': responses, anthropic }
