import { type Fault, Problem } from '../../contract/problem.ts'

/** One row or object of a task file, under the names that its author gave. */
export interface Entry {
  line: number | undefined
  values: [name: string, value: unknown][]
}

export type Field = 'id' | 'task' | 'expected' | 'sources'

/** What people and public data sets call each field. */
const NAMES: Record<Field, string[]> = {
  id: ['id', 'taskid', 'questionid'],
  task: ['task', 'prompt', 'question', 'input'],
  expected: ['expected', 'answer', 'expectedanswer', 'expectedoutput', 'expectedresult', 'target'],
  sources: ['sources'],
}

const FIELDS = Object.keys(NAMES) as Field[]

/** Equal for `Expected answer`, `expected_answer` and `"expectedAnswer"`. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[\s\p{Cf}_"#:*-]/gu, '')
}

export function fieldOf(name: string): Field | undefined {
  return FIELDS.find((field) => NAMES[field].includes(folded(name)))
}

export function faultAt(line: number | undefined, message: string): Fault {
  return { path: '', message, line }
}

export function malformed(line: number | undefined, message: string): Problem {
  return Problem.of('malformed', [faultAt(line, message)])
}
