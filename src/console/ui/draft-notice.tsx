import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Draft } from '../drafts.ts'
import { Notice } from './states.tsx'

/** Says that a form has opened with what was typed on an earlier visit, and offers to drop it. */
export function DraftNotice({ of }: { of: Draft }): VNode | null {
  const [isLeftOver, setLeftOver] = useState(of.isKept)
  if (isLeftOver && !of.isKept) setLeftOver(false)
  if (!isLeftOver) return null
  return (
    <Notice>
      <p class="row">
        This is what you typed earlier.
        <button type="button" class="quiet" onClick={of.discard}>
          Start again
        </button>
      </p>
    </Notice>
  )
}
