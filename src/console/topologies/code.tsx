import type { RefObject, VNode } from 'preact'
import { useMemo, useRef } from 'preact/hooks'
import type { Fault } from '../../contract/problem.ts'

interface Props {
  area: RefObject<HTMLTextAreaElement | null>
  text: string
  faults: Fault[]
  readOnly: boolean
  onText(text: string): void
}

export function selectLine(area: HTMLTextAreaElement, line: number): void {
  const lines = area.value.split('\n')
  const start = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0)
  area.focus()
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0))
  area.scrollTo(0, (line - 4) * Number.parseFloat(getComputedStyle(area).lineHeight))
}

/** A text area, so that it types, undoes and reads aloud as any does, over numbers and marks. */
export function Code({ area, text, faults, readOnly, onText }: Props): VNode {
  const backdrop = useRef<HTMLDivElement>(null)
  const lines = text.split('\n').length
  const numbers = useMemo(
    () => Array.from({ length: lines }, (_, at) => at + 1).join('\n'),
    [lines],
  )
  const marked = new Set(faults.flatMap(({ line }) => line ?? []))
  const follow = (): void =>
    backdrop.current?.style.setProperty('translate', `0 ${-(area.current?.scrollTop ?? 0)}px`)
  return (
    <div class="code">
      <div ref={backdrop} class="backdrop" aria-hidden="true">
        {[...marked].map((line) => (
          <mark key={line} data-line={line} style={{ top: `${line - 1}lh` }} />
        ))}
        {numbers}
      </div>
      <textarea
        ref={area}
        aria-label="Topology in YAML"
        aria-describedby="faults"
        wrap="off"
        spellcheck={false}
        autocapitalize="off"
        readOnly={readOnly}
        value={text}
        onInput={(event) => onText(event.currentTarget.value)}
        onScroll={follow}
      />
    </div>
  )
}
