import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Bench } from './bench.ts'
import { type Child, startChild } from './child.ts'
import type { Job } from './job.ts'
import type { Timings } from './load.ts'

export const PEERS = {
  langgraph: 'LangGraph, streaming',
  mastra: 'Mastra, streaming',
  'langgraph-whole': 'LangGraph, not streaming',
}
export type PeerId = keyof typeof PEERS

const PACKAGE = fileURLToPath(new URL('..', import.meta.url))

/** Installing may compile SQLite, so it is done only when the lockfile or Node has changed. */
export function installPeers(): void {
  const stampFile = join(PACKAGE, 'node_modules', '.installed-for')
  const lockfile = readFileSync(join(PACKAGE, 'package-lock.json'))
  const stamp = createHash('sha256').update(lockfile).update(process.versions.modules).digest('hex')
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return
  console.error('Installing the peers. Compiling SQLite can take a few minutes.')
  // Where no prebuilt SQLite is to be had, it is built against the headers of this very Node.
  const env = { ...process.env, npm_config_nodedir: dirname(dirname(process.execPath)) }
  const args = ['ci', '--prefix', PACKAGE, '--no-audit', '--no-fund']
  execFileSync('npm', args, { env, stdio: ['ignore', 2, 2] })
  writeFileSync(stampFile, stamp)
}

export async function startPeer(bench: Bench, id: PeerId): Promise<Child<string, Job, Timings>> {
  installPeers()
  const host = new URL('../peers/host.ts', import.meta.url)
  const database = join(bench.folder(), 'peer.db')
  const child = await startChild<string, Job, Timings>(host, [id, bench.mock.url, database])
  bench.afterwards(child.stop)
  return child
}
