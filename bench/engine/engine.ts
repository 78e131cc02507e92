import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { SECRETS } from '../../src/cli/local/secrets.ts'
import { FlightClient, type Scope } from '../../src/client/index.ts'
import type { Bench } from '../harness/bench.ts'
import { modelName, type Script } from '../mock/script.ts'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))

/** A running engine. Flights are timed with a stored key, since `ADMIN_KEY` needs no look-up. */
export interface Engine {
  url: string
  /** A key of scope `fly`, and a client that holds it. */
  key: string
  client: FlightClient
  /** For setting up. */
  admin: FlightClient
  adminKey: string
  keyFor(scope: Scope): Promise<string>
  stop(): Promise<void>
}

export type Variables = Record<string, string> & { ADMIN_KEY: string }

export function mockModel(script?: Script): string {
  return `mock/${modelName(script)}`
}

/** `provider` changes fields of the mock's entry in `PROVIDERS`. */
export function variablesFor(bench: Bench, provider: object = {}): Variables {
  const prices = { '*': { input: 1, output: 2 } }
  const mock = { api: 'openai', baseUrl: bench.mock.url, apiKey: randomUUID(), prices }
  return {
    ADMIN_KEY: randomUUID(),
    RECEIPT_KEY: SECRETS.RECEIPT_KEY.make(),
    PROVIDERS: JSON.stringify({ mock: { ...mock, ...provider } }),
    DEFAULT_MODEL: mockModel(),
  }
}

export async function connect(
  url: string,
  variables: Variables,
  stop: () => Promise<void>,
): Promise<Engine> {
  const admin = new FlightClient({ url, key: variables.ADMIN_KEY })
  const keyFor = async (scope: Scope): Promise<string> =>
    (await admin.createKey({ scope, name: `bench-${scope}` })).key
  const key = await keyFor('fly')
  return {
    url,
    key,
    client: new FlightClient({ url, key }),
    admin,
    adminKey: variables.ADMIN_KEY,
    keyFor,
    stop,
  }
}
