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

/** How many last bytes are sent one by one. A newer workerd asks for two pieces ahead, but each costs time. */
const HELD_BACK = { whileAnswering: 1, inDoubt: 4 }

/**
 * workerd has one error for a connection that was refused, which costs nothing, and for one that
 * broke after the request, which may be billed. It asks for more of a body only as it writes it, so
 * a request whose last byte it never asked for was not sent.
 */
async function send(
  url: string,
  init: RequestInit,
  bytes: Uint8Array,
  heldBack: number,
): Promise<Response> {
  const last = Array.from(bytes.subarray(-heldBack), (byte) => Uint8Array.of(byte))
  const unsent = [bytes.subarray(0, -heldBack), ...last]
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
  return response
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
  let heldBack = HELD_BACK.inDoubt
  async function answered(response: Response): Promise<Response> {
    heldBack = HELD_BACK.whileAnswering
    if (response.ok) return response
    throw new Refused(response.status, response.headers, parseBody(await startOf(response)))
  }
  function failed(error: unknown): never {
    heldBack = HELD_BACK.inDoubt
    throw error
  }
  return (body, signal) => {
    // As bytes, so that the JSON, at up to two bytes a character, is not held while the call lasts.
    const bytes = encoder.encode(JSON.stringify(body))
    return send(url, { headers, signal }, bytes, heldBack).then(answered, failed)
  }
}
