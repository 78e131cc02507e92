import { useEffect, useState } from 'preact/hooks'
import type { Flight } from '../../contract/flight.ts'
import { reduce } from '../../flight-log/reduce.ts'
import type { Loaded } from '../hooks.ts'
import { useSession } from '../session.ts'

/** Follows a flight's events. However fast they come, it draws once a frame. */
export function useFlight(id: string): Loaded<Flight> {
  const { client, report, reconnects } = useSession()
  const [state, setState] = useState<{ value?: Flight; error?: unknown }>({})
  const [round, setRound] = useState(0)
  useEffect(() => {
    const stop = new AbortController()
    let value: Flight | undefined
    let error: unknown
    let due = false
    const draw = (): void => {
      if (due) return
      due = true
      requestAnimationFrame(() => {
        due = false
        if (!stop.signal.aborted) setState({ value, error })
      })
    }
    const follow = async (): Promise<void> => {
      for await (const event of client.events(id, { signal: stop.signal })) {
        value = reduce(value ?? null, event)
        draw()
      }
    }
    follow().catch((thrown) => {
      report(thrown)
      error = thrown
      draw()
    })
    return () => stop.abort()
  }, [id, round, reconnects])
  return { ...state, reload: () => setRound(round + 1) }
}
