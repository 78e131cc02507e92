import { type Inputs, useEffect, useMemo, useRef, useState } from 'preact/hooks'
import type { FlightClient } from '../client/client.ts'
import { isOutage, RETRY_MS, whenSeenAfter } from './connection.ts'
import { useSession } from './session.ts'

export interface Loaded<T> {
  value?: T
  error?: unknown
  reload(): void
}

/**
 * Asks the engine whenever `inputs` change, every `refreshMs` while the tab is in view, and again
 * after a failure that may pass.
 */
export function useLoad<T>(
  load: (client: FlightClient) => Promise<T>,
  inputs: Inputs,
  refreshMs?: number,
): Loaded<T> {
  const { client, report, reconnects } = useSession()
  const question = useMemo(() => ({}), inputs)
  const [answer, setAnswer] = useState<{ question: object; value?: T; error?: unknown }>()
  const [round, setRound] = useState(0)
  useEffect(() => {
    let wanted = true
    let callOff = (): void => {}
    const ask = async (): Promise<void> => {
      let againMs = refreshMs
      try {
        const value = await load(client)
        if (wanted) setAnswer({ question, value })
      } catch (error) {
        report(error)
        if (isOutage(error)) againMs ??= 2 * RETRY_MS
        if (wanted)
          setAnswer((last) => ({ ...(last?.question === question && last), question, error }))
      }
      if (wanted && againMs) callOff = whenSeenAfter(againMs, ask)
    }
    ask()
    return () => {
      wanted = false
      callOff()
    }
  }, [question, round, reconnects])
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
  const { client, report } = useSession()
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
    report(error)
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
