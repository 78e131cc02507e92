import type { VNode } from 'preact'
import type { Warning } from '../../contract/plan.ts'
import { useSome } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'

export function Warnings({ of }: { of: Pick<Warning, 'message'>[] }): VNode | null {
  const [warnings, more] = useSome(of, 3)
  if (of.length === 0) return null
  return (
    <Notice tone="warn">
      {warnings.map(({ message }) => (
        <p key={message}>{message}</p>
      ))}
      {more}
    </Notice>
  )
}
