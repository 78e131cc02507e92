import { setTimeout as sleep } from 'node:timers/promises'
import type { FlightClient } from '../../client/client.ts'
import { isPassing } from '../../client/http.ts'
import { Problem } from '../../contract/problem.ts'
import type { Lease } from '../../contract/runner.ts'
import { doublingPause } from '../../util/backoff.ts'
import { messageOf } from '../../util/text.ts'
import { explain } from '../errors.ts'
import { log } from './log.ts'

/** A heartbeat is also how a runner hears of a cancel, so even a long lease beats this often. */
const LONGEST_BEAT_MS = 5000
const LONGEST_PAUSE_MS = 2000
const REQUEST_MS = 30_000
/** How long a runner that is stopping still tries to hand in what it has. */
const PARTING_MS = 3000

function isOutage(error: unknown): boolean {
  if (error instanceof Problem && (error.status === 429 || error.status === 503)) return true
  return isPassing(error) || (error as Error).name === 'TimeoutError'
}

/** Asks until the engine answers, through any outage, or until `signal` says to give up. */
export async function persist<T>(ask: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await ask()
    } catch (error) {
      if (signal.aborted || !isOutage(error)) throw error
      if (failures === 0) log('unreachable', `${explain(error).message} Trying again.`)
    }
    await sleep(doublingPause(failures, 100, LONGEST_PAUSE_MS), null, { signal })
  }
}

/** Only the engine can end a lease: while it is away, the work goes on. */
function keepAlive(client: FlightClient, lease: Lease, lost: AbortController): NodeJS.Timeout {
  const beat = (): Promise<unknown> =>
    client.heartbeat(lease.leaseToken, AbortSignal.timeout(REQUEST_MS)).catch((error) => {
      if (!isOutage(error)) lost.abort(error)
    })
  return setInterval(beat, Math.min(lease.leaseMs / 3, LONGEST_BEAT_MS))
}

/** Sends one request of a result, through any outage. A runner that is stopping tries only once. */
export function handIn<T>(
  send: (signal: AbortSignal) => Promise<T>,
  stopping: AbortSignal,
  patienceMs: number = REQUEST_MS,
): Promise<T> {
  const once = (): Promise<T> =>
    send(AbortSignal.timeout(stopping.aborted ? PARTING_MS : patienceMs))
  return persist(once, stopping)
}

/** Holds a lease while `work` runs. Its signal says that the lease is lost. Never rejects. */
export async function hold(
  client: FlightClient,
  lease: Lease,
  work: (lost: AbortSignal) => Promise<void>,
): Promise<void> {
  const lost = new AbortController()
  const heartbeat = keepAlive(client, lease, lost)
  log('started', '', lease)
  try {
    await work(lost.signal)
  } catch (error) {
    log('lost', messageOf(error), lease)
  } finally {
    clearInterval(heartbeat)
  }
}
