import { useEffect, useRef, useState } from 'preact/hooks'
import type { FlightEvent, Resolution } from '../../contract/events.ts'
import { type Flight, isOver, type Wait } from '../../contract/flight.ts'
import { reduce } from '../../flight-log/reduce.ts'
import { isOutage, RETRY_MS, whenSeenAfter } from '../connection.ts'
import type { Loaded } from '../hooks.ts'
import { useSession } from '../session.ts'

/** A wait for a person that has ended. The flight itself keeps only those still open. */
export interface ClosedWait {
  wait: Wait
  resolution: Resolution
  at: string
}

export interface Followed {
  flight: Flight
  closed: ClosedWait[]
  /** Of the last event that was folded in. */
  seq: number
}

function fold(last: Followed | undefined, event: FlightEvent): Followed {
  let closed = last?.closed ?? []
  if (event.type === 'wait.closed') {
    const wait = last?.flight.waits.find(({ id }) => id === event.waitId)
    if (wait?.kind === 'person')
      closed = [...closed, { wait, resolution: event.resolution, at: event.at }]
  }
  const seq = 'seq' in event ? event.seq : (last?.seq ?? 0)
  return { flight: reduce(last?.flight ?? null, event), closed, seq }
}

/**
 * Follows a flight's events, and after any break goes on from the last one. However fast they come,
 * it draws once a frame.
 */
export function useFlight(id: string): Loaded<Followed> {
  const { client, report, reconnects } = useSession()
  const followed = useRef<Followed>(undefined)
  const [state, setState] = useState<{ value?: Followed; error?: unknown }>({})
  const [round, setRound] = useState(0)
  const reload = (): void => setRound((last) => last + 1)
  useEffect(() => {
    const stop = new AbortController()
    let error: unknown
    let due = false
    let callOff = (): void => {}
    const draw = (): void => {
      if (due) return
      due = true
      requestAnimationFrame(() => {
        due = false
        if (!stop.signal.aborted) setState({ value: followed.current, error })
      })
    }
    const follow = async (): Promise<void> => {
      draw()
      if (followed.current && isOver(followed.current.flight)) return
      const after = followed.current?.seq
      for await (const event of client.events(id, { after, signal: stop.signal })) {
        if (stop.signal.aborted) return
        followed.current = fold(followed.current, event)
        draw()
      }
    }
    follow().catch((thrown) => {
      if (stop.signal.aborted) return
      report(thrown)
      error = thrown
      draw()
      if (isOutage(thrown)) callOff = whenSeenAfter(RETRY_MS, reload)
    })
    // A phone that slept has a stream that is dead and does not say so.
    document.addEventListener('visibilitychange', () => document.hidden || reload(), {
      signal: stop.signal,
    })
    return () => {
      stop.abort()
      callOff()
    }
  }, [id, round, reconnects])
  return { ...state, reload }
}
