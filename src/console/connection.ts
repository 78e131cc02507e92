import { useEffect, useRef, useState } from 'preact/hooks'
import { isPassing, send } from '../client/http.ts'
import type { Me } from '../contract/keys.ts'

export interface Connection {
  /** As the engine last gave it, so a restart with other providers shows without a reload. */
  me: Me
  isOffline: boolean
  /** How often the engine has come back. What depends on it is loaded again each time. */
  reconnects: number
}

export const RETRY_MS = 2000
const HEARTBEAT_MS = 10_000

/** It gives up on an engine that takes the connection and then says nothing. */
export async function whoHolds(key: string): Promise<Me> {
  const signal = AbortSignal.timeout(HEARTBEAT_MS)
  return (await send({ url: location.origin, key }, 'GET', '/v1/me', { signal })).json()
}

export function isOutage(error: unknown): boolean {
  return isPassing(error) || (error instanceof DOMException && error.name === 'TimeoutError')
}

/** Calls `work` after `ms`, once the tab is in view. Gives a way to call it off. */
export function whenSeenAfter(ms: number, work: () => void): () => void {
  let frame = 0
  // A hidden tab gets no animation frames.
  const timer = setTimeout(() => {
    frame = requestAnimationFrame(work)
  }, ms)
  return () => {
    clearTimeout(timer)
    cancelAnimationFrame(frame)
  }
}

/** Watches whether the engine answers `key`. The function that it gives has it look at once. */
export function useConnection(
  key: string,
  me: Me,
  onRefused: (error: unknown) => void,
): [Connection, () => void] {
  const [connection, setConnection] = useState<Connection>({ me, isOffline: false, reconnects: 0 })
  const lookNow = useRef(() => {})
  useEffect(() => {
    let state = connection
    let isLooking = false
    let isWanted = true
    const look = async (): Promise<void> => {
      if (isLooking || !isWanted) return
      isLooking = true
      callOff()
      try {
        const reconnects = state.reconnects + Number(state.isOffline)
        state = { me: await whoHolds(key), isOffline: false, reconnects }
      } catch (error) {
        if (isOutage(error)) state = { ...state, isOffline: true }
        else if (isWanted) onRefused(error)
      }
      isLooking = false
      setConnection((last) => (JSON.stringify(last) === JSON.stringify(state) ? last : state))
      callOff = whenSeenAfter(state.isOffline ? RETRY_MS : HEARTBEAT_MS, look)
    }
    let callOff = whenSeenAfter(HEARTBEAT_MS, look)
    lookNow.current = look
    return () => {
      isWanted = false
      callOff()
    }
  }, [key])
  return [connection, () => lookNow.current()]
}
