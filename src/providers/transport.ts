import { messageOf } from '../util/text.ts'
import { ERROR_LENGTH, parseBody } from './server-error.ts'
import type { ProviderSettings } from './settings.ts'

/** The server never had the whole request, so it cannot have run it. */
export class NotSent extends Error {}

/** The server answered with a status that is not 2xx. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly headers: Headers,
    readonly body: unknown,
  ) {
    super(`HTTP ${status}`)
  }
}

/** Resolves with the headers of a 2xx. Throws `NotSent`, `Refused`, or the error that broke the connection. */
export type Post = (body: object, signal: AbortSignal) => Promise<Response>

const encoder = new TextEncoder()

/**
 * workerd has one error for a connection that was refused, which costs nothing, and for one that
 * broke after the request, which may be billed. It asks for a body's next piece only once it has
 * written the one before, so the last byte is held back to tell them apart.
 */
async function send(url: string, init: RequestInit, bytes: Uint8Array): Promise<Response> {
  const unsent = [bytes.subarray(0, -1), bytes.slice(-1)]
  const source = {
    expectedLength: bytes.length,
    pull(controller: ReadableStreamDefaultController): void {
      controller.enqueue(unsent.shift())
      if (unsent.length === 0) controller.close()
    },
  }
  const body = new ReadableStream(source, { highWaterMark: 0 })
  let response: Response
  try {
    response = await fetch(url, { ...init, method: 'POST', body, redirect: 'manual' })
  } catch (error) {
    throw unsent.length > 0 ? new NotSent(messageOf(error)) : error
  }
  // Frees the bytes, which the runtime would keep for as long as the reply lasts.
  if (unsent.length === 0) (bytes.buffer as ArrayBuffer).transfer(0)
  if (response.ok) return response
  throw new Refused(response.status, response.headers, parseBody(await startOf(response)))
}

/** An error's body may be of any size, or never end. */
async function startOf({ body }: Response): Promise<string> {
  const decoder = new TextDecoder()
  let text = ''
  try {
    for await (const bytes of body ?? []) {
      text += decoder.decode(bytes, { stream: true })
      if (text.length > ERROR_LENGTH) break
    }
  } catch {
    // The status still says what happened.
  }
  return text
}

/** Posts JSON to `path` under the provider's `baseUrl`. The provider's own headers outrank the wire's. */
export function poster(
  { baseUrl, apiKey, headers: own = {} }: ProviderSettings,
  path: string,
  wireHeaders: Record<string, string> = {},
): Post {
  const url = baseUrl.replace(/\/$/, '') + path
  const headers = new Headers({
    accept: 'application/json',
    'content-type': 'application/json',
    'user-agent': 'flight-engine',
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...wireHeaders,
  })
  for (const [name, value] of Object.entries(own)) headers.set(name, value)
  // As bytes, so that the JSON, at up to two bytes a character, is not held while the call lasts.
  return (body, signal) => send(url, { headers, signal }, encoder.encode(JSON.stringify(body)))
}
