import type { Miniflare } from 'miniflare'
import { type HostOptions, startHost } from '../../src/cli/host.ts'
import type { Bench } from '../harness/bench.ts'
import { connect, type Engine, ROOT, variablesFor } from './engine.ts'

export interface Embedded extends Engine {
  miniflare: Miniflare
  sweep(): Promise<void>
  /** Runs the sweep as it will be once every flight so far is old enough to move to R2. */
  moveLogs(): Promise<void>
  database: Awaited<ReturnType<Miniflare['getD1Database']>>
}

function showErrors({ level, message }: { level: string; message: string }): void {
  if (level === 'error') console.error(message)
}

/** The host that `flight serve` runs, for suites that need its database or its inspector. */
export async function embed(bench: Bench, overrides?: HostOptions['overrides']): Promise<Embedded> {
  const variables = variablesFor(bench)
  const host = await startHost({
    root: ROOT,
    dir: bench.folder(),
    port: 0,
    variables,
    overrides: { handleStructuredLogs: showErrors, ...overrides },
  })
  const stop = bench.afterwards(host.stop)
  const { url, miniflare } = host
  const database = await miniflare.getD1Database('DB')
  const moveLogs = async (): Promise<void> => {
    do await host.sweep(Date.now() + 2 * 3_600_000)
    while (await database.prepare('select 1 from flight_pages').first())
  }
  return {
    ...(await connect(url, variables, stop)),
    miniflare,
    database,
    moveLogs,
    sweep: host.sweep,
  }
}
