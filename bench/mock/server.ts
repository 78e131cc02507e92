// The mock provider's process. It shares the cores with the engine being timed, so each distinct
// reply is encoded once and then served from memory.
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { answerParent } from '../harness/child.ts'
import { QUERIES } from './queries.ts'
import { replyText, TOOL_CODE } from './replies.ts'
import { parseModelName, type Script } from './script.ts'
import { streamedText, streamedToolCall, textEvent, wholeText } from './wire.ts'

interface ChatRequest {
  model: string
  stream?: boolean
  messages: { role: string; content?: string }[]
  tools?: unknown[]
  response_format?: { json_schema?: { name: string; schema?: ReplySchema } }
}

/** As much of a schema as lists the points that a revision must answer. */
interface ReplySchema {
  properties?: { points?: { items: { properties: { id?: { enum?: string[] } } } } }
}

/** What the mock has been asked since it was last read. */
export interface Traffic {
  calls: number
  requestBytes: number
}

let traffic: Traffic = { calls: 0, requestBytes: 0 }
const encoded = new Map<string, Body>()

/** The text as one frame of a chunked HTTP body. */
function frame(text: string): Buffer {
  return Buffer.from(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`)
}

/** A frame for each event, as real providers send them. `whole` is the same bytes in one piece. */
interface Body {
  frames: Buffer[]
  whole: Buffer
}

function bodyOf(events: string[]): Body {
  const frames = [...events, ''].map(frame)
  return { frames, whole: Buffer.concat(frames) }
}

function replyTo(request: ChatRequest, script: Script, bytes: number): Body {
  // Rounded, so that requests of about one size share an encoded reply.
  const size = 2 ** Math.ceil(Math.log2(bytes))
  const turnsTaken = request.messages.filter(({ role }) => role === 'tool').length
  if (turnsTaken < (script.turns ?? 0)) {
    const query = QUERIES[(script.query ?? 0) - 1]?.[1]
    const call = query
      ? streamedToolCall('search_sources', { query }, size)
      : streamedToolCall('run_js', { code: TOOL_CODE }, size)
    return bodyOf(call)
  }
  // A node that searches is not sent its schema.
  const unnamed =
    request.tools && request.messages[0]?.content?.includes('{"claims"') ? 'evidence' : 'text'
  const { name: contract = unnamed, schema } = request.response_format?.json_schema ?? {}
  const points = schema?.properties?.points?.items.properties.id?.enum
  const key = JSON.stringify([contract, request.stream, script, points, size])
  let reply = encoded.get(key)
  if (!reply) {
    const text = replyText(contract, script, points)
    reply = bodyOf(request.stream ? streamedText(text, size) : [wholeText(text, size)])
    encoded.set(key, reply)
  }
  return reply
}

function sendPaced({ frames }: Body, { pace, stamped }: Script, response: ServerResponse): void {
  const unsent = [...frames]
  // The finish reason, the usage, `[DONE]` and the body's end follow the last token at once.
  const ending = Buffer.concat(unsent.splice(-4))
  const timer = setInterval(() => {
    const next = unsent.shift()
    if (next) response.write(stamped ? frame(textEvent(`${Date.now()} `)) : next)
    else response.end(ending)
    if (!next) clearInterval(timer)
  }, pace)
  response.on('close', () => clearInterval(timer))
}

function answer(body: Buffer, response: ServerResponse): void {
  traffic.calls += 1
  traffic.requestBytes += body.length
  const request: ChatRequest = JSON.parse(body.toString())
  const { wait, ...script } = parseModelName(request.model)
  const send = (): void => {
    const reply = replyTo(request, script, body.length)
    if (script.pace) sendPaced(reply, script, response)
    else response.end(reply.whole)
  }
  response.writeHead(200, {
    'content-type': request.stream ? 'text/event-stream' : 'application/json',
  })
  // The bodies are framed already.
  response.chunkedEncoding = false
  if (wait) {
    response.flushHeaders()
    const timer = setTimeout(send, wait)
    response.on('close', () => clearTimeout(timer))
  } else {
    send()
  }
}

const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
  const parts: Buffer[] = []
  request.on('data', (part: Buffer) => parts.push(part))
  request.on('end', () => answer(Buffer.concat(parts), response))
})

server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => {
  const { port } = server.address() as AddressInfo
  answerParent(`http://127.0.0.1:${port}/v1`, () => {
    const seen = traffic
    traffic = { calls: 0, requestBytes: 0 }
    return seen
  })
})
