import { Problem } from '../contract/problem.ts'
import { logError } from '../logger.ts'
import { hex } from '../util/hash.ts'

// Every call to R2. `blobs.ts` says when an object may be written or deleted.

/** The runtime would otherwise hand an object over 4 KiB at a time. */
const READ_BYTES = 256 * 1024

/** A worker has six requests open at most. */
export const OPEN_AT_ONCE = 6

const encoder = new TextEncoder()

function unavailable(error: unknown): Problem {
  if (error instanceof Problem) return error
  logError('bucket.failed', error)
  const detail =
    'The bucket did not answer. Try again, with the same Idempotency-Key if this was a launch.'
  return new Problem('unavailable', detail, [], 1)
}

async function orUnavailable<T>(call: () => Promise<T>): Promise<T> {
  try {
    return await call()
  } catch (error) {
    throw unavailable(error)
  }
}

export type Pieces = AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>

/** Stores all of `pieces` or nothing: R2 refuses a body that does not come to `bytes`. */
export async function putObject(
  bucket: R2Bucket,
  key: string,
  pieces: Pieces,
  bytes: number,
): Promise<void> {
  const { readable, writable } = new FixedLengthStream(bytes)
  const writer = writable.getWriter()
  const write = async (): Promise<void> => {
    for await (const piece of pieces)
      await writer.write(typeof piece === 'string' ? encoder.encode(piece) : piece)
    await writer.close()
  }
  try {
    await Promise.all([bucket.put(key, readable), write()])
  } catch (error) {
    // Whichever side failed, the other would wait for it for ever.
    writer.abort(error).catch(() => {})
    throw unavailable(error)
  }
}

/** Stores it as `putObject` does, and gives its SHA-256. */
export async function putHashed(
  bucket: R2Bucket,
  key: string,
  pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  bytes: number,
): Promise<string> {
  const digest = new crypto.DigestStream('SHA-256')
  async function* hashed(): AsyncGenerator<Uint8Array> {
    const hashing = digest.getWriter()
    for await (const piece of pieces) {
      await hashing.write(piece)
      yield piece
    }
    await hashing.close()
  }
  await putObject(bucket, key, hashed(), bytes)
  return hex(new Uint8Array(await digest.digest))
}

/** Undefined if there is no such object. */
export async function getObject(
  bucket: R2Bucket,
  key: string,
): Promise<ReadableStream<Uint8Array> | undefined> {
  return (await orUnavailable(() => bucket.get(key).catch(() => bucket.get(key))))?.body
}

/** An object's text, in pieces that may end anywhere. */
export async function* textOf(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  const reader = body.getReader({ mode: 'byob' })
  const decoder = new TextDecoder()
  try {
    for (;;) {
      const { value, done } = await orUnavailable(() =>
        reader.readAtLeast(READ_BYTES, new Uint8Array(READ_BYTES)),
      )
      if (value?.length) yield decoder.decode(value, { stream: true })
      if (done) return
    }
  } finally {
    reader.cancel().catch(() => {})
  }
}

/** R2 takes up to 1,000 keys, and ignores those that it does not have. */
export async function deleteObjects(bucket: R2Bucket, keys: string[]): Promise<void> {
  if (keys.length > 0) await orUnavailable(() => bucket.delete(keys))
}
