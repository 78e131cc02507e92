import type { Engine } from '../engine/engine.ts'
import type { Bench } from '../harness/bench.ts'
import { cliDoor } from './cli.ts'
import type { Door } from './door.ts'
import { mcpDoor } from './mcp.ts'
import { openAiDoor } from './openai.ts'
import { restDoor } from './rest.ts'

export async function openDoors(
  bench: Bench,
  engine: Engine,
): Promise<Record<'REST' | 'MCP' | 'OpenAI' | 'CLI', Door>> {
  return {
    REST: restDoor(engine),
    MCP: await mcpDoor(bench, engine),
    OpenAI: openAiDoor(engine),
    CLI: cliDoor(bench, engine),
  }
}
