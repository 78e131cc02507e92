import { type Document, LineCounter, parseAllDocuments, visit } from 'yaml'
import { check, refusal } from '../contract/parse.ts'
import { pasteFaults } from '../contract/paste-faults.ts'
import { type Fault, Problem } from '../contract/problem.ts'
import { UserSchema } from '../contract/topology.ts'
import { messageOf } from '../util/text.ts'

/** YAML would read a comment of JavaScript's as the start of the next key, which is then lost. */
function commentsIn(document: Document): { message: string; pos: number[] }[] {
  const found: { message: string; pos: number[] }[] = []
  visit(document, {
    Scalar(_, { type, source = '', range }): void {
      if (type === 'PLAIN' && /^\/[/*]/.test(source))
        found.push({ message: 'Remove this comment, or put the text in quotes.', pos: range ?? [] })
    },
  })
  return found
}

/** A JSON Schema from JSON or YAML. For one that the engine would refuse, it throws a `Problem`. */
export function parseSchema(text: string): Record<string, unknown> {
  const refuse = (faults: Fault[]): Problem =>
    Problem.of('invalid', [...pasteFaults(text), ...faults])
  const lineCounter = new LineCounter()
  const options = { lineCounter, merge: true, prettyErrors: false, logLevel: 'silent' } as const
  const documents = parseAllDocuments(text.replace(/\r\n?/g, '\n'), options)
  const errors = documents.flatMap((document) => [...commentsIn(document), ...document.errors])
  if (errors.length > 0)
    throw refuse(
      errors.map(({ message, pos }) => ({
        path: '',
        message,
        line: lineCounter.linePos(pos[0] ?? 0).line,
      })),
    )
  let values: unknown[]
  try {
    values = documents.map((document) => document.toJS()).filter((value) => value !== null)
  } catch (error) {
    throw refuse([{ path: '', message: messageOf(error) }])
  }
  if (values.length !== 1) throw refuse([{ path: '', message: 'A file holds one schema.' }])
  const { value, issues } = check(UserSchema, values[0])
  if (issues) throw refuse(refusal('invalid', issues).errors)
  return value
}
