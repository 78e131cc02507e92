import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import {
  createMcpHandler,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server'
import { listen } from './listen.ts'

type Handler = (request: Request) => Promise<Response>

/** The protocol of 2026: no session, and a server for each request. */
export function stateless(make: () => McpServer): Handler {
  const handler = createMcpHandler(make)
  return (request) => handler.fetch(request)
}

/** The protocol of 2025: `initialize`, a session, and replies as event streams. */
export function withSessions(make: () => McpServer, open: Set<string>): Handler {
  const sessions = new Map<string | null, WebStandardStreamableHTTPServerTransport>()
  return async (request) => {
    const known = sessions.get(request.headers.get('mcp-session-id'))
    if (known) return known.handleRequest(request)
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized(id) {
        sessions.set(id, transport)
        open.add(id)
      },
      onsessionclosed: (id) => void open.delete(id),
    })
    await make().connect(transport)
    return transport.handleRequest(request)
  }
}

export function emptyServer() {
  return new McpServer({ name: 'test', version: '1' }, { capabilities: { tools: {} } })
}

/** Serves each handler at `/NAME` on loopback, to callers who bring the `token`. */
export function serveMcp(token: string, handlers: Record<string, Handler>) {
  return listen(async (incoming, outgoing) => {
    const { method, url = '', headers } = incoming
    const handler = handlers[url.slice(1)]
    if (!handler || headers.authorization !== `Bearer ${token}`) {
      return outgoing.writeHead(403).end(`Refused ${headers.authorization}`)
    }
    const gone = new AbortController()
    outgoing.on('close', () => gone.abort())
    const request = new Request(`http://${headers.host}${url}`, {
      method,
      headers: headers as Record<string, string>,
      body: method === 'POST' ? await buffer(incoming) : undefined,
      signal: gone.signal,
    })
    const response = await handler(request)
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders()
    // A caller that hangs up is part of several tests.
    await pipeline(Readable.from(response.body ?? []), outgoing).catch(() => {})
  })
}
