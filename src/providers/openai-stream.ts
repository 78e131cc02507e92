import type { OpenAI } from 'openai/client'
import type { ToolCall } from '../contract/node.ts'
import { readUsage, type Usage } from './openai-usage.ts'
import { repeatParser } from './repeats.ts'
import type { ReplyBuilder } from './reply-builder.ts'
import { parseBody } from './server-error.ts'

/** What servers that reason want back with their tool calls. */
export interface Echo {
  /** DeepSeek, llama.cpp. */
  reasoning_content?: string
  /** OpenRouter. */
  reasoning_details?: Detail[]
  /** Gemini: each call's `extra_content`, by the call's position. */
  signatures?: Record<number, unknown>
}

type Detail = { type?: string; index?: number; text?: string; signature?: string }
type Choice = OpenAI.ChatCompletionChunk.Choice
type CallDelta = Partial<OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall> & {
  extra_content?: unknown
}
/** Mistral's reasoning models send a list of these in place of a text. */
type Part = { type: string; text?: string; thinking?: Part[] }
type Delta = Omit<Choice['delta'], 'content' | 'tool_calls'> &
  Omit<Echo, 'signatures'> & {
    content?: string | number | boolean | Part[] | null
    /** OpenRouter, Groq, Ollama, vLLM. */
    reasoning?: unknown
    tool_calls?: CallDelta[]
  }

/** A chunk as servers really send it: with more than OpenAI's fields, and with fewer. */
interface Chunk {
  model?: unknown
  choices?: { delta?: Delta; finish_reason?: string | null; error?: unknown; usage?: Usage }[]
  usage?: Usage | null
  x_groq?: { usage?: Usage; error?: unknown }
  error?: unknown
  /** vLLM and SGLang may send an error bare, with `error` here. */
  object?: string
}

function keepReasoning(builder: ReplyBuilder, echo: Echo, delta: Delta): void {
  if (delta.reasoning_content) {
    echo.reasoning_content ??= ''
    echo.reasoning_content += builder.keep(delta.reasoning_content, 'reasoning')
  }
  for (const detail of delta.reasoning_details ?? []) {
    echo.reasoning_details ??= []
    const last = echo.reasoning_details.at(-1)
    // A signature covers a whole block, which arrives in pieces.
    if (
      detail.type === 'reasoning.text' &&
      last?.type === detail.type &&
      last.index === detail.index
    ) {
      last.text = (last.text ?? '') + builder.keep(detail.text ?? '', 'reasoning')
      last.signature ||= detail.signature && builder.keep(detail.signature, 'reasoning')
    } else {
      builder.keep(JSON.stringify(detail), 'reasoning')
      echo.reasoning_details.push(detail)
    }
  }
}

function isWhole(written: string): boolean {
  return /\}\s*$/.test(written) && parseBody(written) !== written
}

/** Some servers open a call with `{}` for no arguments yet, and some end it by sending them all again. */
function replaces(call: ToolCall, piece: string): boolean {
  return call.arguments === '{}' || (piece === call.arguments && isWhole(piece))
}

/** Some servers give every call the same index, or none. Then a second name starts a new call. */
function startsAnother(
  call: ToolCall,
  id: string | undefined,
  name: string,
  piece: string,
): boolean {
  if (!name || !call.name) return false
  if (name !== call.name || (id && call.id && id !== call.id)) return true
  return isWhole(call.arguments) && !(id && piece && replaces(call, piece))
}

/** A delta with no list or object in it, of which a reply keeps nothing but texts. */
function plainDelta({ choices }: Chunk): Delta | undefined {
  const delta = choices?.[0]?.delta
  const isPlain = (value: unknown): boolean => value === null || typeof value !== 'object'
  return delta && Object.values(delta).every(isPlain) ? delta : undefined
}

export function listen(builder: ReplyBuilder): (data: string) => void {
  const parse = repeatParser('content', plainDelta)
  const echo: Echo = {}
  const open = new Map<number | undefined, ToolCall>()
  const mayCallTools = builder.request.tools.length > 0
  /** Whether the usage came after the last of the reply, as only a final count does. */
  let hasFinalCount = false
  builder.echo = () => (Object.keys(echo).length > 0 ? JSON.stringify({ openai: echo }) : undefined)

  function addToCall(delta: CallDelta): void {
    const { id, index } = delta
    const name = String(delta.function?.name ?? '')
    const written = delta.function?.arguments ?? ''
    const piece = typeof written === 'string' ? written : JSON.stringify(written)
    let call = open.get(index)
    // A blank entry beside plain text is no call.
    if (!call && !id && !name && !piece) return
    if (!call || startsAnother(call, id, name, piece)) {
      call = builder.addCall(id, name)
      open.set(index, call)
    }
    call.name ||= builder.keep(name)
    if (piece) call.arguments = (replaces(call, piece) ? '' : call.arguments) + builder.keep(piece)
    if (!delta.extra_content) return
    builder.keep(JSON.stringify(delta.extra_content), 'reasoning')
    echo.signatures ??= {}
    echo.signatures[builder.calls.lastIndexOf(call)] = delta.extra_content
  }

  function addPart({ type, text, thinking }: Part): void {
    if (type === 'text') builder.addText(text ?? '')
    else if (Array.isArray(thinking)) for (const part of thinking) builder.addThought(part.text)
  }

  function addDelta(delta: Delta): void {
    const { content, tool_calls: calls } = delta
    builder.addThought(delta.reasoning_content || delta.reasoning)
    if (Array.isArray(content)) content.forEach(addPart)
    else builder.addText(content ?? '')
    if (delta.refusal) builder.refusal += builder.keep(delta.refusal)
    if (calls) for (const call of calls) addToCall(call)
    if (content || calls?.length) hasFinalCount = false
    if (mayCallTools) keepReasoning(builder, echo, delta)
  }

  return (data) => {
    if (data === '[DONE]') {
      builder.done = true
      // Snowflake and some gateways never give a finish reason. One that broke gives no count.
      if (!builder.finish && hasFinalCount) builder.finishByCount()
      return
    }
    const chunk = parse(data)
    const choice = chunk.choices?.[0]
    if (chunk.model && typeof chunk.model === 'string') builder.model = chunk.model
    if (choice?.delta) addDelta(choice.delta)
    if (choice?.finish_reason) builder.finish = choice.finish_reason
    const usage = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage
    // Gemini, and vLLM if asked, count on every chunk. Such a count does not show that the text is whole.
    const isRunningCount = builder.tokens !== null && Boolean(choice?.delta?.content)
    if (usage && readUsage(builder, usage)) {
      hasFinalCount = !isRunningCount
      builder.settled = builder.finish !== undefined
    }
    const error =
      chunk.object === 'error' ? chunk : (chunk.error ?? choice?.error ?? chunk.x_groq?.error)
    if (error) builder.fail(error)
  }
}
