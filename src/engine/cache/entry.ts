import { Notifier } from '../waiting.ts'

/** An entry this near the end of its life could be gone by the time that a request arrives. */
const MARGIN_MS = 20_000

/** What a flight knows of one prefix in a provider's cache. */
export class Entry {
  /** A call that writes it has left, and has not begun to answer. */
  isBeingWritten = false
  /** That call has been waited for long enough. */
  isOverdue = false
  readonly #changed = new Notifier()

  /** An entry's life runs from the start of the last request that wrote or read it. */
  constructor(
    readonly lifeMs: number,
    private usedAt = -Infinity,
  ) {}

  get isWarm(): boolean {
    return Date.now() < this.usedAt + this.lifeMs - MARGIN_MS
  }

  /** Resolves when its writer begins to answer or fails, or else is overdue after `mostMs`. */
  async written(mostMs: number, signal: AbortSignal): Promise<void> {
    const timer = setTimeout(() => {
      this.isOverdue = true
      this.#changed.notify()
    }, mostMs)
    await this.#changed.next(signal)
    clearTimeout(timer)
  }

  /** Notes a request that marks it. The result is told, once, whether that request was answered. */
  use(): (wasAnswered: boolean) => void {
    const sentAt = Date.now()
    const isWriter = !this.isWarm
    if (isWriter) [this.isBeingWritten, this.isOverdue] = [true, false]
    return (wasAnswered) => {
      if (wasAnswered) this.usedAt = Math.max(this.usedAt, sentAt)
      if (isWriter) this.isBeingWritten = false
      this.#changed.notify()
    }
  }
}
