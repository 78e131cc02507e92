import * as z from 'zod'
import { allow } from '../../service/access.ts'
import { traced } from '../../service/deps.ts'
import { valueAt } from '../../util/json-pointer.ts'
import type { KeyedRoute } from '../route.ts'

const JsonRpc = z.looseObject({ jsonrpc: z.literal('2.0') })

const NOT_MCP = { description: 'It is no MCP request.', json: JsonRpc }

/** The door for MCP clients. It keeps no session, so it has no GET and no DELETE. */
export const mcpRoute: KeyedRoute = {
  method: 'post',
  path: '/mcp',
  operationId: 'mcp',
  summary: 'The Model Context Protocol, over streamable HTTP',
  body: { schema: JsonRpc },
  answers: {
    200: { description: 'The response, as JSON or as server-sent events.', json: JsonRpc },
    400: NOT_MCP,
    406: NOT_MCP,
    415: NOT_MCP,
    202: { description: 'A notification was accepted.' },
  },
  handle: async (call) => {
    allow(call.principal, 'read')
    const body = await call.json()
    // The SDK is large, and most requests never need it.
    const { serveMcp } = await import('./server.ts')
    // MCP has a request's trace context in its `_meta`, which is more exact than the connection's.
    const deps = traced(call.deps, valueAt(body, '/params/_meta'))
    return serveMcp({ ...call, deps }, body)
  },
}
