import * as z from 'zod'

const McpServer = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: 'Give a whole http or https address.' }),
  headers: z.record(z.string(), z.string()).optional(),
  tenants: z.array(z.string()).describe('The tenants whose nodes may use it.'),
})
export type McpServer = z.infer<typeof McpServer>

/** The `MCP_SERVERS` variable. */
export const McpServers = z.record(
  z.string().regex(/^[\w-]{1,32}$/, 'A server name is up to 32 letters, digits, "_" or "-".'),
  McpServer,
)
export type McpServers = z.infer<typeof McpServers>
