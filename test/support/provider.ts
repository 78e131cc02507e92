import { randomUUID } from 'node:crypto'
import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { listen } from './listen.ts'
import { filled, schemaRefusal } from './strict-modes.ts'
import { WIRES, type WireReply } from './wires.ts'

/** One request that the engine made. */
export interface Call {
  wire: keyof typeof WIRES
  model: string
  // biome-ignore lint/suspicious/noExplicitAny: tests look anywhere in a request
  body: any
  headers: IncomingHttpHeaders
  /** The first user message. */
  prompt: string
  /** The name of the structured output asked for, if any. */
  format: string | undefined
  /** How many calls of this scene went to this model before. */
  nth: number
  /** A word that no other call has, and that every default reply holds. */
  mark: string
  /** True once the engine has closed the connection before the reply was over. */
  cutByEngine: boolean
}

export interface Reply extends Partial<WireReply> {
  /** Sent as the text. */
  json?: unknown
  /** The stream stays open, after its first words, until this resolves. */
  hold?: Promise<unknown>
  /** An HTTP error, with `headers` and a JSON `body`. */
  status?: number
  headers?: Record<string, string>
  body?: unknown
  /** Takes the response over altogether. */
  raw?(response: ServerResponse): unknown
}

/** Returning nothing gives a reply that fits the contract: an approval, equal scores, one point. */
export type Script = (
  call: Call,
) => Reply | string | undefined | Promise<Reply | string | undefined>

export interface Scene {
  /** Put this in the flight's task: it is how a call finds its script. */
  task: string
  calls: Call[]
}

export const FOREVER = new Promise(() => {})

export function latch() {
  let open = () => {}
  const opened = new Promise<void>((resolve) => {
    open = resolve
  })
  return { open, opened }
}

/** The structured output that a request asks for, on any wire. */
const formatIn = (body) =>
  body.response_format?.json_schema ?? body.text?.format ?? body.output_config?.format

/** Where the end of a prompt tells which contract it asks for. */
const ASKS = {
  schema: /fits this JSON Schema/,
  vote: /"vote"/,
  scores: /"scores"/,
  revision: /"plan"/,
  critique: /"points"/,
  evidence: /"claims"/,
}

const askIn = (prompt: string) => prompt.split('# Your reply\n').slice(1).at(-1) ?? ''

/** What a model that follows its prompt would reply, with no schema to hold it. */
export function askedReply(call: Call): string {
  const [format] = Object.entries(ASKS).find(([, ask]) => ask.test(askIn(call.prompt))) ?? []
  return fittingReply({ ...call, format })
}

export function fittingReply({ format, body, prompt, mark }: Call): string {
  const ask = askIn(prompt)
  const schema =
    formatIn(body)?.schema ?? (format === 'schema' && JSON.parse(ask.slice(ask.indexOf('\n'))))
  const listed = (list, field) =>
    schema
      ? (schema.properties[list].items.properties[field].enum ?? [])
      : [...new Set(ask.match(/\b([A-Z]|P\d+)\b/g))]
  const [, source, quote] = /<source\S* id="(.*)">\n(.{12,60})/.exec(prompt) ?? []
  const replies = {
    schema: () => filled(schema, schema, mark),
    vote: () => ({ reason: mark, vote: 'approve' }),
    scores: () => ({
      scores: listed('scores', 'candidate').map((candidate) => ({
        candidate,
        reason: mark,
        score: 5,
      })),
    }),
    critique: () => ({ points: [{ id: 'P1', point: mark }] }),
    revision: () => ({
      points: listed('points', 'id').map((id) => ({ id, decision: 'accepted', reason: 'Fair.' })),
      plan: mark,
    }),
    evidence: () => ({
      claims: source ? [{ claim: mark, source, quote }] : [],
      gaps: source ? [] : [mark],
    }),
  }
  return format ? JSON.stringify(replies[format]()) : `Work ${mark} is done.`
}

/** The Anthropic wire does not name a schema, so its contract is told by its fields. */
function formatOf(body): string | undefined {
  const format = formatIn(body)
  if (!format || format.name) return format?.name
  const fields = format.schema.properties ?? {}
  const names = {
    vote: 'vote',
    scores: 'scores',
    plan: 'revision',
    points: 'critique',
    claims: 'evidence',
  }
  return Object.entries(names).find(([field]) => field in fields)?.[1] ?? 'schema'
}

async function answer(call: Call, reply: Reply, response: ServerResponse) {
  if (reply.raw) return reply.raw(response)
  if (reply.status) {
    response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers })
    return response.end(
      JSON.stringify(reply.body ?? { error: { message: `Mock ${reply.status}.` } }),
    )
  }
  const given = reply.json === undefined ? reply.text : JSON.stringify(reply.json)
  const { head, tail } = WIRES[call.wire](call.model, {
    toolCalls: [],
    usage: { input: 10, output: 5 },
    finish: reply.toolCalls ? 'tool_calls' : 'stop',
    ...reply,
    text: given ?? (reply.toolCalls ? '' : fittingReply(call)),
  })
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(head)
  await reply.hold
  response.end(tail)
}

const WIRE_BY_PATH = { messages: 'anthropic', responses: 'openai-responses' }

/** A model provider on loopback that speaks every wire, and answers as each test's script says. */
export async function startProvider() {
  const scenes = new Map<string, Scene & { script: Script }>()
  let count = 0
  const { url, stop } = await listen(async (request, response) => {
    const body: Call['body'] = await json(request).catch(() => null)
    if (!body) return
    const { content } = (body.messages ?? body.input).find(({ role }) => role === 'user')
    const prompt = typeof content === 'string' ? content : content.map(({ text }) => text).join('')
    const scene = scenes.get(/scene-[\da-f-]{36}/.exec(prompt)?.[0] ?? '')
    const call: Call = {
      wire: WIRE_BY_PATH[request.url?.split('/').at(-1) ?? ''] ?? 'openai',
      model: body.model,
      body,
      headers: request.headers,
      prompt,
      format: formatOf(body),
      nth: scene?.calls.filter(({ model }) => model === body.model).length ?? 0,
      mark: `mark${++count}x`,
      cutByEngine: false,
    }
    response.on('close', () => {
      call.cutByEngine = !response.writableEnded
    })
    scene?.calls.push(call)
    const refusal = schemaRefusal(call.wire, formatIn(body))
    const reply = refusal ?? (await scene?.script(call))
    await answer(call, typeof reply === 'string' ? { text: reply } : (reply ?? {}), response)
  })
  return {
    url,
    scene(script: Script = () => undefined): Scene {
      const id = `scene-${randomUUID()}`
      const scene = { task: `Do the work of ${id}.`, calls: [], script }
      scenes.set(id, scene)
      return scene
    },
    stop,
  }
}

export type MockProvider = Awaited<ReturnType<typeof startProvider>>
