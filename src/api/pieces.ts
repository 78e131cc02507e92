/** A body that is passed on as it comes. */
export interface Pieces {
  /** Undefined at the end. */
  next(): Promise<Uint8Array | undefined>
  cancel(): Promise<void>
}

const READ_BYTES = 16 * 1024

/**
 * Each piece costs a write to the client. A body that was made here comes as it was written, but a
 * plain read of a fetched one, which has a `url`, would cut it every 4 KiB.
 */
export function piecesOf(response: Response): Pieces {
  const body = response.body as ReadableStream<Uint8Array>
  if (!response.url) {
    const reader = body.getReader()
    return { next: async () => (await reader.read()).value, cancel: () => reader.cancel() }
  }
  const reader = body.getReader({ mode: 'byob' })
  let buffer: ArrayBufferLike = new ArrayBuffer(READ_BYTES)
  return {
    async next(): Promise<Uint8Array | undefined> {
      const { done, value } = await reader.read(new Uint8Array(buffer))
      if (done) return undefined
      buffer = value.buffer
      return value.slice()
    },
    cancel: () => reader.cancel(),
  }
}
