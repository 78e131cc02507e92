import { type Document, isNode, LineCounter, parseAllDocuments, visit } from 'yaml'
import type { Fault } from '../contract/problem.ts'
import { messageOf } from '../util/text.ts'

export interface YamlFile {
  /** Those that are not empty, as a stray `---` leaves one. None if there are faults. */
  documents: { document: Document; value: unknown }[]
  faults: Fault[]
  lineOf(node: unknown): number | undefined
}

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

/** Reads a file of YAML, and so of JSON too. */
export function readYaml(text: string): YamlFile {
  const lineCounter = new LineCounter()
  const options = { lineCounter, merge: true, prettyErrors: false, logLevel: 'silent' } as const
  const parsed = parseAllDocuments(text.replace(/\r\n?/g, '\n'), options)
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line
  const lineOf: YamlFile['lineOf'] = (node) => (isNode(node) ? lineAt(node.range?.[0]) : undefined)
  const faults = parsed
    .flatMap((document) => [...commentsIn(document), ...document.errors])
    .map(({ message, pos }) => ({ path: '', message, line: lineAt(pos[0]) }))
  if (faults.length > 0) return { documents: [], faults, lineOf }
  try {
    const documents = parsed.map((document) => ({ document, value: document.toJS() }))
    return { documents: documents.filter(({ value }) => value !== null), faults, lineOf }
  } catch (error) {
    return { documents: [], faults: [{ path: '', message: messageOf(error) }], lineOf }
  }
}
