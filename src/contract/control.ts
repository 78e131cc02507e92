import * as z from 'zod'
import { JsonValue, Name } from './fields.ts'
import { LIMITS } from './limits.ts'

// The words that say whether, and how often, a node runs.

const Pointer = z
  .string()
  .max(1000)
  .regex(
    /^(\/[\s\S]*)?$/,
    'A path is a JSON Pointer, such as "/confidence"; "" is all of the data.',
  )

/** A value in the `data` of a parent. */
export const DataRef = z.strictObject({ node: Name, path: Pointer })
export type DataRef = z.infer<typeof DataRef>

const TESTS = {
  equals: JsonValue.optional(),
  notEquals: JsonValue.optional(),
  below: z.number().optional(),
  atLeast: z.number().optional(),
}

export const Condition = DataRef.extend(TESTS)
  .refine(
    (when) =>
      Object.keys(TESTS).filter((test) => Reflect.get(when, test) !== undefined).length === 1,
    'Give exactly one of equals, notEquals, below and atLeast.',
  )
  .meta({ id: 'Condition' })
export type Condition = z.infer<typeof Condition>

export const ItemList = z.union(
  [z.literal('sources'), DataRef],
  'forEach is "sources", or {node, path} to a list.',
)
export type ItemList = z.infer<typeof ItemList>

export const Rounds = z
  .int()
  .min(1)
  .max(LIMITS.rounds)
  .describe('How often the work may be made, if it is rejected. By default, once.')
