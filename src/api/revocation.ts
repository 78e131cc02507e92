import { Problem } from '../contract/problem.ts'
import type { Principal } from '../service/access.ts'
import type { Deps } from '../service/deps.ts'
import { CHECK_MS } from '../service/key-watcher.ts'
import { type Pieces, piecesOf } from './pieces.ts'

/** A request may make only so many calls. These last about a day, and a client then reconnects. */
const MOST_WATCHES = 720

const encoder = new TextEncoder()
const decoder = new TextDecoder()

/** Calls `end` if the key stops working. A request that stops the watch within 2 s costs no call. */
function watchKey(
  { env }: Deps,
  tenant: string,
  authorization: string,
  end: (why: Problem) => void,
): () => void {
  let timer: ReturnType<typeof setTimeout>
  let isStopped = false
  const watch = async (left: number): Promise<void> => {
    if (left === 0)
      return end(new Problem('unavailable', 'This request has been open for too long. Ask again.'))
    const isRevoked = await env.KEYS.getByName(tenant)
      .watch(authorization)
      .catch(() => false)
    if (isRevoked) end(new Problem('unauthorized', 'This key has been revoked, or has expired.'))
    else if (!isStopped) timer = setTimeout(() => watch(left - 1), CHECK_MS)
  }
  timer = setTimeout(() => watch(MOST_WATCHES), CHECK_MS)
  return () => {
    isStopped = true
    clearTimeout(timer)
  }
}

/** How a body that comes bit by bit reports an error, and how it must end for one to follow. */
interface Framing {
  boundary: string
  wrap(json: string): string
}

/** OpenAI's clients throw on this event, and would otherwise take the answer as whole. */
const EVENTS: Framing = { boundary: '\n\n', wrap: (json) => `event: error\ndata: ${json}\n\n` }

/** A JSON body that is padded with line breaks until its flight ends. */
const PADDED_JSON: Framing = { boundary: '\n', wrap: (json) => json }

/** Undefined for a body that is already whole. Only a streamed one turns compression off. */
function framingOf({ headers }: Response): Framing | undefined {
  if (headers.get('content-type')?.startsWith('text/event-stream')) return EVENTS
  return headers.get('content-encoding') === 'identity' ? PADDED_JSON : undefined
}

/** Passes a stream on until it ends, or until `ended` cuts it short. */
function cutShort(
  source: Pieces,
  { boundary, wrap }: Framing,
  ended: Promise<Problem>,
  stop: () => void,
): ReadableStream<Uint8Array> {
  let isOpen = true
  // How all that was sent ends. A boundary may lie across two pieces.
  let tail = boundary
  const leave = (): void => {
    isOpen = false
    stop()
    source.cancel().catch(() => {})
  }
  return new ReadableStream({
    start: (controller) =>
      void ended.then(({ code, message }) => {
        if (!isOpen) return
        leave()
        if (tail === boundary)
          controller.enqueue(encoder.encode(wrap(JSON.stringify({ error: { code, message } }))))
        controller.close()
      }),
    pull: async (controller) => {
      // A source that breaks, as when its flight's object restarts, ends the stream like any drop.
      const value = await source.next().catch(() => undefined)
      if (!isOpen) return
      if (value) {
        tail = (tail + decoder.decode(value.subarray(-boundary.length))).slice(-boundary.length)
        controller.enqueue(value)
      } else {
        leave()
        controller.close()
      }
    },
    cancel: leave,
  })
}

/** Answers a request only while its key works: a held answer becomes a 401, and a stream ends. */
export async function whileKeyWorks(
  deps: Deps,
  { tenant }: Principal,
  authorization: string,
  answer: () => Promise<Response>,
): Promise<Response> {
  const { promise: ended, resolve } = Promise.withResolvers<Problem>()
  const stop = watchKey(deps, tenant, authorization, resolve)
  let isStreaming = false
  try {
    const response = await Promise.race([answer(), ended])
    if (response instanceof Problem) throw response
    const framing = framingOf(response)
    if (!response.body || !framing) return response
    isStreaming = true
    return new Response(cutShort(piecesOf(response), framing, ended, stop), response)
  } finally {
    if (!isStreaming) stop()
  }
}
