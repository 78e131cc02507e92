import { Problem, ProblemBody } from '../contract/problem.ts'

export interface ClientOptions {
  /** The engine's address, such as `http://127.0.0.1:8787`. */
  url: string
  key?: string
  /** The W3C `traceparent` for each launch that gives none of its own. */
  traceparent?: string
}

export interface Call {
  query?: object
  /** An object goes as JSON, and a string or bytes as they are. */
  body?: object | string
  headers?: Record<string, string | undefined>
  signal?: AbortSignal
}

/** A busy server may close an idle connection just as a request is sent on it. */
const CLOSED = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET']

async function problemOf(response: Response): Promise<Problem> {
  const { data } = ProblemBody.safeParse(await response.json().catch(() => null))
  const retryAfter = Number(response.headers.get('retry-after')) || undefined
  if (data) return new Problem(data.code, data.detail, data.errors, retryAfter)
  return new Problem(
    'unavailable',
    `${response.url} answered ${response.status}, not as an engine.`,
  )
}

/** Sends one request. A refusal is thrown as the `Problem` that the engine sent. */
export async function send(
  { url, key, traceparent }: ClientOptions,
  method: string,
  path: string,
  { query = {}, body, headers, signal }: Call = {},
): Promise<Response> {
  const given = (values: object): [string, string][] =>
    Object.entries(values).flatMap(([name, value]) => (value == null ? [] : [[name, `${value}`]]))
  const search = `${new URLSearchParams(given(query))}`
  const isJson = typeof body === 'object' && !(body instanceof Uint8Array)
  const request = (): Promise<Response> =>
    fetch(`${url.replace(/\/+$/, '')}${path}${search && `?${search}`}`, {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : (body as string | Uint8Array<ArrayBuffer> | undefined),
      headers: given({
        authorization: key && `Bearer ${key}`,
        'content-type': body && (isJson ? 'application/json' : 'application/yaml'),
        ...headers,
        traceparent: headers?.traceparent ?? traceparent,
      }),
    })
  const isRepeatable = method === 'GET' || headers?.['idempotency-key'] !== undefined
  const response = await request().catch((error) => {
    if (isRepeatable && CLOSED.includes(error.cause?.code)) return request()
    throw error
  })
  if (!response.ok) throw await problemOf(response)
  return response
}

/** Whether asking again can help: the engine was out of reach, or said that it is unwell. */
export function isPassing(error: unknown): boolean {
  if (error instanceof Problem) return error.status >= 500 && error.code !== 'not_configured'
  return error instanceof TypeError
}
