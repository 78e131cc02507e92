import { formatBytes } from '../contract/limits.ts'

/** The same response, with a body that fails and closes its connection once it passes `most`. */
export function bounded(response: Response, most: number): Response {
  if (!response.body) return response
  let bytes = 0
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length
      if (bytes > most) throw new Error(`The response is larger than ${formatBytes(most)}.`)
      controller.enqueue(chunk)
    },
  })
  return new Response(response.body.pipeThrough(counter), response)
}
