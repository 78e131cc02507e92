import { join } from 'node:path'
import { buildWorker } from '../../scripts/build-worker.ts'
import { startHost } from '../../src/cli/host.ts'
import { STEPS } from '../bare/steps.ts'
import { ROOT } from '../engine/engine.ts'
import type { Suite } from '../harness/bench.ts'
import { typical } from '../harness/load.ts'
import { type Cell, table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'
import { modelName } from '../mock/script.ts'

/** The instant debate on a worker that has no engine in it, built up a step at a time. */
export const floor: Suite = async (bench) => {
  const built = bench.folder()
  await buildWorker(join(ROOT, 'bench/bare/worker.ts'), built, {})
  const overrides = { scriptPath: join(built, 'index.js') }
  const host = await startHost({
    root: ROOT,
    dir: bench.folder(),
    port: 0,
    variables: {},
    overrides,
  })
  bench.afterwards(host.stop)
  const rows: Cell[][] = []
  let before = 0
  for (const [step, name] of STEPS.entries()) {
    const body = JSON.stringify({ step, url: bench.mock.url, model: modelName() })
    const fly = async (): Promise<string> =>
      (await fetch(host.url, { method: 'POST', body })).text()
    const ms = await typical({ count: bench.size(500, 100) }, fly, step === 0 ? '' : prose())
    rows.push([name, ms - before, ms])
    before = ms
  }
  return table(['Step', 'Adds, ms', 'p50 so far, ms'], rows)
}
