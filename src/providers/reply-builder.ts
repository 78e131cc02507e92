import { formatBytes, LIMITS } from '../contract/limits.ts'
import type { ToolCall } from '../contract/node.ts'
import type { ModelRequest, Reply, Tokens } from '../engine/provider.ts'
import { byteLength } from '../util/text.ts'
import { type Ending, streamError } from './failure.ts'
import { withDistinctIds } from './history.ts'
import { parseBody } from './server-error.ts'

export const TOO_LARGE: Ending = {
  outcome: 'too_large',
  message: `A reply is limited to ${formatBytes(LIMITS.outputBytes)}.`,
}

/** Finish reasons of every wire, and of the servers that imitate them. */
const FINISHES: [RegExp, Reply['outcome']][] = [
  [/^(stop|end_turn|stop_sequence|eos|eos_token)$/i, 'ok'],
  [/^(tool_calls?|tool_use|function_call)$/i, 'tool_use'],
  [
    /^(length|max_(output_)?tokens|incomplete|model_length|model_context_window_exceeded)$/i,
    'truncated',
  ],
  [/^(content_filter|refusal|safety|recitation|sensitive|prohibited|blocklist|spii)/i, 'refused'],
  [/^(error|schema_enforcement_failed)$/i, 'provider_error'],
]

const outcomeOf = (finish = ''): Reply['outcome'] =>
  FINISHES.find(([pattern]) => pattern.test(finish))?.[1] ?? 'cut_off'

const MORE_ROOM = "Raise the node's maxOutputTokens, or the server's own limit or context size."

const ONLY_THOUGHT =
  " All of it came as reasoning: check the server's reasoning parser, or set the provider's `structuredOutput` to false."

/** Charged for each tool call, so that a flood of empty ones meets the limit too. */
const CALL_BYTES = 32

/** A reply as it arrives. A wire fills it in, and `toReply` judges it. */
export class ReplyBuilder {
  tokens: Tokens | null = null
  costUsd: number | undefined
  model: string | undefined
  /** The provider's finish reason. */
  finish: string | undefined
  /** Its words, if it declined. */
  refusal = ''
  /** Nothing more will be billed: the last count has come, or the stream ended in good order. */
  settled = false
  /** The stream has said its last word. */
  done = false
  /** What the model is at. It may think for minutes in silence, but it writes at a steady pace. */
  stage: 'waiting' | 'thinking' | 'writing' = 'waiting'
  failure: Ending | undefined
  /** Asked only of a reply that calls tools. */
  echo: () => string | undefined = () => undefined
  readonly calls: ToolCall[] = []
  private text = ''
  /** Text that has come since the last `flush`. */
  private fresh = ''
  private thought = ''
  private readonly bytes = { answer: 0, reasoning: 0 }

  constructor(readonly request: ModelRequest) {}

  /** Counts what is about to be held in memory. */
  keep(text: string, as: 'answer' | 'reasoning' = 'answer'): string {
    this.bytes[as] += byteLength(text)
    if (this.bytes[as] > LIMITS.outputBytes) this.failure ??= TOO_LARGE
    return text
  }

  /** Workers AI sends a token that looks like a number or a boolean as one. */
  addText(piece: unknown): void {
    if (piece === '') return
    if (typeof piece === 'object' || piece === undefined) throw new Error('A delta held no text.')
    this.fresh += piece
    this.stage = 'writing'
  }

  /** No reply fails for thinking too much: what is past the limit is only not kept. */
  addThought(piece: unknown): void {
    if (!piece || typeof piece === 'object') return
    if (this.thought.length < LIMITS.outputBytes) this.thought += piece
    this.stage = 'thinking'
  }

  /** The text so far was a remark on the way, and the answer starts here. */
  restartAnswer(): void {
    this.flush()
    this.addThought(this.text)
    this.text = ''
  }

  addCall(id: unknown, name: unknown): ToolCall {
    this.bytes.answer += CALL_BYTES
    this.stage = 'writing'
    const call = { id: this.keep(`${id ?? ''}`), name: this.keep(`${name ?? ''}`), arguments: '' }
    this.calls.push(call)
    return call
  }

  /** For a server that says that it has finished, and not whether the token limit made it. */
  finishByCount(): void {
    this.finish = this.tokens?.outputTokens === this.request.maxOutputTokens ? 'length' : 'stop'
  }

  /** The stream holds an error. */
  fail(body: unknown): void {
    // OpenRouter follows a reply that met its token limit with an error that only says so again.
    if (outcomeOf(this.finish) === 'truncated') this.done = true
    else this.failure ??= streamError(body, this.request, this.stage !== 'waiting')
  }

  flush(): void {
    if (this.stage !== 'waiting') this.request.onBegin?.()
    if (!this.fresh) return
    const text = this.keep(this.fresh)
    this.fresh = ''
    if (this.failure === TOO_LARGE) return
    this.text += text
    this.request.onText(text)
  }

  /** `brokeOff` says why the stream stopped, for when it never gave a finish reason. */
  toReply(brokeOff: string): Reply {
    if (this.answeredAsThought()) [this.text, this.thought] = [this.thought.trim(), '']
    const ending = this.failure ?? this.judge(brokeOff)
    const { text, tokens, settled, model: reportedModel } = this
    const costUsd = settled ? this.costUsd : undefined
    const thought = this.thought || undefined
    const reply = { text, thought, tokens, settled, costUsd, reportedModel, ...ending }
    if (ending.outcome !== 'tool_use') return reply
    return { ...reply, toolCalls: withDistinctIds(this.calls, this.request), echo: this.echo() }
  }

  /**
   * A schema can keep a model from closing the thinking that its template opened. The server then
   * files the whole answer as reasoning, which is one JSON value and nothing else.
   */
  private answeredAsThought(): boolean {
    if (!this.request.format || this.calls.length > 0 || /\S/.test(this.text)) return false
    return outcomeOf(this.finish) === 'ok' && typeof parseBody(this.thought) === 'object'
  }

  private judge(brokeOff: string): Ending {
    const { finish } = this
    if (!finish) return { outcome: 'cut_off', message: brokeOff }
    if (this.refusal) return { outcome: 'refused', message: this.refusal }
    const outcome = outcomeOf(finish)
    const message = `The reply ended with "${finish}"`
    if (outcome === 'truncated') return { outcome, message: `${message}. ${MORE_ROOM}` }
    if (outcome !== 'ok' && outcome !== 'tool_use') return { outcome, message: `${message}.` }
    // Some servers finish with `stop` although they called tools.
    if (this.calls.length > 0) return { outcome: 'tool_use' }
    if (!/\S/.test(this.text)) {
      const advice = this.thought && ONLY_THOUGHT
      return { outcome: 'empty', message: `${message} and held no text.${advice}` }
    }
    if (outcome === 'ok') return { outcome }
    return { outcome: 'cut_off', message: `${message} and held no tool call.` }
  }
}
