import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { LIMITS } from '../../src/contract/limits.ts'
import type { NodeDefinition, Topology } from '../../src/contract/topology.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf, TASK, TO_THE_END } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { deep, mapped } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import { smallAndLarge } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { type Cell, table } from '../harness/table.ts'

const FEW = 25
const USED = deep(2)

/** Enough that no call waits for money, so that only the cost of keeping count is measured. */
const AMPLE_USD = 1000

const BODIES: Record<string, Partial<NodeDefinition>> = {
  '`forEach`': {},
  '`forEach` with `use`': { use: USED.id },
}

/** One flight's time over the nodes of its items. */
async function msPerNode(
  { client }: Engine,
  [{ id: topologyId }, count]: [Topology, number],
  budgetUsd: number | undefined,
): Promise<number> {
  // With a key, the client may send it again if the server has just closed an idle connection.
  const options = { ...TO_THE_END, idempotencyKey: randomUUID() }
  const began = performance.now()
  const flight = await client.launch({ task: TASK, topologyId, budgetUsd }, options)
  const ms = performance.now() - began
  assert.equal(JSON.parse(resultOf(flight)).filter(Boolean).length, count)
  return ms / flight.nodes.filter(({ group }) => group).length
}

/** Whether a node costs more in a long list than in a short one. */
export const items: Suite = async (bench) => {
  const engine = await serve(bench)
  await engine.admin.createTopology(USED)
  const rows: Cell[][] = []
  for (const [at, [name, body]] of Object.entries(BODIES).entries()) {
    const listOf = async (count: number): Promise<[Topology, number]> => [
      await engine.admin.createTopology(mapped(`mapped-${at}-${count}`, count, body)),
      count,
    ]
    const [short, long] = [await listOf(FEW), await listOf(LIMITS.items)]
    await msPerNode(engine, long, undefined)
    for (const budgetUsd of [undefined, AMPLE_USD]) {
      const times = await smallAndLarge(bench.size(3, 1), [short, long], async (list) => {
        const each: number[] = []
        while (each.length < (list === short ? 9 : 1))
          each.push(await msPerNode(engine, list, budgetUsd))
        return median(each)
      })
      rows.push([budgetUsd ? `${name}, under a budget` : name, ...times])
    }
  }
  const sizes = [FEW, LIMITS.items].map((count) => count.toLocaleString('en-US'))
  return table(['List', ...sizes.map((size) => `ms per node, ${size} items`), 'Ratio'], rows)
}
