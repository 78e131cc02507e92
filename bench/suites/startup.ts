import assert from 'node:assert/strict'
import { execa } from 'execa'
import manifest from '../../package.json' with { type: 'json' }
import { restDoor } from '../doors/rest.ts'
import { TASK } from '../engine/fly.ts'
import { flight, serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { typical } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

export const startup: Suite = async (bench) => {
  const count = bench.size(3, 1)
  const bareNode = async (): Promise<unknown> =>
    (await execa(process.execPath, ['-e', ''], { extendEnv: false })).exitCode
  const version = async (): Promise<string> => (await flight(['--version'], {})).stdout

  /** Milliseconds until it has made a key, and then for its first flight. */
  const start = async (dir: string): Promise<{ ready: number; first: number }> => {
    const from = performance.now()
    const engine = await serve(bench, dir)
    const ready = performance.now() - from
    assert.equal(await restDoor(engine).run({ task: TASK, topologyId: 'debate-v1' }), prose())
    const first = performance.now() - from - ready
    await engine.stop()
    return { ready, first }
  }
  const starts = []
  for (let round = 0; round < count; round++) {
    const dir = bench.folder()
    starts.push({ fresh: await start(dir), again: await start(dir) })
  }

  return table(
    ['Start', 'p50, ms'],
    [
      ['Node with nothing to do', await typical({ count: 3 * count }, bareNode, 0)],
      ['`flight --version`', await typical({ count: 3 * count }, version, manifest.version)],
      ['`flight serve`, new folder', median(starts.map(({ fresh }) => fresh.ready))],
      ['`flight serve`, again', median(starts.map(({ again }) => again.ready))],
      ['First debate on a cold worker', median(starts.map(({ again }) => again.first))],
    ],
  )
}
