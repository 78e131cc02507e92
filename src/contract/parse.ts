import type * as z from 'zod'
import { toDotPath } from 'zod/v4/core'
import { quote, suggest } from '../util/suggest.ts'
import { type Fault, Problem, type ProblemCode } from './problem.ts'

export type Path = readonly PropertyKey[]

/** A fault whose path is still in pieces, so that a line can be found for it. */
export interface Issue {
  path: Path
  message: string
  tooLarge?: boolean
}

/** Past this many, more faults only make the refusal slow. */
export const MAX_ISSUES = 500

export function formatPath(path: Path): string {
  return toDotPath(path).slice(0, 400)
}

/** Plain wording for the faults that people make most. Unknown fields are worded by `issuesOf`. */
const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    return JSON.stringify(Object.keys((issue.inst as z.ZodObject).shape))
  }
  if (issue.input === undefined) return 'This field is required.'
  if (issue.code === 'invalid_value') {
    return `${quote(issue.input)} is not allowed here. ${suggest(issue.input, issue.values.map(String))}`
  }
  if (issue.code === 'too_small' && issue.origin === 'number')
    return `It must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.`
  if (issue.code === 'too_big' && issue.origin === 'number')
    return `It must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}.`
  if (issue.code === 'invalid_type' && issue.expected === 'int') return 'It must be a whole number.'
  return undefined
}

function issuesOf(issue: z.core.$ZodIssue, base: Path = []): Issue[] {
  const path = [...base, ...issue.path]
  if (issue.code === 'unrecognized_keys') {
    const known: string[] = JSON.parse(issue.message)
    return issue.keys.slice(0, MAX_ISSUES).map((key) => ({
      path: [...path, key],
      message: `Unknown field ${quote(key)}. ${suggest(key, known)}`,
    }))
  }
  if (issue.code === 'invalid_union') {
    // Report the one alternative that the value at least had the type of.
    const meant = issue.errors.find((branch) =>
      branch.some((inner) => inner.code !== 'invalid_type' || inner.path.length > 0),
    )
    if (meant) return meant.slice(0, MAX_ISSUES).flatMap((inner) => issuesOf(inner, path))
  }
  const tooLarge =
    issue.code === 'custom'
      ? issue.params?.tooLarge === true
      : issue.code === 'too_big' && issue.origin === 'array'
  return [{ path, message: issue.message, tooLarge }]
}

export type Checked<T> = { value: T; issues?: undefined } | { value?: undefined; issues: Issue[] }

export function check<S extends z.ZodType>(schema: S, input: unknown): Checked<z.output<S>> {
  const result = schema.safeParse(input, { error: wording })
  if (result.success) return { value: result.data }
  return { issues: result.error.issues.slice(0, MAX_ISSUES).flatMap((issue) => issuesOf(issue)) }
}

export function refusal(
  code: ProblemCode,
  issues: Issue[],
  lineOf?: (path: Path) => number | undefined,
): Problem {
  const faults = issues.slice(0, MAX_ISSUES).map(({ path, message }): Fault => {
    const line = lineOf?.(path)
    return { path: formatPath(path), message, ...(line !== undefined && { line }) }
  })
  return Problem.of(issues.some((issue) => issue.tooLarge) ? 'too_large' : code, faults)
}

/** The input as `schema` reads it, or a thrown `Problem` that lists every fault. */
export function parse<S extends z.ZodType>(schema: S, input: unknown): z.output<S> {
  const { value, issues } = check(schema, input)
  if (issues) throw refusal('invalid', issues)
  return value as z.output<S>
}
