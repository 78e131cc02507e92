import {
  type CallToolResult,
  createMcpHandler,
  McpServer,
  type ServerContext,
  type StandardSchemaWithJSON,
} from '@modelcontextprotocol/server'
import * as z from 'zod'
import { allow } from '../../service/access.ts'
import { isJsonObject } from '../../util/json-object.ts'
import { fitArguments } from '../../util/tool-schema/fit-arguments.ts'
import {
  described,
  either,
  type PortableSchema,
  portableSchema,
} from '../../util/tool-schema/portable.ts'
import { asProblem } from '../problems.ts'
import { withProgress } from '../progress.ts'
import type { Call } from '../route.ts'
import { DEFAULT_WAIT_SECONDS, TOOLS, type Tool, type ToolCall } from './tools.ts'

const INSTRUCTIONS =
  'Runs a task through a topology: a graph of models that draft, critique, judge or vote. A flight costs money, and goes on after the call that started it. While its status is "running" or "waiting", follow it with get_flight, and do not start it again.'

/**
 * Null means the same as a field left out, so it need not be offered. Each field then has a plain
 * `type`, without which Claude Code and others send a list or an object as a string.
 */
function withoutNull({ anyOf, ...schema }: PortableSchema): PortableSchema {
  const { properties, items, additionalProperties: others } = schema
  const fields = Object.entries(properties ?? {}).map(([name, one]) => [name, withoutNull(one)])
  const form = either((anyOf ?? []).filter(({ type }) => type !== 'null').map(withoutNull))
  return {
    ...described({ ...form, ...schema }, form.description),
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(items && { items: withoutNull(items) }),
    ...(isJsonObject(others) && { additionalProperties: withoutNull(others) }),
  }
}

/** Shows the schema and checks nothing, so that a tool refuses bad input in the words of REST. */
function shown(json: PortableSchema): StandardSchemaWithJSON {
  return {
    '~standard': {
      version: 1,
      vendor: 'flight-engine',
      validate: (value) => ({ value }),
      jsonSchema: { input: () => json, output: () => json },
    },
  }
}

const LISTED = Object.entries(TOOLS).map(([name, tool]) => {
  const { description, annotations, input } = tool
  const schema = withoutNull(portableSchema(z.toJSONSchema(input, { io: 'input' })))
  return { name, tool, schema, listing: { description, annotations, inputSchema: shown(schema) } }
})

function result(value: object, isError: boolean): CallToolResult {
  const content = [{ type: 'text' as const, text: JSON.stringify(value) }]
  return { content, structuredContent: value, isError }
}

/** Some models fill in every field, and write "" in those that they do not want. */
function argumentsOf(args: unknown, schema: PortableSchema): unknown {
  const { properties = {}, required = [] } = schema
  const given = Object.entries(args ?? {}).filter(
    ([name, value]) => value !== '' || required.includes(name) || !(name in properties),
  )
  return fitArguments(Object.fromEntries(given), schema)
}

/** Claude Code shows these notifications, and gives up on a call that sends none for five minutes. */
function reporter(call: Call, { mcpReq }: ServerContext): ToolCall['reporting'] {
  const progressToken = mcpReq._meta?.progressToken
  if (progressToken === undefined) return (_id, waiting) => waiting
  return (id, waiting) => {
    let progress = 0
    let message = `Flight ${id} is under way.`
    const notify = (line = message): Promise<void> => {
      message = line
      const params = { progressToken, progress: ++progress, message }
      // It fails only if the client has left, and the flight goes on without it.
      return mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {})
    }
    return withProgress(call, id, { onNews: notify, onHeartbeat: () => notify() }, waiting)
  }
}

async function run(tool: Tool, call: ToolCall, args: unknown): Promise<CallToolResult> {
  try {
    allow(call.principal, tool.scope)
    return result(await tool.run(call, args), false)
  } catch (error) {
    return result(asProblem(error).toJSON(), true)
  }
}

function serverFor(call: Call): McpServer {
  const server = new McpServer(
    { name: 'flight-engine', version: '1' },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  )
  for (const { name, tool, schema, listing } of LISTED) {
    server.registerTool(name, listing, (args: unknown, context: ServerContext) =>
      run(tool, { ...call, reporting: reporter(call, context) }, argumentsOf(args, schema)),
    )
  }
  return server
}

const LongWait = z.object({
  params: z.object({ arguments: z.object({ wait: z.coerce.number().gt(DEFAULT_WAIT_SECONDS) }) }),
})

/** A server for this one request and its key, so that nothing is shared between tenants. */
export function serveMcp(call: Call, body: unknown): Promise<Response> {
  // A stream has its headers at once and comments to keep it alive, where JSON would be silent.
  const responseMode = LongWait.safeParse(body).success ? 'sse' : 'auto'
  const handler = createMcpHandler(() => serverFor(call), { responseMode })
  return handler.fetch(call.c.req.raw, { parsedBody: body ?? null })
}
