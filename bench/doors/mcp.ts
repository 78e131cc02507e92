import assert from 'node:assert/strict'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { Flight } from '../../src/client/index.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf } from '../engine/fly.ts'
import type { Bench } from '../harness/bench.ts'
import type { Door } from './door.ts'

/** The official client, connected once, as an agent's host keeps it. */
export async function mcpDoor(bench: Bench, { url, key }: Engine): Promise<Door> {
  const client = new Client({ name: 'bench', version: '1' })
  const requestInit = { headers: { authorization: `Bearer ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }))
  bench.afterwards(() => client.close())
  const call = async (name: string, input: Record<string, unknown>): Promise<string> => {
    const { isError, structuredContent } = await client.callTool({ name, arguments: input })
    if (isError) assert.fail(`${name}: ${JSON.stringify(structuredContent)}`)
    return resultOf(structuredContent as Flight)
  }
  return {
    run: (request) => call('start_flight', request),
    ultra: (request) => call('start_ultra', request),
    read: (id) => call('get_flight', { id }),
  }
}
