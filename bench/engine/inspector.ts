import assert from 'node:assert/strict'
import { fetch } from 'miniflare'
import type { Bench } from '../harness/bench.ts'
import { type Embedded, embed } from './embed.ts'

export interface Inspected extends Embedded {
  /** Calls a method of the DevTools protocol in the worker's isolate. */
  inspect<T>(method: string, params?: object): Promise<T>
}

export async function embedInspected(bench: Bench): Promise<Inspected> {
  const engine = await embed(bench, { inspectorPort: 0, unsafeInspectorProxy: true })
  const { host } = await engine.miniflare.getInspectorURL()
  const [target] = (await (await fetch(`http://${host}/json`)).json()) as {
    webSocketDebuggerUrl: string
  }[]
  assert(target, 'the inspector lists no worker')
  const { webSocket } = await fetch(target.webSocketDebuggerUrl.replace(/^ws/, 'http'), {
    headers: { upgrade: 'websocket' },
  })
  assert(webSocket, 'the inspector refused the connection')

  const pending = new Map<
    number,
    (reply: { result?: unknown; error?: { message: string } }) => void
  >()
  webSocket.addEventListener('message', ({ data }) => {
    const reply = JSON.parse(`${data}`)
    pending.get(reply.id)?.(reply)
  })
  webSocket.accept()
  bench.afterwards(() => webSocket.close())

  const inspect = <T>(method: string, params?: object): Promise<T> =>
    new Promise((resolve, reject) => {
      const id = pending.size + 1
      pending.set(id, ({ result, error }) =>
        error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result as T),
      )
      webSocket.send(JSON.stringify({ id, method, params }))
    })
  return { ...engine, inspect }
}
