import { expect, test } from 'vitest'
import { piecesOf } from '../../src/api/pieces.ts'

test('a fetched body comes whole and at once, in pieces that later reads leave alone', async () => {
  const { readable, writable } = new IdentityTransformStream()
  const writer = writable.getWriter()
  const source = piecesOf({ url: 'https://flight/', body: readable })
  const sizes = [1, 16_383, 16_384, 16_385, 32_768, 2]
  const sent = sizes.map((size) => crypto.getRandomValues(new Uint8Array(size)))
  const pieces: Uint8Array[] = []
  for (const bytes of sent) {
    void writer.write(bytes)
    for (let left = bytes.length; left > 0; left -= pieces.at(-1).length)
      pieces.push(await source.next())
  }
  void writer.close()
  expect(await source.next()).toBeUndefined()
  expect(pieces.map(({ length }) => length)).toEqual([
    1, 16_383, 16_384, 16_384, 1, 16_384, 16_384, 2,
  ])
  expect(await new Blob(pieces).bytes()).toEqual(await new Blob(sent).bytes())
})
