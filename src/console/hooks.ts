import { type Inputs, useEffect, useMemo, useRef, useState } from 'preact/hooks'
import type { FlightClient } from '../client/client.ts'
import { isRefusedKey, useSession } from './session.ts'

export interface Loaded<T> {
  value?: T
  error?: unknown
  reload(): void
}

/** Asks the engine whenever `inputs` change, and every `refreshMs` while the tab is in view. */
export function useLoad<T>(
  load: (client: FlightClient) => Promise<T>,
  inputs: Inputs,
  refreshMs?: number,
): Loaded<T> {
  const { client, signOut } = useSession()
  const question = useMemo(() => ({}), inputs)
  const [answer, setAnswer] = useState<{ question: object; value?: T; error?: unknown }>()
  const [round, setRound] = useState(0)
  useEffect(() => {
    let wanted = true
    let timer: ReturnType<typeof setTimeout>
    const ask = async (): Promise<void> => {
      try {
        const value = await load(client)
        if (wanted) setAnswer({ question, value })
      } catch (error) {
        if (isRefusedKey(error)) return signOut(error)
        if (wanted)
          setAnswer((last) => ({ ...(last?.question === question && last), question, error }))
      }
      // A hidden tab gets no animation frames, so it asks nothing.
      if (wanted && refreshMs)
        timer = setTimeout(() => requestAnimationFrame(() => wanted && ask()), refreshMs)
    }
    ask()
    return () => {
      wanted = false
      clearTimeout(timer)
    }
  }, [question, round])
  const reload = (): void => setRound((last) => last + 1)
  return { ...(answer?.question === question && answer), reload }
}

export interface Action {
  busy: boolean
  error: unknown
  /** Does nothing while an earlier run is under way, so a double click acts once. */
  run(work: (client: FlightClient) => Promise<unknown>): Promise<void>
}

export function useAction(): Action {
  const { client, signOut } = useSession()
  const running = useRef(false)
  const [state, setState] = useState({ busy: false, error: undefined as unknown })
  const run: Action['run'] = async (work) => {
    if (running.current) return
    running.current = true
    setState({ busy: true, error: undefined })
    const error = await work(client).then(
      () => undefined,
      (thrown) => thrown,
    )
    running.current = false
    setState({ busy: false, error })
    if (isRefusedKey(error)) signOut(error)
  }
  return { ...state, run }
}

/** The time, which ticks while `live`. */
export function useNow(live: boolean): number {
  const [, setTick] = useState(0)
  useEffect(() => {
    if (!live) return
    const timer = setInterval(() => setTick(Date.now()), 500)
    return () => clearInterval(timer)
  }, [live])
  return Date.now()
}

/** `value`, once it has stopped changing. */
export function useSettled<T>(value: T, ms: number): T {
  const [settled, setSettled] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms)
    return () => clearTimeout(timer)
  }, [value, ms])
  return settled
}

/** Like `useState`, but what was typed is still there after a visit to another view. */
export function useDraft<T>(name: string, initial: T): [T, (value: T) => void, () => void] {
  const { drafts } = useSession()
  const [value, setValue] = useState(() => (drafts.get(name) as T | undefined) ?? initial)
  const keep = (next: T): void => {
    drafts.set(name, next)
    setValue(next)
  }
  const discard = (): void => {
    drafts.delete(name)
    setValue(initial)
  }
  return [value, keep, discard]
}

/** Has the browser ask before it closes a tab with unsaved work. */
export function useUnsaved(unsaved: boolean): void {
  useEffect(() => {
    if (!unsaved) return
    const ask = (event: Event): void => event.preventDefault()
    addEventListener('beforeunload', ask)
    return () => removeEventListener('beforeunload', ask)
  }, [unsaved])
}
