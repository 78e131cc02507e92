import { afterEach, expect, test, vi } from 'vitest'
import { Batches } from '../../src/providers/batches.ts'

const KIB = 1024

afterEach(() => vi.restoreAllMocks())

test.each([16 * KIB + 1, 48 * KIB, 64 * KIB - 1, 128 * KIB - 1])(
  'a burst of %i bytes before a silence waits for one beat at most',
  async (length) => {
    // Not an IdentityTransformStream: the runtime refuses to pipe one into another.
    let server!: ReadableByteStreamController
    const body = new Batches(
      new ReadableStream({
        type: 'bytes',
        start(controller) {
          server = controller
          server.enqueue(new Uint8Array(length))
        },
      }),
    )
    const beats = vi.spyOn(globalThis, 'setTimeout')
    let given = 0
    while (given < length) given += (await body.next())?.length ?? Infinity
    expect(given).toBe(length)
    expect(beats.mock.calls.length).toBeLessThanOrEqual(1)
    server.close()
    expect(await body.next()).toBeUndefined()
  },
)
