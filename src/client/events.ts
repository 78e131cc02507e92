import { createParser } from 'eventsource-parser'
import type { FlightEvent } from '../contract/events.ts'
import { Problem } from '../contract/problem.ts'
import { doublingPause } from '../util/backoff.ts'
import { type ClientOptions, isPassing, send } from './http.ts'

export interface EventOptions {
  /** Start after the event with this `seq`. */
  after?: number
  signal?: AbortSignal
}

const RECONNECTS = 30

/** The events of one response, until it closes. */
export async function* readEvents(response: Response): AsyncGenerator<FlightEvent> {
  const ready: FlightEvent[] = []
  // An `error` is no event of the flight's. The stream ends after it, and the next request says why.
  const parser = createParser({
    onEvent: ({ event, data }) => event !== 'error' && ready.push(JSON.parse(data)),
  })
  const decoder = new TextDecoder()
  const reader = (response.body as ReadableStream<Uint8Array>).getReader()
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      parser.feed(decoder.decode(read.value, { stream: true }))
      yield* ready.splice(0)
    }
  } finally {
    await reader.cancel().catch(() => {})
  }
}

/** A flight's events to its end, each once, across dropped connections and engine restarts. */
export async function* followEvents(
  client: ClientOptions,
  path: string,
  { after = 0, signal }: EventOptions,
): AsyncGenerator<FlightEvent> {
  let last = after
  for (let failures = 0; failures < RECONNECTS; failures++) {
    try {
      const headers = { 'last-event-id': last ? `${last}` : undefined }
      const response = await send(client, 'GET', path, { headers, signal })
      if (response.status === 204) return
      failures = 0
      for await (const event of readEvents(response)) {
        if ('seq' in event) last = event.seq
        yield event
        if (event.type === 'flight.ended') return
      }
    } catch (error) {
      if (signal?.aborted || !isPassing(error)) throw error
    }
    await new Promise((resolve) => setTimeout(resolve, doublingPause(failures, 100, 3000)))
  }
  throw new Problem(
    'unavailable',
    `Lost the engine at ${client.url}. The flight goes on without you.`,
  )
}
