import { isJsonObject } from '../../../util/json-object.ts'
import type { JsonSchema } from '../../provider.ts'
import { lettersOf } from './letters.ts'
import { parseJson } from './parse.ts'

type Fields = Record<string, unknown>

/** Keys that models wrap an answer in. Any other, such as "example", may not hold the answer. */
const WRAPPERS = ['properties', 'result', 'response', 'answer', 'output', 'data', 'json', 'ballot']

/** An object or a list that the model sent as a string of JSON. */
function decoded(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value
  const parsed = parseJson(value.trim())
  return 'value' in parsed ? parsed.value : value
}

/** Drops case, emphasis and a verb's ending: `**Approved.**` and `approve` have one stem. */
function stemOf(word: string): string {
  return word
    .toLowerCase()
    .replace(/^[\s*"'`([]{1,8}|[\s*"'`)\].!:]{1,8}$/g, '')
    .replace(/(?<=\p{L}{5})ed?$/u, '')
}

/** The one option that a value can mean. `Candidate A` is `A`, and `3` or `Point 3` is `P3`. */
function conformOption(value: unknown, options: unknown[], key: string): unknown {
  if (options.includes(value) || !['string', 'number'].includes(typeof value)) return value
  const stem = stemOf(String(value))
  const label = stem.startsWith(key) ? stem.slice(key.length).replace(/^[ _:-]{1,2}/, '') : stem
  const number = /^(?:point ?)?#?(\d+)$/.exec(stem)?.[1]
  const meant = options.filter((option) => {
    const wanted = stemOf(String(option))
    return wanted === stem || wanted === label || (number && wanted === `p${number}`)
  })
  return meant.length === 1 ? meant[0] : value
}

/** `"9"`, and `"9/10"` where ten is the most. */
function conformNumber(value: unknown, { maximum }: JsonSchema): unknown {
  if (typeof value !== 'string') return value
  const [, number, outOf] = /^(-?\d+(?:\.\d+)?)(?: ?\/ ?(\d+))?$/.exec(value.trim()) ?? []
  return number && (!outOf || Number(outOf) === maximum) ? Number(number) : value
}

function conformList(value: unknown, schema: JsonSchema, key: string): unknown {
  if (value === null || value === undefined) return value
  const items = Array.isArray(value) ? value : isJsonObject(value) ? [value] : undefined
  return items?.map((item) => conform(item, (schema.items ?? {}) as JsonSchema, key)) ?? value
}

/** The object that a model meant, if it sent it in a wrapper, or sent only its one field. */
function unwrapped(value: unknown, keys: string[], name: string): unknown {
  if (!isJsonObject(value)) {
    const [first, ...others] = Array.isArray(value) ? value : []
    const isListOfOne =
      others.length === 0 && isJsonObject(first) && keys.some((key) => key in first)
    if (isListOfOne) return first
    return keys.length === 1 ? { [keys[0] as string]: value } : value
  }
  const wrappers = [...new Set([name, ...WRAPPERS])].filter((key) => isJsonObject(value[key]))
  const [wrapper = ''] = wrappers
  const hasOwnField = keys.some((key) => key !== wrapper && key in value)
  const isWrapped =
    wrappers.length === 1 && !hasOwnField && keys.some((key) => key in (value[wrapper] as Fields))
  return isWrapped ? value[wrapper] : value
}

function conformObject(given: unknown, schema: JsonSchema, name: string): unknown {
  const properties = (schema.properties ?? {}) as Record<string, JsonSchema>
  const value = unwrapped(given, Object.keys(properties), name)
  if (!isJsonObject(value)) return value
  const byLetters = new Map(Object.keys(properties).map((key) => [lettersOf(key), key]))
  const meanings = Map.groupBy(Object.keys(value), (key) =>
    Object.hasOwn(properties, key) ? key : (byLetters.get(lettersOf(key)) ?? key),
  )
  const fields = Array.from(meanings, ([key, spellings]) => {
    const property = Object.hasOwn(properties, key) ? (properties[key] as JsonSchema) : {}
    const values = new Set(spellings.map((spelling) => conform(value[spelling], property, key)))
    // With two values, as in `"vote"` beside `"Vote"`, the field has none.
    return [key, values.size === 1 ? [...values][0] : null]
  })
  return Object.fromEntries(fields)
}

/**
 * Rewrites a value in the spelling of its JSON Schema, wherever it can mean only one thing. It
 * checks nothing: what it cannot read is left for validation to refuse. `key` is the value's name.
 */
export function conform(value: unknown, schema: JsonSchema, key: string): unknown {
  if (Array.isArray(schema.enum)) return conformOption(value, schema.enum, key)
  switch (schema.type) {
    case 'object':
      return conformObject(decoded(value), schema, key)
    case 'array':
      return conformList(decoded(value), schema, key)
    case 'number':
      return conformNumber(value, schema)
    default:
      return value
  }
}
