import type { Fault } from './problem.ts'

/** What comes along when JSON or YAML is pasted. The parser's own message names none of these. */
const STRAYS: [RegExp, string][] = [
  [/^```/, 'This is a Markdown fence. Remove it.'],
  [/^\s*\/[/*]/, 'A comment starts with #, not with /.'],
  [/^[ -]*("?\w+"?: *)?\u00a0/, 'This line has a no-break space. Type an ordinary one.'],
]

/** The likely causes of a file's being refused, each at its first line. */
export function pasteFaults(text: string): Fault[] {
  const lines = text.split(/\r\n?|\n/)
  return STRAYS.flatMap(([pattern, message]) => {
    const at = lines.findIndex((line) => pattern.test(line))
    return at === -1 ? [] : [{ path: '', message, line: at + 1 }]
  })
}
