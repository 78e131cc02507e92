import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import manifest from '../../package.json' with { type: 'json' }
import { startHost } from '../../src/cli/host.ts'
import { restDoor } from '../doors/rest.ts'
import { ROOT, variablesFor } from '../engine/engine.ts'
import { TASK } from '../engine/fly.ts'
import { flight, serve } from '../engine/serve.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { typical } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

const EMPTY_WORKER = `export class FlightObject {}
export class KeyWatcher {}
export class CapLedger {}
export class RunnerNotifier {}
export default { fetch: () => new Response() }`

/** Milliseconds until the host answers: with a worker that does nothing, and with the real one. */
async function workerStarts(bench: Bench, count: number): Promise<{ empty: number; real: number }> {
  const scriptPath = join(bench.folder(), 'empty.js')
  writeFileSync(scriptPath, EMPTY_WORKER)
  const options = { root: ROOT, dir: bench.folder(), port: 0, variables: variablesFor(bench) }
  const start = async (overrides?: { scriptPath: string }): Promise<number> => {
    const from = performance.now()
    const host = await startHost({ ...options, overrides })
    try {
      assert.equal((await fetch(`${host.url}/health`)).status, 200)
      return performance.now() - from
    } finally {
      await host.stop()
    }
  }
  // The first start migrates the database.
  await start()
  const rounds = []
  while (rounds.length < count)
    rounds.push({ empty: await start({ scriptPath }), real: await start() })
  return {
    empty: median(rounds.map(({ empty }) => empty)),
    real: median(rounds.map(({ real }) => real)),
  }
}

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
  const worker = await workerStarts(bench, count)

  return table(
    ['Start', 'p50, ms'],
    [
      ['Node with nothing to do', await typical({ count: 3 * count }, bareNode, 0)],
      ['`flight --version`', await typical({ count: 3 * count }, version, manifest.version)],
      ['`flight serve`, new folder', median(starts.map(({ fresh }) => fresh.ready))],
      ['`flight serve`, again', median(starts.map(({ again }) => again.ready))],
      ['Miniflare with an empty worker', worker.empty],
      ["Miniflare with the engine's worker", worker.real],
      ['First debate on a cold worker', median(starts.map(({ again }) => again.first))],
    ],
  )
}
