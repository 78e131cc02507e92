import assert from 'node:assert/strict'
import { LIMITS } from '../../src/contract/limits.ts'
import { codeFiles } from '../engine/code.ts'
import { mockModel } from '../engine/engine.ts'
import { TASK, TO_THE_END } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { median } from '../harness/stats.ts'
import { type Cell, figure, table } from '../harness/table.ts'
import { QUERIES } from '../mock/queries.ts'

const TURNS = 11

/** A search's time is that from the end of the call which asked for it to the start of the next. */
export const search: Suite = async (bench) => {
  const { client } = await serve(bench)
  const trees = [codeFiles(LIMITS.sources / 10), codeFiles(LIMITS.sources)]
  const rows: Cell[][] = []
  for (const [at, [kind, , expected]] of QUERIES.entries()) {
    const row: Cell[] = [kind]
    for (const sources of trees) {
      const model = mockModel({ turns: TURNS, query: at + 1 })
      const flight = await client.launch(
        { task: TASK, model, sources, sourceMode: 'search' },
        TO_THE_END,
      )
      const attempts = flight.nodes[0]?.attempts ?? []
      assert.equal(attempts.length, TURNS + 1, kind)
      const found = attempts[0]?.toolCalls?.[0]?.result?.output ?? ''
      assert(
        sources !== trees.at(-1) || found.includes(expected),
        `${kind}: ${found.slice(0, 200)}`,
      )
      const gaps = attempts
        .slice(1)
        .map(
          ({ startedAt }, turn) => Date.parse(startedAt) - Date.parse(`${attempts[turn]?.endedAt}`),
        )
      row.push(median(gaps))
    }
    rows.push(row)
  }
  const sizes = trees.map((sources) => {
    const bytes = sources.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0)
    return `${figure(sources.length)} files, ${(bytes / 2 ** 20).toFixed(1)} MiB`
  })
  return table(['Search, p50 in ms', ...sizes], rows)
}
