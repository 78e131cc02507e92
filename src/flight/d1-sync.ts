import { logError } from '../logger.ts'
import { doublingPause } from '../util/backoff.ts'

const FIRST_RETRY_MS = 250
const LONGEST_RETRY_MS = 30_000

/**
 * Keeps D1 up with a flight: one write at a time, of the state as it then is. After a failure the
 * alarm asks again, for as long as it takes.
 */
export class D1Sync {
  /** When a failed write should be tried again. */
  retryAt = Infinity
  #running: Promise<void> | undefined
  #wanted = false
  #failures = 0

  constructor(
    readonly flightId: string,
    readonly write: () => Promise<void>,
    readonly after: () => void,
  ) {}

  get isBehind(): boolean {
    return this.#wanted || this.#running !== undefined
  }

  request(): void {
    this.#wanted = true
    this.#running ??= this.#drain()
  }

  /** Resolves once D1 is up to date, or has failed to be. */
  async settled(): Promise<void> {
    await this.#running
  }

  async #drain(): Promise<void> {
    try {
      this.retryAt = Infinity
      while (this.#wanted) {
        this.#wanted = false
        await this.write()
      }
      this.#failures = 0
    } catch (error) {
      logError('filing.failed', error, { flightId: this.flightId })
      this.#wanted = true
      this.retryAt = Date.now() + doublingPause(this.#failures++, FIRST_RETRY_MS, LONGEST_RETRY_MS)
    }
    this.#running = undefined
    this.after()
  }
}
