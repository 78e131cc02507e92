import { useMemo, useState } from 'preact/hooks'
import { randomHex } from '../util/hash.ts'
import { useSession } from './session.ts'

export interface Draft {
  /** Whether anything has been typed since the form was last sent or discarded. */
  isKept: boolean
  /**
   * New with each edit, and the same after a reload. As an idempotency key, it makes a second
   * press after a lost answer pay nothing.
   */
  revision: string
  discard(): void
}

/**
 * Like `useState`, but what was typed outlives the view, a reload and a sign-out, for this person
 * alone. The value is plain data, maps included. One component at a time may use a name.
 */
export function useDraft<T>(name: string, initial: T): [T, (value: T) => void, Draft] {
  const { drafts } = useSession()
  const [, redraw] = useState({})
  const kept = drafts.get(name)
  const untouched = useMemo(() => randomHex(16), [name, kept])
  const discard = (): void => {
    drafts.delete(name)
    redraw({})
  }
  const keep = (value: T): void => {
    if (value === initial) discard()
    else drafts.set(name, value)
    redraw({})
  }
  const draft = { isKept: kept !== undefined, revision: kept?.revision ?? untouched, discard }
  return [kept ? (kept.value as T) : initial, keep, draft]
}
