import assert from 'node:assert/strict'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import type { Flight } from '../../src/client/index.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf } from '../engine/fly.ts'
import type { Bench } from '../harness/bench.ts'
import { type Door, passedIn } from './door.ts'

/** The official client, connected once, as an agent's host keeps it. */
export async function mcpDoor(bench: Bench, { url, key }: Engine): Promise<Door> {
  const client = new Client({ name: 'bench', version: '1' })
  const requestInit = { headers: { authorization: `Bearer ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }))
  bench.afterwards(() => client.close())
  const json = async <T>(name: string, input: Record<string, unknown>): Promise<T> => {
    const { isError, structuredContent } = await client.callTool({ name, arguments: input })
    if (isError) assert.fail(`${name}: ${JSON.stringify(structuredContent)}`)
    return structuredContent as T
  }
  const call = async (name: string, input: Record<string, unknown>): Promise<string> =>
    resultOf(await json<Flight>(name, input))
  return {
    run: (request) => call('start_flight', request),
    ultra: (request) => call('start_ultra', request),
    read: (id) => call('get_flight', { id }),
    trial: async (request) => passedIn(await json('start_trial', request)),
  }
}
