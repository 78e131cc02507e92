import { FlightClient } from '../client/client.ts'
import { CliError } from './errors.ts'
import { dataFolder } from './local/folder.ts'
import { findServer } from './local/presence.ts'
import { globals } from './options.ts'

export interface Connection {
  url: string
  key: string | undefined
  /** The key is the local server's own, and was not given by the user. */
  local: boolean
}

function addressOf(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) {
    return `${url.origin}${url.pathname}`.replace(/\/+$/, '')
  }
  throw new CliError('usage', "Write the engine's address like https://flights.example.com.")
}

/** What the user gave, and the local server for the rest. Its key goes to its own address only. */
export async function locate(): Promise<Connection> {
  const given = globals.url ?? (process.env.FLIGHT_URL || undefined)
  const url = given === undefined ? undefined : addressOf(given)
  const key = process.env.FLIGHT_KEY?.trim()
  // Fetch would refuse such a header with an error that quotes it.
  if (key && /[^ -~]/.test(key)) {
    throw new CliError('usage', 'FLIGHT_KEY holds characters that no key has.')
  }
  if (url && key) return { url, key, local: false }
  const server = await findServer(dataFolder())
  if (url && url !== server?.url) return { url, key: undefined, local: false }
  if (server) return { url: server.url, key: key || server.key, local: !key }
  throw new CliError(
    'no_engine',
    `No server is running on ${dataFolder()}. Start one with \`flight serve\`, or set FLIGHT_URL and FLIGHT_KEY.`,
  )
}

export async function authenticate(): Promise<Connection & { key: string }> {
  const { url, key, local } = await locate()
  if (key) return { url, key, local }
  throw new CliError('no_key', `Set FLIGHT_KEY to a key for ${url}.`)
}

export async function connect(): Promise<FlightClient> {
  // How a CI job or a traced shell hands its span to a program. Fetch would throw at a mangled one.
  const [traceparent] = /^[\w-]+$/.exec(process.env.TRACEPARENT?.trim() ?? '') ?? []
  return new FlightClient({ ...(await authenticate()), traceparent })
}
