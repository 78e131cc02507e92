import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { type HostOptions, startHost } from '../../src/cli/host.ts'
import { SECRETS } from '../../src/cli/local/secrets.ts'
import { FlightClient, type Scope } from '../../src/client/index.ts'
import type { Fault } from './platform.ts'

export const ADMIN_KEY = 'admin-key-of-the-tests'

export const newReceiptKey = SECRETS.RECEIPT_KEY.make

export interface EngineOptions {
  /** Laid over a working `ADMIN_KEY` and `RECEIPT_KEY`. An empty value unsets one. */
  variables?: Record<string, string>
  overrides?: HostOptions['overrides']
  /** Storage to open, which `stop` then removes. By default, a new folder. */
  dir?: string
}

/** Log events that fail the test file, whatever its tests saw. */
const ALARMING = /"event":"(platform\.limit|flight\.broke|alarm\.failed)"|Uncaught/

/** The worker on real workerd, D1 and Durable Objects, in a folder of its own. */
export async function startEngine(options: EngineOptions = {}) {
  const dir = options.dir ?? (await mkdtemp(join(tmpdir(), 'flight-test-')))
  const logs: string[] = []
  let variables = { ADMIN_KEY, RECEIPT_KEY: newReceiptKey(), ...options.variables }
  const overrides = {
    scriptPath: resolve('.wrangler/test-worker/index.js'),
    handleRuntimeStdio: (...streams) => {
      for (const input of streams) createInterface({ input }).on('line', (line) => logs.push(line))
    },
    ...options.overrides,
  }
  const start = (port: number) => startHost({ root: '.', dir, port, variables, overrides })
  let host = await start(0)
  const { url } = host
  const client = new FlightClient({ url, key: ADMIN_KEY })

  /** Any request. An object is sent as JSON, and `key: null` sends none. */
  async function request(
    method: string,
    path: string,
    init: { body?: string | object; key?: string | null; headers?: object } = {},
  ) {
    const { body, key = ADMIN_KEY, headers } = init
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array
    const response = await fetch(url + path, {
      method,
      body: isRaw ? body : JSON.stringify(body),
      headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
    })
    const text = await response.text()
    const isJson = response.headers.get('content-type')?.includes('json')
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    }
  }
  async function probe(name: string, body: object) {
    const send = () => request('POST', `/__test/${name}`, { body })
    // After a pause, such as a long sweep, workerd may close an idle connection just as it is used.
    const again = (error) => (error.cause?.code === 'ECONNRESET' ? send() : Promise.reject(error))
    return (await send().catch(again)).body
  }

  return {
    url,
    dir,
    /** With `ADMIN_KEY`. */
    client,
    /** Every line that the worker has logged. */
    logs,
    request,
    async key(scope: Scope, name?: string, tenant?: string) {
      const made = await client.createKey({ scope, name, tenant })
      return { ...made, client: new FlightClient({ url, key: made.key }) }
    },
    sweep: (at?: number) => host.sweep(at),
    /** Kills workerd with SIGKILL, and starts it again on the same port and storage. */
    async restart(changed: Record<string, string> = {}, whileDown?: () => unknown) {
      await host.stop()
      await whileDown?.()
      variables = { ...variables, ...changed }
      host = await start(Number(new URL(url).port))
    },
    /** What a flight's object has stored, read without waking the flight. */
    inspect: (id: string): Promise<{ keys: string[]; alarm: number | null }> =>
      probe('inspect', { id }),
    /** Runs a flight's alarm now, to save waiting for it. */
    ringAlarm: (id: string) => probe('alarm', { id }),
    /** Makes one object forget what it has in memory, as the platform may at any time. */
    resetObject: (name: string) => probe('reset', { name }),
    failD1: (fault: Fault) => probe('fault', fault),
    failR2: (fault: Fault) => probe('fault', { ...fault, match: `R2 ${fault.match}` }),
    /** How many times a fault of `failD1` or `failR2` has struck. */
    faultsStruck: () => logs.filter((line) => line.includes('fault.struck')).length,
    /** What has been run on D1 since the last start. */
    statements: (): Promise<[string, unknown[]][]> => probe('statements', {}),
    rowsRead: (): Promise<number> => probe('rowsRead', {}),
    /** The round trips since this was last called. */
    trips: (): Promise<string[]> => probe('trips', {}),
    /** Clears the first `count` faults that were set, or all of them. */
    clearFaults: (count?: number) => probe('clearFaults', { count }),
    /** The keys in the bucket that hold `part`. */
    objects: (part = ''): Promise<string[]> => probe('objects', { part }),
    /** Replaces or deletes an object behind the engine's back, and gives the text that it had. */
    swapObject: (key: string, text: string | null): Promise<string> =>
      probe('object', { key, text }),
    sql: (text: string, ...values: unknown[]) => probe('sql', { text, values }),
    async stop() {
      await host.stop()
      await rm(dir, { recursive: true, force: true })
      const alarming = logs.filter((line) => ALARMING.test(line))
      if (alarming.length > 0) throw new Error(`The worker logged:\n${alarming.join('\n')}`)
    },
  }
}

export type Engine = Awaited<ReturnType<typeof startEngine>>
