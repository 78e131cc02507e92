import { diffWordsWithSpace } from 'diff'
import type { ComponentChild, VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { count, plural } from '../../client/amounts.ts'
import { cut } from '../../util/text.ts'
import { type DiffFile, type DiffLine, diffOf } from './diff-files.ts'
import { Fold, useSome } from './page.tsx'
import { spelledOut } from './unseen.tsx'

/** Files start open until this many lines are on the page. */
const OPEN_LINES = 1000
/** A minified file is one line of megabytes. */
const LONG_LINE = 3000

const SIGNS = { added: '+', removed: '-', same: ' ', note: '' }

/** For each line that was replaced one for one, its counterpart. */
function counterparts(lines: DiffLine[]): Map<DiffLine, DiffLine> {
  const pairs = new Map<DiffLine, DiffLine>()
  const signs = lines.map(({ kind }) => SIGNS[kind] || ' ').join('')
  for (const { index, 1: removed = '', 2: added = '' } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let at = 0; removed.length === added.length && at < added.length; at++) {
      const old = lines[index + at] as DiffLine
      const next = lines[index + added.length + at] as DiffLine
      pairs.set(old, next).set(next, old)
    }
  }
  return pairs
}

/** Marks the words that differ, unless so many do that marking would say nothing. */
function withChangesMarked(line: DiffLine, other: DiffLine): ComponentChild[] | undefined {
  if (other.text.length > LONG_LINE) return undefined
  const words = diffWordsWithSpace(other.text, line.text, { maxEditLength: 60 })
  const own = words?.filter(({ removed }) => !removed)
  const kept = own?.reduce((sum, { added, value }) => sum + (added ? 0 : value.trim().length), 0)
  if (!kept || kept < line.text.trim().length / 3) return undefined
  return own?.map(({ added, value }, at) =>
    added ? <mark key={at}>{spelledOut(value)}</mark> : spelledOut(value),
  )
}

function Line({ line, other }: { line: DiffLine; other?: DiffLine }): VNode {
  const { kind, text, number } = line
  const [whole, setWhole] = useState(false)
  const isCut = text.length > LONG_LINE && !whole
  const marked = other && text.length <= LONG_LINE && withChangesMarked(line, other)
  return (
    <div class={kind} data-number={number}>
      <span>
        {SIGNS[kind]}
        {marked || spelledOut(isCut ? cut(text, LONG_LINE) : text)}
        {isCut && (
          <button type="button" class="more" onClick={() => setWhole(true)}>
            Show all {count(text.length)} characters
          </button>
        )}
      </span>
    </div>
  )
}

function Lines({ of }: { of: DiffLine[] }): VNode {
  const [lines, more] = useSome(of, OPEN_LINES)
  const rows = useMemo(() => {
    const others = counterparts(lines)
    return lines.map((line, at) => <Line key={at} line={line} other={others.get(line)} />)
  }, [of, lines.length])
  return (
    <>
      <div class="lines">{rows}</div>
      {more}
    </>
  )
}

function Counts({ of }: { of: DiffFile[] }): VNode {
  const total = (kind: DiffLine['kind']): string =>
    count(of.reduce((sum, { lines }) => sum + lines.filter((one) => one.kind === kind).length, 0))
  return useMemo(
    () => (
      <span class="diff-counts">
        <span class="added">+{total('added')}</span>{' '}
        <span class="removed">−{total('removed')}</span>
      </span>
    ),
    [of[0], of.length],
  )
}

/** A diff, file by file. Of a huge one, the first files are open and the others a click away. */
export function Diff({ files }: { files: DiffFile[] }): VNode {
  const [shown, more] = useSome(files, 100)
  let room = OPEN_LINES
  return (
    <div class="diff">
      {files.length > 1 && (
        <p class="row mono">
          {plural(files.length, 'file')} <Counts of={files} />
        </p>
      )}
      {shown.map((file, at) => {
        const open = room > 0 && !file.isBinary
        if (open) room -= file.lines.length
        const summary = (
          <>
            <span class="name">{spelledOut(file.name || 'Changes')}</span>
            {file.isBinary ? 'binary' : <Counts of={[file]} />}
          </>
        )
        return (
          <Fold key={at} summary={summary} open={open}>
            <Lines of={file.lines} />
          </Fold>
        )
      })}
      {more}
    </div>
  )
}

interface TextDiffProps {
  before: string
  after: string
  /** Its heading, such as "Version 2 → 3". */
  name?: string
}

/** What changed from one text to another. */
export function TextDiff({ before, after, name }: TextDiffProps): VNode {
  const file = useMemo(() => diffOf(before, after, name), [before, after, name])
  return file.lines.length > 0 ? <Diff files={[file]} /> : <p class="muted">Nothing differs.</p>
}
