import type { IncomingHttpHeaders } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { expect } from 'vitest'
import { listen } from './listen.ts'

export interface Export {
  path: string | undefined
  headers: IncomingHttpHeaders
  body: Buffer
  /** Empty unless the body is JSON. */
  spans: ReturnType<typeof spansIn>
  isTaken: boolean
}

type Answer = { status?: number; headers?: object; body?: object } | undefined

const plainValue = ({ arrayValue, ...scalar }) =>
  arrayValue?.values.map(plainValue) ?? Object.values(scalar)[0]

const plain = (attributes) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, plainValue(value)]))

function spansIn(body: Buffer) {
  return JSON.parse(`${body}`).resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans[0].spans.map((span) => ({
      ...span,
      attributes: plain(span.attributes),
      resource: plain(resource.attributes),
    })),
  )
}

/** An OTLP receiver on loopback. Set `answer` to make it refuse or stall. */
export async function startCollector() {
  const exports: Export[] = []
  const behaviour = { answer: (_export: Export): Answer | Promise<Answer> => undefined }
  const server = await listen(async (request, response) => {
    const { url: path, headers } = request
    const body = await buffer(request)
    const spans = headers['content-type'] === 'application/json' ? spansIn(body) : []
    const got = { path, headers, body, spans, isTaken: false }
    exports.push(got)
    const answer = await behaviour.answer(got)
    got.isTaken = (answer?.status ?? 200) === 200
    response.writeHead(answer?.status ?? 200, { ...answer?.headers })
    response.end(answer?.body && JSON.stringify(answer.body))
  })
  const exportsOf = (id: string) => exports.filter(({ body }) => body.includes(id))
  const taken = (id: string) =>
    exports
      .flatMap(({ isTaken, spans }) => (isTaken ? spans : []))
      .filter(({ attributes }) => attributes['flight.id'] === id)
  return {
    ...server,
    behaviour,
    exportsOf,
    /** Waits for a span for the flight and for each of its nodes, attempts and tool calls. */
    async spansOf({ id, nodes }) {
      const attempts = nodes.flatMap((node) => node.attempts)
      const tools = attempts.flatMap(({ toolCalls = [] }) => toolCalls)
      await expect
        .poll(() => taken(id).length)
        .toBe(1 + nodes.length + attempts.length + tools.length)
      return taken(id)
    },
  }
}
