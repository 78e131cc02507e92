import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { count } from '../../client/amounts.ts'
import { cut } from '../../util/text.ts'
import { Diff } from './diff.tsx'
import { splitDiffs } from './diff-files.ts'
import { useSome } from './page.tsx'
import { REORDERING, spelledOut } from './unseen.tsx'

/** As much as can be parsed and laid out without a pause that anyone notices. */
const PART = 24_000

/** Ends each part at a line's end where there is one near. */
export function partsOf(text: string): string[] {
  const parts: string[] = []
  for (let rest = text; rest; rest = rest.slice(parts.at(-1)?.length)) {
    const part = cut(rest, PART)
    const line = part.lastIndexOf('\n') + 1
    parts.push(rest.length > PART && line > PART / 2 ? part.slice(0, line) : part)
  }
  return parts
}

interface Props {
  text: string
  /** Show all of it at once. Otherwise a huge text opens with its start only. */
  whole?: boolean
}

/** Every character, with no diff drawn: for a prompt, a quote or JSON. */
export function Plain({ text, whole }: Props): VNode {
  const [asked, setAsked] = useState(whole)
  const parts = useMemo(() => partsOf(text), [text])
  return (
    <div>
      {(asked ? parts : parts.slice(0, 1)).map((part, at) => (
        <div key={at} class={at > 0 ? 'plain part' : 'plain'}>
          {spelledOut(part, REORDERING)}
        </div>
      ))}
      {parts.length > 1 && !asked && (
        <button type="button" class="more" onClick={() => setAsked(true)}>
          Show all {count(text.length)} characters
        </button>
      )}
    </div>
  )
}

/**
 * Whatever a person typed or a program printed, exactly, with each diff in it as a diff. Markdown
 * would turn `__init__` into bold, and a diff's added and removed lines into the same bullets.
 */
export function Verbatim({ text, whole }: Props): VNode {
  const [parts, more] = useSome(
    useMemo(() => splitDiffs(text), [text]),
    10,
  )
  return (
    <div class="verbatim">
      {parts.map((part, at) =>
        typeof part === 'string' ? (
          <Plain key={at} text={part} whole={whole} />
        ) : (
          <Diff key={at} files={part} />
        ),
      )}
      {more}
    </div>
  )
}
