import { createParser } from 'eventsource-parser'
import { LIMITS } from '../contract/limits.ts'
import { type ModelRequest, NO_TOKENS, type Reply } from '../engine/provider.ts'
import { messageOf } from '../util/text.ts'
import { Batches } from './batches.ts'
import { requestError } from './failure.ts'
import { ReplyBuilder, TOO_LARGE } from './reply-builder.ts'
import { ERROR_LENGTH, parseBody } from './server-error.ts'
import { StallWatch } from './stall-watch.ts'
import type { Wire } from './wire.ts'

export interface Server {
  name: string
  wire: Wire
  /** How long a model that is writing may be silent. */
  idleMs: number
}

/** How long a finished stream may take to close, so that its connection can be used again. */
const LINGER_MS = 1000

/** JSON may spell one byte of text with six, and a server may send a whole reply as one event. */
const EVENT_LENGTH = 7 * LIMITS.outputBytes

/** What servers send as an event's name or data only to hold the line open. */
const KEEP_ALIVES = ['', 'null', 'ping', 'keepalive', 'keep-alive']

/** Judges a 200 that held no event, unless it is only the start of a stream that was cut. */
function notAStream(body: string, builder: ReplyBuilder): void {
  if (!/^\s*[{[<]/.test(body)) return
  const parsed = parseBody(body)
  if (([parsed].flat()[0] as { error?: unknown } | null)?.error) builder.fail(parsed)
  builder.failure ??= {
    outcome: 'bad_request',
    message: `The server must stream server-sent events, but it answered: ${body.trim()}`,
  }
}

/** The hot path. There is one promise for each batch, and none for a token. */
async function read(
  body: Batches,
  builder: ReplyBuilder,
  onData: (data: string) => void,
  onRead: () => void,
): Promise<void> {
  const decoder = new TextDecoder()
  let heard = false
  let opening = ''
  const parser = createParser({
    maxBufferSize: EVENT_LENGTH,
    onEvent({ event, data }) {
      heard = true
      if (builder.done || builder.failure) return
      if (KEEP_ALIVES.includes(data) || (event && KEEP_ALIVES.includes(event))) return
      if (event === 'error') builder.fail(parseBody(data))
      else onData(data)
    },
    onError({ type, field, value = '' }) {
      if (type === 'max-buffer-size-exceeded') builder.failure ??= TOO_LARGE
      // Older llama.cpp servers write `error:` where `data:` belongs.
      else if (field === 'error' && !builder.done) builder.fail(parseBody(value))
    },
  })
  for (let open = true; open && !builder.done && !builder.failure; ) {
    const bytes = await body.next()
    open = bytes !== undefined
    // A last event may lack the blank line that should end it.
    const text = open ? decoder.decode(bytes, { stream: true }) : '\n\n'
    parser.feed(text)
    builder.flush()
    onRead()
    if (!heard && opening.length < ERROR_LENGTH) opening += text
  }
  if (!heard) notAStream(opening, builder)
  if (builder.finish && !builder.failure) builder.settled = true
}

async function receive(
  response: Response,
  { wire, idleMs }: Server,
  request: ModelRequest,
  close: () => void,
): Promise<Reply> {
  const builder = new ReplyBuilder(request)
  const watch = new StallWatch(builder, idleMs, close)
  const body = response.body && new Batches(response.body)
  let brokeOff = 'The stream ended with no finish reason.'
  try {
    request.onOpen()
    if (body) await read(body, builder, wire.listen(builder), watch.onRead)
  } catch (error) {
    // A parser's message quotes a scrap of its input, where half a secret would go unnoticed.
    const why = error instanceof SyntaxError ? 'An event was not JSON.' : messageOf(error)
    brokeOff = `The stream broke. ${why}`
    builder.flush()
  }
  watch.stop()
  if (watch.hasStalled) {
    brokeOff = `The stream was silent for ${idleMs} ms in mid-reply, which is the provider's \`idleMs\`.`
  }
  if (body && builder.done) body.leave(LINGER_MS, close)
  else close()
  return builder.toReply(brokeOff)
}

/** Makes one request and reads its stream to a `Reply`. It never rejects. */
export async function call(server: Server, request: ModelRequest): Promise<Reply> {
  const { signal } = request
  if (signal.aborted) return { outcome: 'aborted', text: '', tokens: NO_TOKENS, settled: true }
  const connection = new AbortController()
  const close = (): void => connection.abort()
  signal.addEventListener('abort', close)
  let reply: Reply
  try {
    const response = await server.wire.send(request, connection.signal)
    reply = await receive(response, server, request, close)
  } catch (error) {
    reply = requestError(server.name, error, request)
  }
  signal.removeEventListener('abort', close)
  if (!signal.aborted) return reply
  const { tokens, settled, costUsd, reportedModel } = reply
  return { outcome: 'aborted', text: '', tokens, settled, costUsd, reportedModel }
}
