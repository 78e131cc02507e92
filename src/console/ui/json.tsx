import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { Fold } from './page.tsx'
import { Prose } from './text.tsx'
import { Verbatim } from './verbatim.tsx'

export function Json({ value }: { value: unknown }): VNode {
  return <Verbatim text={useMemo(() => JSON.stringify(value, null, 2), [value])} />
}

/** Whether an output is only its data, written as JSON. */
export function isJsonOf(output: string, data: unknown): boolean {
  return typeof data === 'object' && data !== null && /^\s*[[{]/.test(output)
}

/** An output with its data: as formatted JSON if they are one, and otherwise the text first. */
export function TextAndData({ output, data }: { output: string; data: unknown }): VNode {
  if (isJsonOf(output, data)) return <Json value={data} />
  return (
    <>
      <Prose text={output} />
      {typeof data === 'object' && data !== null && (
        <Fold summary="Data">
          <Json value={data} />
        </Fold>
      )}
    </>
  )
}
