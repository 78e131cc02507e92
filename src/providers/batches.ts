// Providers send an HTTP frame for each token, and the runtime answers a read with one frame. A
// call into JavaScript for each would be most of a flight's CPU. `readAtLeast` joins frames, but
// holds what has come for as long as no more does, and loses it if the connection breaks.
//
// So the body is split in two. The runtime pumps one half as frames arrive, which fills the other
// half's buffer, and a plain read of that takes all that has come.

/** The longest that a byte waits to be read. */
const HOLD_MS = 50

const READ_BYTES = 16 * 1024

/** Draws on the stream, and calls `onFull` for each `READ_BYTES` of it. Resolves when it ends or breaks. */
async function pump(stream: ReadableStream, onFull: () => void): Promise<void> {
  const { readable, writable } = new IdentityTransformStream()
  // The other half reports a fault, after the bytes that came before it.
  stream.pipeTo(writable).catch(() => {})
  const reader = readable.getReader({ mode: 'byob' })
  let bytes: Uint8Array | undefined = new Uint8Array(READ_BYTES)
  while (bytes?.length === READ_BYTES) {
    const read: Promise<ReadableStreamReadResult<Uint8Array>> = reader.readAtLeast(
      READ_BYTES,
      bytes,
    )
    bytes = await read.then(
      ({ value }) => value,
      () => undefined,
    )
    onFull()
  }
}

/** A response's body, in as few pieces as keep it prompt. */
export class Batches {
  /** Resolves once the server has closed the body, or the connection has gone. */
  readonly #ended: Promise<void>
  readonly #reader: ReadableStreamBYOBReader
  #buffer = new Uint8Array(READ_BYTES)
  /** How many full buffers wait to be read. After the end, no read has to wait. */
  #ready = 0
  #wake = (): void => {}

  constructor(body: ReadableStream) {
    const [pumped, kept] = body.tee()
    this.#reader = kept.getReader({ mode: 'byob' })
    this.#ended = pump(pumped, () => this.#add(1)).then(() => this.#add(Infinity))
  }

  /** What has come since the last call, which it overwrites. Undefined at the end. */
  async next(): Promise<Uint8Array | undefined> {
    if (this.#ready > 0) this.#ready--
    else await this.#pause()
    const { value, done } = await this.#reader.read(this.#buffer)
    if (done) return undefined
    this.#buffer = new Uint8Array(value.buffer)
    return value
  }

  /** Reads no more. The server has `ms` to end the body, which keeps its connection, before `hangUp`. */
  leave(ms: number, hangUp: () => void): void {
    if (this.#ready === Infinity) return
    this.#reader.cancel().catch(() => {})
    const timer = setTimeout(hangUp, ms)
    void this.#ended.then(() => clearTimeout(timer))
  }

  #add(buffers: number): void {
    this.#ready += buffers
    this.#wake()
  }

  async #pause(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>()
    const timer = setTimeout(resolve, HOLD_MS)
    this.#wake = resolve
    await promise
    clearTimeout(timer)
  }
}
