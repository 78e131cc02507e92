import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { startHost } from '../src/cli/host.ts'
import { localVariables } from '../src/cli/local/secrets.ts'
import { FlightClient } from '../src/client/client.ts'
import { send } from '../src/client/http.ts'
import type { Me } from '../src/contract/keys.ts'

const TRIES = 30
const PAUSE_MS = 3000

/** Starts the worker here on the shell's variables, so that a slip in one takes nothing down. */
export async function rehearse(existing: string[]): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'flight-rehearsal-'))
  const variables = await localVariables(dir)
  // It may name a provider whose secret is on Cloudflare, where it cannot be read.
  if (existing.length > 0) delete variables.DEFAULT_MODEL
  const overrides = { handleStructuredLogs: (): void => {} }
  const host = await startHost({ root: process.cwd(), dir, port: 0, variables, overrides })
  try {
    await new FlightClient({ url: host.url, key: variables.ADMIN_KEY }).me()
  } finally {
    await host.stop()
    await rm(dir, { recursive: true })
  }
}

async function probe(url: string, key: string | undefined): Promise<Me | undefined> {
  const client = new FlightClient({ url, key })
  await send({ url }, 'GET', '/health')
  if ((await client.jwks()).keys.length === 0) throw new Error('It publishes no receipt key.')
  if (!key) return undefined
  await client.topology('solo-v1')
  return client.me()
}

/** A new address or version takes a while to reach every data centre. It spends nothing. */
export async function checkLive(url: string, key: string | undefined): Promise<Me | undefined> {
  for (let tries = 1; tries < TRIES; tries++) {
    try {
      return await probe(url, key)
    } catch {
      await sleep(PAUSE_MS)
    }
  }
  return probe(url, key)
}
