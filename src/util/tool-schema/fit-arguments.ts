import { isJsonObject } from '../json-object.ts'
import type { PortableSchema } from './portable.ts'

/** How models that were trained on Python spell these. */
const PYTHON = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
])

function accepts({ type, anyOf }: PortableSchema, value: unknown): boolean {
  if (anyOf) return anyOf.some((form) => accepts(form, value))
  if (type === 'integer') return Number.isSafeInteger(value)
  const actual = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
  return type === undefined || type === actual
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(PYTHON.get(text) ?? text)
  } catch {
    return text
  }
}

/**
 * Reads a tool's arguments as models and their harnesses really write them: a number, list or
 * object as a string of JSON, and null or "" for an optional argument that they mean to leave out.
 * A value of a type that the schema accepts is never changed, and nor is one that cannot be mended.
 */
export function fitArguments(args: unknown, schema: PortableSchema): unknown {
  if (!isJsonObject(args)) return args
  const { properties = {}, required = [] } = schema
  const entries = Object.entries(args).flatMap(([name, given]) => {
    const declared = Object.hasOwn(properties, name) ? properties[name] : undefined
    if (!declared || accepts(declared, given)) return [[name, given]]
    const meant = typeof given === 'string' ? parsed(given) : given
    if (accepts(declared, meant)) return [[name, meant]]
    return (meant === null || meant === '') && !required.includes(name) ? [] : [[name, given]]
  })
  return Object.fromEntries(entries)
}
