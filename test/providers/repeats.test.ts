import fc from 'fast-check'
import { expect, test } from 'vitest'
import { repeatParser } from '../../src/providers/repeats.ts'

const text = fc.oneof(
  fc.constantFrom('a', 'b', '', '"', '\\', '\n', '—', '😀', '"content":"a"', 'a","b":"c'),
  fc.string({ unit: 'binary', maxLength: 3 }),
)

/** Ways to write an event, among them ones with the field's name in other places, and broken ones. */
const SPELLINGS: ((text: string) => string)[] = [
  (text) => JSON.stringify({ id: 1, delta: { content: text }, end: null }),
  (text) => JSON.stringify({ id: 2, delta: { content: text }, end: 'stop' }),
  (text) => JSON.stringify({ other: { content: text }, delta: { content: 'a' } }),
  (text) => JSON.stringify({ delta: { content: 'a' }, other: { content: text } }),
  (text) => JSON.stringify({ other: { content: text }, delta: { content: 'a' } }, null, 1),
  (text) => `{"other":{"content":${JSON.stringify(text)}},"delta":{"content" : "a"}}`,
  (text) => `{"delta":{"content" : "a"},"other":{"content":${JSON.stringify(text)}}}`,
  (text) => `{"id":1,"delta":{"content":"${text}"},"end":null}`,
  () => '{"id":1,"delta":{"content":"},"end":null}',
]

function outcome(parse: (json: string) => unknown, json: string) {
  try {
    return structuredClone(parse(json))
  } catch (error) {
    return error.name
  }
}

test('a stream of events is parsed exactly as JSON.parse would parse each', () => {
  const run = fc.tuple(fc.constantFrom(...SPELLINGS), fc.array(text, { maxLength: 6 }))
  fc.assert(
    fc.property(fc.array(run, { maxLength: 4 }), (runs) => {
      const parse = repeatParser<{ delta }>('content', ({ delta }) => delta)
      for (const json of runs.flatMap(([spell, texts]) => texts.map(spell)))
        expect(outcome(parse, json)).toEqual(outcome(JSON.parse, json))
    }),
    { seed: 1, numRuns: 3000 },
  )
})
