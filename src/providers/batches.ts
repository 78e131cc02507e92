// Providers send an HTTP frame for each token, and the runtime answers a read with one frame. A
// call into JavaScript for each would be most of a flight's CPU. `readAtLeast` joins frames, but
// holds what has come for as long as no more does, and loses it if the connection breaks.
//
// So the body is split in two. The runtime pumps one half as frames arrive, which fills the other
// half's buffer, and a plain read of that takes all that has come.

/** The longest that a byte waits to be read. All streams are read on the same beat, so that they share a write to each viewer. */
const HOLD_MS = 70

/** A faster stream than this in `HOLD_MS` is read sooner. */
const BLOCK_BYTES = 64 * 1024

const READ_BYTES = 16 * 1024

/** A response's body, in as few pieces as keep it prompt. */
export class Batches {
  /** Resolves once the server has closed the body, or the connection has gone. */
  readonly #ended: Promise<void>
  readonly #reader: ReadableStreamBYOBReader
  #buffer: Uint8Array | undefined
  /** The bytes of the pump's full blocks, and those that `next` has given. */
  #pumped = 0
  #given = 0
  #hasEnded = false
  /** Whether the last read filled its buffer, and so may have left bytes that have already waited. */
  #isBehind = false
  /** What followed the last full block, if the body ended in good order. It spares a read. */
  #tail: Uint8Array | undefined
  #wake = (): void => {}

  constructor(body: ReadableStream) {
    const [pumped, kept] = body.tee()
    this.#reader = kept.getReader({ mode: 'byob' })
    // The other half reports a fault, after the bytes that came before it.
    this.#ended = this.#pump(pumped)
      .catch(() => {})
      .then(() => {
        this.#hasEnded = true
        this.#wake()
      })
  }

  /** What has come since the last call, which it overwrites. Undefined at the end. */
  async next(): Promise<Uint8Array | undefined> {
    if (!this.#hasEnded && !this.#isBehind && this.#given >= this.#pumped) await this.#pause()
    const bytes =
      this.#tail && this.#given >= this.#pumped
        ? this.#tail.subarray(this.#given - this.#pumped)
        : await this.#read()
    this.#given += bytes.length
    return bytes.length > 0 ? bytes : undefined
  }

  /** Reads no more. The server has `ms` to end the body, which keeps its connection, before `hangUp`. */
  leave(ms: number, hangUp: () => void): void {
    this.#reader.cancel().catch(() => {})
    if (this.#hasEnded) return
    const timer = setTimeout(hangUp, ms)
    void this.#ended.then(() => clearTimeout(timer))
  }

  async #pump(stream: ReadableStream): Promise<void> {
    const { readable, writable } = new IdentityTransformStream()
    stream.pipeTo(writable).catch(() => {})
    const reader = readable.getReader({ mode: 'byob' })
    let block: Uint8Array = new Uint8Array(BLOCK_BYTES)
    for (;;) {
      block = (await reader.readAtLeast(BLOCK_BYTES, block)).value as Uint8Array
      if (block.length < BLOCK_BYTES) break
      this.#pumped += BLOCK_BYTES
      this.#wake()
    }
    this.#tail = block
  }

  async #read(): Promise<Uint8Array> {
    const read = await this.#reader.read(this.#buffer ?? new Uint8Array(READ_BYTES))
    const bytes = read.value as Uint8Array
    this.#buffer = new Uint8Array(bytes.buffer)
    this.#isBehind = bytes.length === READ_BYTES
    return bytes
  }

  async #pause(): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>()
    const timer = setTimeout(resolve, HOLD_MS - (Date.now() % HOLD_MS))
    this.#wake = resolve
    await promise
    clearTimeout(timer)
  }
}
