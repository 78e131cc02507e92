import type { Config } from '../../config.ts'
import { log } from '../../logger.ts'
import type { Stores } from '../../store/blobs.ts'

/** A row of the outbox. */
export interface Owed {
  /** It names the flight. */
  id: string
  tenant: string
  flightId: string
  /** How many have failed. */
  tries: number
  dueAt: number
}

export interface CourierDeps<T extends Owed> extends Stores {
  config: Config
  /** Stores how far a delivery in several parts has come. */
  saveProgress(progress: Partial<T>): void
}

/** Makes one kind of delivery. */
export interface Courier<T extends Owed> {
  /** Begins the names of its events in the log. */
  name: string
  /** The pause after each failed try. */
  pauseSeconds: number[]
  /** One try. It gives the time of the next, or undefined if there is to be none. */
  deliver(owed: T, deps: CourierDeps<T>): Promise<number | undefined>
}

/** A receiver cannot hold an object for longer than this with one `Retry-After`. */
const LONGEST_ASKED_MS = 3_600_000

/**
 * When to try again after a failure, or undefined if that was the last try. Pauses are spread, or a
 * batch of flights that a receiver throttled would all come back at the same moment.
 */
export function retryAt(
  { name, pauseSeconds }: Pick<Courier<Owed>, 'name' | 'pauseSeconds'>,
  { id, flightId, tries }: Owed,
  askedMs = 0,
): number | undefined {
  const seconds = pauseSeconds[tries]
  if (seconds === undefined) return void log(`${name}.abandoned`, { flightId, id })
  const pauseMs = seconds * 1000 * (0.75 + Math.random() / 2)
  return Math.round(Date.now() + Math.min(askedMs, LONGEST_ASKED_MS) + pauseMs)
}
