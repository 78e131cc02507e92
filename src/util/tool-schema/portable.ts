/**
 * Rewrites a tool's JSON Schema into the part of the language that every provider takes. One
 * declaration that a provider refuses fails the whole call, even if the tool is never used:
 *
 * - OpenAI and Anthropic want a plain object at the root, with no `anyOf`, `oneOf` or `allOf`.
 * - OpenAI and Gemini want `items` on every array.
 * - Gemini refuses `$ref`, a list of types, an `enum` that is not of strings, and a `required`
 *   name that is no property.
 * - llama.cpp builds a grammar, which fails on many a `pattern` and on a large `maxLength`.
 *
 * The result is looser than the original, so the tool must still check its own arguments. A bound
 * or a pattern that is taken out is put into the description, where the model can read it.
 */

import { distinct } from '../distinct.ts'
import { isJsonObject } from '../json-object.ts'
import { valueAt } from '../json-pointer.ts'

export type PortableSchema = {
  type?: string
  description?: string
  enum?: string[]
  properties?: Record<string, PortableSchema>
  required?: string[]
  additionalProperties?: PortableSchema | boolean
  items?: PortableSchema
  anyOf?: PortableSchema[]
}

type Json = Record<string, unknown>

const TYPES = new Set(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'])

const TOLD_IN_WORDS = [
  ...['format', 'pattern', 'minLength', 'maxLength', 'minItems', 'maxItems', 'uniqueItems'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'default'],
]

/** A few lines of `$ref` can stand for millions. Past these, a part says only what type it is. */
const MOST = { characters: 100_000, depth: 24 }

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])

const entriesOf = (value: unknown): [string, unknown][] =>
  isJsonObject(value) ? Object.entries(value) : []

export function described(
  schema: PortableSchema,
  ...notes: (string | undefined)[]
): PortableSchema {
  const description = distinct([schema.description, ...notes].filter(Boolean)).join(' ')
  return description ? { ...schema, description } : schema
}

/** What fits at least one of the schemas. */
export function either(schemas: PortableSchema[]): PortableSchema {
  const anyOf = distinct(
    schemas.flatMap((one) => (one.anyOf && !one.description ? one.anyOf : one)),
  )
  if (anyOf.length <= 1) return anyOf[0] ?? {}
  const isPlainEnum = (one: PortableSchema): boolean => !!one.enum && !one.description
  if (!anyOf.every(isPlainEnum)) return { anyOf }
  return { type: 'string', enum: distinct(anyOf.flatMap((one) => one.enum ?? [])) }
}

function propertiesOf(
  schemas: PortableSchema[],
  combine: (same: PortableSchema[]) => PortableSchema,
): Record<string, PortableSchema> {
  const all = schemas.flatMap(({ properties = {} }) => Object.entries(properties))
  const byName = new Map<string, PortableSchema[]>()
  for (const [name, schema] of all) byName.set(name, [...(byName.get(name) ?? []), schema])
  return Object.fromEntries(Array.from(byName, ([name, same]) => [name, combine(same)]))
}

/** What fits all of the schemas. Where they differ the first counts, which can only accept more. */
function both(schemas: PortableSchema[]): PortableSchema {
  const merged: PortableSchema = Object.assign({}, ...schemas.toReversed())
  if (merged.properties) merged.properties = propertiesOf(schemas, both)
  if (merged.required) merged.required = distinct(schemas.flatMap(({ required = [] }) => required))
  return described(merged, ...schemas.map(({ description }) => description))
}

/** One object with the properties of all the alternatives, and the required ones that they share. */
function flattened({ anyOf = [], ...own }: PortableSchema): PortableSchema {
  const forms = anyOf.filter(({ type = 'object' }) => type === 'object').map(flattened)
  if (forms.length === 0 || (own.type ?? 'object') !== 'object') return own
  const needs = forms.map(({ required = [] }) => required)
  const required = needs.reduce((shared, names) => shared.filter((name) => names.includes(name)))
  const sets = forms.map(({ required = [], properties = {} }) => {
    const shown = required.map((name) => {
      const [only, another] = properties[name]?.enum ?? []
      return only !== undefined && another === undefined ? `${name}=${JSON.stringify(only)}` : name
    })
    return `(${shown.join(', ')})`
  })
  const description =
    distinct(sets).length > 1 ? `Give one of these sets: ${sets.join(' or ')}.` : undefined
  const properties = propertiesOf(forms, (same) => either(same.filter(isInformative)))
  return both([own, { properties, required, description }])
}

const isInformative = (schema: PortableSchema): boolean => Object.keys(schema).length > 0

function typesOf(source: Json): string[] {
  const values = 'const' in source ? [source.const] : listOf(source.enum)
  const implied = source.properties
    ? 'object'
    : (source.items ?? source.prefixItems)
      ? 'array'
      : values.map((value) => (value === null ? 'null' : typeof value))
  const named = [source.type ?? implied].flat().map((type) => String(type).toLowerCase())
  const types = distinct(named).filter((type) => TYPES.has(type))
  return source.nullable === true && types.length > 0 ? distinct([...types, 'null']) : types
}

