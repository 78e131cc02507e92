export interface Posted {
  ok: boolean
  /** Null if nothing answered. */
  status: number | null
  /** What happened, in our own words: the runtime's may quote the address, which can be a secret. */
  message: string
  /** The start of the answer. */
  body: Uint8Array
  /** What `Retry-After` asks for, or 0. */
  retryAfterMs: number
}

function retryAfterOf({ headers }: Response): number {
  const asked = headers.get('retry-after') ?? ''
  const ms = /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now()
  return Math.max(ms || 0, 0)
}

async function firstPiece({ body }: Response): Promise<Uint8Array | undefined> {
  for await (const piece of body ?? []) return piece
  return undefined
}

/** Posts once, to a receiver that may be dead or slow. It follows no redirect, and never rejects. */
export async function post(
  url: string,
  headers: Record<string, string>,
  body: string | Uint8Array,
  timeoutMs: number,
): Promise<Posted> {
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(), timeoutMs)
  const { signal } = deadline
  const nothing = new Uint8Array()
  try {
    const request = { method: 'POST', redirect: 'manual', headers, body, signal }
    const response = await fetch(url, request as RequestInit)
    const { ok, status } = response
    const isRedirect = status >= 300 && status < 400
    return {
      ok,
      status,
      message: `It answered ${status}${isRedirect ? ', and redirects are not followed' : ''}.`,
      // The status has come, so a body that breaks off does not undo the delivery.
      body: (await firstPiece(response).catch(() => nothing)) ?? nothing,
      retryAfterMs: retryAfterOf(response),
    }
  } catch {
    const message = signal.aborted
      ? `It did not answer within ${timeoutMs / 1000} s.`
      : 'It could not be reached.'
    return { ok: false, status: null, message, body: nothing, retryAfterMs: 0 }
  } finally {
    clearTimeout(timer)
  }
}
