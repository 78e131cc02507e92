import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fitArguments } from '../../src/util/tool-schema/fit-arguments.ts'
import { portableSchema } from '../../src/util/tool-schema/portable.ts'
import { declarationFaults } from '../support/declarations.ts'

const SEEDED = { seed: 14, numRuns: 1000 }
const name = fc.constantFrom('a', 'b', 'constructor', '__proto__')
const type = fc.constantFrom('object', 'array', 'string', 'integer', 'null', 'STRING', 'int')

const { schema } = fc.letrec((tie) => {
  const inner = fc.oneof(
    { maxDepth: 3 },
    fc.jsonValue({ maxDepth: 1 }),
    tie('schema'),
    tie('schema'),
  )
  const list = fc.array(inner, { maxLength: 2 })
  const byName = fc.dictionary(name, inner, { maxKeys: 2 })
  const keywords = Object.entries({
    type: fc.oneof(type, fc.array(type, { maxLength: 3 })),
    properties: byName,
    $defs: byName,
    $ref: fc.constantFrom('#', '#/$defs/a', '#/properties/b', '#/%', 'other.json#/a'),
    required: fc.oneof(fc.array(name), fc.boolean()),
    enum: fc.array(fc.jsonValue({ maxDepth: 0 }), { maxLength: 3 }),
    const: fc.jsonValue({ maxDepth: 0 }),
    pattern: fc.constant('\\S'),
    items: fc.oneof(inner, list),
    additionalProperties: inner,
    anyOf: list,
    oneOf: list,
    allOf: list,
  }).map(([keyword, value]) => fc.tuple(fc.constant(keyword), value as fc.Arbitrary<unknown>))
  return { schema: fc.array(fc.oneof(...keywords), { maxLength: 4 }).map(Object.fromEntries) }
})

test('whatever a server declares becomes a schema that providers take', () => {
  fc.assert(
    fc.property(schema, (source) => {
      expect(declarationFaults('tool', JSON.parse(JSON.stringify(portableSchema(source))))).toEqual(
        [],
      )
    }),
    SEEDED,
  )
})

test('references that multiply are cut short', () => {
  const level = (next: number) => ({ $ref: `#/$defs/${next}` })
  const $defs = Array.from({ length: 40 }, (_, at) => ({
    description: 'x'.repeat(5000),
    properties: { a: level(at + 1), b: level(at + 1), c: level(at + 1) },
  }))
  expect(JSON.stringify(portableSchema({ ...level(0), $defs })).length).toBeLessThan(200_000)
})

test('an argument means the same as a value and as a string of JSON, unless it may be a string', () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 2 }), (generated) => {
      const text = JSON.stringify(generated)
      const value = JSON.parse(text)
      const types = ['object', 'array', 'number', 'boolean', 'null']
      const read = (given: unknown, type: string[]) =>
        fitArguments({ a: given }, portableSchema({ properties: { a: { type } } }))
      expect(read(text, [...types, 'string'])).toEqual({ a: text })
      if (typeof value === 'string') return
      expect([read(text, types), read(value, types)]).toEqual([{ a: value }, { a: value }])
    }),
    SEEDED,
  )
})

test.each([
  ['Q&A', 'Q&A'],
  ['Q&A', 'Q%26A'],
  ['a+b=c', 'a+b=c'],
  ['a b', 'a%20b'],
  ['a/b~c', 'a~1b~0c'],
  ['a/b', 'a%2Fb'],
  ['100%', '100%'],
])('the definition %j is found by a reference to %j', (defined, written) => {
  const { properties } = portableSchema({
    properties: { value: { $ref: `#/$defs/${written}` } },
    $defs: { Q: { type: 'boolean' }, [defined]: { type: 'integer' } },
  })
  expect(properties).toEqual({ value: { type: 'integer' } })
})
