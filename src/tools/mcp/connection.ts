import { type CallToolResult, Client, type Tool as McpTool } from '@modelcontextprotocol/client'
import * as z from 'zod'
import type { ToolResult } from '../../contract/node.ts'
import type { Tool, Toolbox } from '../../engine/toolbox.ts'
import { withDeadline, within } from '../deadline.ts'
import { checkArguments } from '../define.ts'
import { MCP } from '../limits.ts'
import type { McpServer } from './servers.ts'
import { Transport } from './transport.ts'

/** The server checks the rest. */
const Arguments = z.record(z.string(), z.unknown(), 'Send a JSON object.')

/** One server's tools, under the server's own names for them. */
export async function connect(
  name: string,
  server: McpServer,
  outer: AbortSignal,
): Promise<Toolbox> {
  const transport = new Transport(server)
  const client = new Client(
    { name: 'flight-engine', version: '1' },
    { versionNegotiation: { mode: 'auto' } },
  )
  const close = async (): Promise<void> => {
    await within(MCP.closeTimeoutMs, Promise.allSettled([transport.terminateSession()]))
    await Promise.allSettled([client.close(), transport.close()])
  }
  try {
    const { tools } = await withDeadline('It', MCP.connectTimeoutMs, outer, async (signal) => {
      await client.connect(transport, { signal })
      // Without a cursor, the client walks every page.
      return client.listTools(undefined, { signal })
    })
    return { tools: tools.map((tool) => asTool(client, name, tool)), close }
  } catch (error) {
    await close()
    throw error
  }
}

function asTool(client: Client, server: string, tool: McpTool): Tool {
  const source = `mcp:${server}/${tool.name}`
  return {
    name: tool.name,
    description: tool.description || tool.title || tool.name,
    parameters: { properties: {}, ...tool.inputSchema },
    async run(args, signal): Promise<ToolResult> {
      const result = await client.callTool(
        { name: tool.name, arguments: checkArguments(Arguments, args) },
        { signal, timeout: MCP.callTimeoutMs, toolDefinition: tool },
      )
      const output = textOf(result)
      return result.isError ? { output, isError: true } : { output, isError: false, source }
    },
  }
}

function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((block) => {
    if (block.type === 'text') return block.text
    if (block.type === 'resource_link') return `${block.name}: ${block.uri}`
    if (block.type === 'resource' && 'text' in block.resource) return block.resource.text
    return `[${block.type} left out: only text is passed on]`
  })
  return parts.join('\n') || JSON.stringify(structuredContent) || '(no output)'
}
