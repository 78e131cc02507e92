import { structuredPatch } from 'diff'

export interface DiffLine {
  /** A `note` is git's own word on the file, such as its new mode, or the header of a hunk. */
  kind: 'added' | 'removed' | 'same' | 'note'
  /** Without its sign. */
  text: string
  /** In the file as it was for a removed line, and as it will be for the others. */
  number?: number
}

export interface DiffFile {
  name: string
  lines: DiffLine[]
  isBinary?: boolean
}

const KINDS: Record<string, DiffLine['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' }
export const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/
const HEADER =
  /^((old|new|new file|deleted file) mode|(rename|copy) (from|to)|(dis)?similarity index|(Binary files|Files) .* differ$)/
const BINARY_DATA = /^((literal|delta) \d+|[A-Za-z][!-~]{5,})?$/
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is how `git diff --color` writes
const COLOUR = /\x1b\[[\d;]*m/g

/** Git puts a name that is not ASCII in quotes, with its bytes in octal. */
function unquoted(name: string): string {
  if (!/^".*"$/.test(name)) return name
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(["\\])/g, (run, escaped?: string) => {
    const bytes = Uint8Array.from(run.split('\\').slice(1), (code) => Number.parseInt(code, 8))
    return escaped ?? new TextDecoder().decode(bytes)
  })
}

function nameOf(...sides: string[]): string {
  const paths = sides
    .map((side) => unquoted(side.split('\t')[0] ?? '').replace(/^[ab]\//, ''))
    .filter((path) => path !== '/dev/null')
  return [...new Set(paths)].join(' → ')
}

/** Undoes what a terminal or an editor did to every line, which the headers of the hunks give away. */
function linesAsGitWrote(text: string): string[] {
  const isColoured = !/^@@ -/m.test(text) && /^@@ -/m.test(text.replace(COLOUR, ''))
  const plain = (isColoured ? text.replace(COLOUR, '') : text).replace(/^\ufeff/, '')
  return plain.split(/^(\+\+\+|diff --git) .*\r\n/m.test(plain) ? /\r?\n/ : '\n')
}

/** Reads a hunk by its counts, since a line of it may look like a header. Gives where it ends. */
function readHunk(lines: string[], start: number, into: DiffLine[]): number {
  const [, oldStart, oldCount = 1, newStart, newCount = 1] = HUNK.exec(lines[start] ?? '') ?? []
  let [old, next] = [Number(oldStart), Number(newStart)]
  const [oldEnd, newEnd] = [old + Number(oldCount), next + Number(newCount)]
  into.push({ kind: 'note', text: lines[start] as string })
  for (let at = start + 1; ; at++) {
    // Editors take the space off a blank line of context.
    const line = lines[at] === '' && at < lines.length - 1 ? ' ' : (lines[at] ?? '')
    const kind = KINDS[line.charAt(0)]
    if (line.startsWith('\\ ')) into.push({ kind: 'note', text: line })
    else if (!kind || (old >= oldEnd && next >= newEnd)) return at
    else into.push({ kind, text: line.slice(1), number: kind === 'removed' ? old : next })
    if (kind && kind !== 'added') old++
    if (kind && kind !== 'removed') next++
  }
}

/** The file whose diff starts at this line, and the line after it. */
function readFile(lines: string[], start: number): [DiffFile, number] | undefined {
  let at = start
  const line = (ahead = 0): string => lines[at + ahead] ?? ''
  const file: DiffFile = { name: '', lines: [] }
  const [, from, to] = /^diff --git (.+?) ("?b\/.+|\S+)$/.exec(line()) ?? []
  if (from && to) {
    file.name = nameOf(from, to)
    for (at++; HEADER.test(line()) || /^index [\da-f]+\.\./.test(line()); at++) {
      if (HEADER.test(line())) file.lines.push({ kind: 'note', text: line() })
    }
    file.isBinary = line() === 'GIT binary patch'
    for (let is = file.isBinary; is; is = at < lines.length && BINARY_DATA.test(line())) {
      file.lines.push({ kind: 'note', text: line() })
      at++
    }
  }
  if (line().startsWith('--- ') && line(1).startsWith('+++ ') && HUNK.test(line(2))) {
    file.name = nameOf(line().slice(4), line(1).slice(4))
    at += 2
  }
  while (HUNK.test(line())) at = readHunk(lines, at, file.lines)
  return file.lines.length > 0 ? [file, at] : undefined
}

/**
 * A text as its unified diffs and the words round them. What does not read as a diff stays text,
 * so no line is hidden from somebody who must approve it. A patch library would drop those.
 */
export function splitDiffs(text: string): (string | DiffFile[])[] {
  const lines = linesAsGitWrote(text)
  const parts: (string | DiffFile[])[] = []
  let from = 0
  const wordsUpTo = (end: number): void => {
    const words = lines.slice(from, end).join('\n')
    if (words.trim()) parts.push(words)
  }
  for (let at = 0; at < lines.length; ) {
    const [file, end = at + 1] = readFile(lines, at) ?? []
    if (file) {
      wordsUpTo(at)
      const last = parts.at(-1)
      if (Array.isArray(last)) last.push(file)
      else parts.push([file])
      from = end
    }
    at = end
  }
  if (from === 0) return [text]
  wordsUpTo(lines.length)
  return parts
}

/** Two texts that differ in more lines than this are shown as one taken out and one put in. */
const MOST_EDITS = 2000

/** What changed from one text to another. It has no lines if they are the same. */
export function diffOf(before: string, after: string, name = ''): DiffFile {
  const [old, next] = [before, after].map((text) => text.replace(/(?<=[^\n])$/, '\n')) as [
    string,
    string,
  ]
  const signed = (text: string, sign: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => sign + line)
  const options = { context: 3, maxEditLength: MOST_EDITS }
  const hunks = structuredPatch('', '', old, next, '', '', options)?.hunks ?? [
    { oldStart: 1, newStart: 1, lines: [...signed(old, '-'), ...signed(next, '+')] },
  ]
  const lines: DiffLine[] = []
  for (const { oldStart, newStart, lines: changed } of hunks) {
    const size = (other: string): number => changed.filter((line) => line[0] !== other).length
    const header = `@@ -${oldStart},${size('+')} +${newStart},${size('-')} @@`
    readHunk([header, ...changed], 0, lines)
  }
  return { name, lines }
}
