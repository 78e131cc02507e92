import { DurableObject } from 'cloudflare:workers'
import { Bell } from '../engine/waiting.ts'

/**
 * One for each tenant, with nothing stored. Idle runners listen here instead of polling D1, and a
 * flight rings when it has work. A ring that is missed only costs the wait for the next look.
 */
export class RunnerBell extends DurableObject {
  readonly #bell = new Bell()

  listen(ms: number): Promise<void> {
    return this.#bell.next(AbortSignal.timeout(ms))
  }

  ring(): void {
    this.#bell.ring()
  }
}