function rulesInWords(source: Json): string | undefined {
  // zod bounds every integer by the largest safe one, which tells a model nothing.
  const says = (value: unknown): boolean =>
    value != null && Math.abs(value as number) !== Number.MAX_SAFE_INTEGER
  const rules = TOLD_IN_WORDS.filter((name) => says(source[name])).map(
    (name) => `${name}: ${JSON.stringify(source[name])}`,
  )
  return rules.length > 0 ? `(${rules.join(', ')})` : undefined
}

/** About how long a schema is, without the schemas inside it. */
function ownLength(source: Json): number {
  const texts = ['description', 'enum', 'const', 'required', ...TOLD_IN_WORDS].map(
    (name) => source[name] ?? [],
  )
  return JSON.stringify([texts, entriesOf(source.properties).map(([name]) => name)]).length
}

class Rewriter {
  #characters = 0

  constructor(private readonly root: unknown) {}

  /** `above` holds the schemas that enclose this one, so that one which refers to itself ends. */
  rewrite(source: unknown, above: unknown[]): PortableSchema {
    if (!isJsonObject(source)) return {}
    const types = typesOf(source)
    if (above.includes(source) || above.length > MOST.depth || this.#characters > MOST.characters) {
      return either(types.map((type) => (type === 'array' ? { type, items: {} } : { type })))
    }
    this.#characters += ownLength(source)
    const inner = (part: unknown): PortableSchema => this.rewrite(part, [...above, source])
    const own = either(
      (types.length > 0 ? types : [undefined]).map((type) => ofType(type, source, inner)),
    )
    const alternatives = either([...listOf(source.anyOf), ...listOf(source.oneOf)].map(inner))
    const included = [this.#target(source.$ref), ...listOf(source.allOf)].map(inner)
    const words = typeof source.description === 'string' ? source.description : undefined
    const whole = both([described({}, words, rulesInWords(source)), own, ...included, alternatives])
    if (!whole.anyOf || !(whole.type || whole.required)) return whole
    // Gemini takes `anyOf` only where it stands alone.
    return flattened(whole)
  }

  /** Only a pointer into this schema is followed. Nothing is ever fetched. */
  #target(ref: unknown): unknown {
    if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return undefined
    // Unlike `decodeURIComponent`, this does not throw on a stray `%`.
    const decoded = (step: string): string =>
      new URLSearchParams(`step=${step.replace(/[+&]/g, encodeURIComponent)}`).get('step') ?? ''
    const steps = ref.slice(1).replace(/%2F/gi, '~1').split('/')
    return valueAt(this.root, steps.map(decoded).join('/'))
  }
}

function ofType(
  type: string | undefined,
  source: Json,
  inner: (part: unknown) => PortableSchema,
): PortableSchema {
  if (type === 'null') return { type }
  if (type === 'array') {
    const items = [...listOf(source.prefixItems), source.items].flat().filter(isJsonObject)
    return { type, items: either(items.map(inner)) }
  }
  if (type === 'object' || type === undefined) {
    const properties = entriesOf(source.properties).filter(([, schema]) => schema !== false)
    const required = distinct(listOf(source.required).filter((name) => typeof name === 'string'))
    // Keys that fit a pattern are allowed even where no others are.
    const others = source.patternProperties ? true : source.additionalProperties
    const unlisted = required.filter((name) => !properties.some(([listed]) => listed === name))
    const all = [...properties, ...unlisted.map((name) => [name, true] as const)]
    return {
      ...(type && { type }),
      ...(all.length > 0 && {
        properties: Object.fromEntries(all.map(([name, schema]) => [name, inner(schema)])),
      }),
      ...(required.length > 0 && { required }),
      ...(typeof others === 'boolean' && { additionalProperties: others }),
      ...(isJsonObject(others) && { additionalProperties: inner(others) }),
    }
  }
  const values = ('const' in source ? [source.const] : listOf(source.enum)).filter(
    (v) => v !== null,
  )
  if (values.length === 0) return { type }
  return type === 'string' && values.every((value) => typeof value === 'string' && value !== '')
    ? { type, enum: distinct(values as string[]) }
    : { type, description: `One of ${JSON.stringify(values)}.` }
}

/** The schema of a tool's arguments. Anything at all may be given, and an object schema comes back. */
export function portableSchema(source: unknown): PortableSchema {
  const root = flattened(new Rewriter(source).rewrite(source, []))
  const { description, properties = {}, required = [], additionalProperties } = root
  return {
    type: 'object',
    ...(description && { description }),
    properties,
    ...(required.length > 0 && { required }),
    ...(additionalProperties !== undefined && { additionalProperties }),
  }
}
