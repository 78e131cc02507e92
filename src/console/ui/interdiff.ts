import { type DiffFile, type DiffLine, diffOf, HUNK } from './diff-files.ts'

/** Stands for a line of the base that neither patch shows. Git calls a file with NUL binary. */
const UNSEEN = '\0'
/** Past this, filling in the lines before a hunk would take the page's memory. */
const LAST_LINE = 500_000

const isHunk = ({ kind, text }: DiffLine): boolean => kind === 'note' && HUNK.test(text)

/** Each line of a file's diff, with the place in the base, from 0, at which it stands. */
function placed(file?: DiffFile): [DiffLine, number][] {
  let at = 0
  return (file?.lines ?? []).flatMap((line): [DiffLine, number][] => {
    const [, start, count] = (isHunk(line) && HUNK.exec(line.text)) || []
    if (start) at = Number(start) - (count === '0' ? 0 : 1)
    if (line.kind === 'note') return []
    return [[line, line.kind === 'added' ? at : at++]]
  })
}

function applied(base: string[], lines: [DiffLine, number][]): string {
  const result: string[] = []
  let next = 0
  const copyUpTo = (end: number): void => {
    for (; next < end; next++) result.push(base[next] ?? `${UNSEEN}${next}`)
  }
  for (const [{ kind, text }, at] of lines) {
    copyUpTo(at)
    if (kind !== 'removed') result.push(text)
    if (kind !== 'added') next++
  }
  copyUpTo(base.length)
  return result.map((line) => `${line}\n`).join('')
}

const notesOf = (file?: DiffFile): string[] =>
  file?.lines.flatMap((line) => (line.kind === 'note' && !isHunk(line) ? line.text : [])) ?? []

function between(name: string, before?: DiffFile, after?: DiffFile): DiffFile {
  const [old, next] = [placed(before), placed(after)]
  const note = (text: string): DiffLine => ({ kind: 'note', text })
  if ([...old, ...next].some(([, at]) => at > LAST_LINE))
    return { name, lines: [note('This file is too long to compare.')] }
  const base: string[] = []
  for (const [{ kind, text }, at] of [...old, ...next]) if (kind !== 'added') base[at] = text
  const { lines } = diffOf(applied(base, old), applied(base, next))
  const [was, is] = [notesOf(before), notesOf(after)]
  const notes = `${was}` === `${is}` ? [] : is.length > 0 ? is : [`No longer: ${was[0]}`]
  return {
    name,
    isBinary: after?.isBinary,
    lines: [...notes.map(note), ...lines.filter(({ text }) => !text.startsWith(UNSEEN))],
  }
}

/**
 * What changed in the files from one patch to another of the same base. A diff of the two patches'
 * texts would have two columns of signs. This applies both to as much of the base as they show.
 */
export function interdiff(before: DiffFile[], after: DiffFile[]): DiffFile[] {
  const [old, next] = [before, after].map((files) => new Map(files.map((one) => [one.name, one])))
  return [...new Set([...after, ...before].map(({ name }) => name))]
    .map((name) => between(name, old?.get(name), next?.get(name)))
    .filter(({ lines }) => lines.length > 0)
}
