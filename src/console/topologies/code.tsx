import type { RefObject, VNode } from 'preact'
import type { Fault } from '../../contract/problem.ts'

interface Props {
  area: RefObject<HTMLTextAreaElement | null>
  text: string
  faults: Fault[]
  readOnly: boolean
  onText?(text: string): void
}

export function selectLine(area: HTMLTextAreaElement, line: number): void {
  const lines = area.value.split('\n')
  const start = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0)
  area.focus({ preventScroll: true })
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0))
  area.previousElementSibling?.children[line - 1]?.scrollIntoView({ block: 'center' })
}

/**
 * A text area, so that it types, undoes and reads aloud as any does. Under it lies a hidden copy
 * that wraps the same way, which gives it its height and puts each number and mark at its line.
 */
export function Code({ area, text, faults, readOnly, onText }: Props): VNode {
  const marked = new Set(faults.map(({ line }) => line))
  return (
    <div class="code">
      <div class="sheet">
        <div aria-hidden="true">
          {text.split('\n').map((line, at) => (
            <div key={at} data-line={at + 1} class={marked.has(at + 1) ? 'marked' : undefined}>
              <span>{line}</span>
            </div>
          ))}
        </div>
        <textarea
          ref={area}
          aria-label="Topology in YAML"
          aria-describedby="faults"
          spellcheck={false}
          autocapitalize="off"
          readOnly={readOnly}
          value={text}
          onInput={(event) => onText?.(event.currentTarget.value)}
        />
      </div>
    </div>
  )
}
