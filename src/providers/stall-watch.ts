import type { ReplyBuilder } from './reply-builder.ts'

/** Closes a stream that falls silent while its model is writing. It sets no timer for each read. */
export class StallWatch {
  hasStalled = false
  private lastRead = 0
  private timer: ReturnType<typeof setTimeout> | null = null

  constructor(
    private readonly builder: ReplyBuilder,
    private readonly idleMs: number,
    private readonly close: () => void,
  ) {}

  readonly onRead = (): void => {
    this.lastRead = Date.now()
    if (this.timer === null) this.check()
  }

  stop(): void {
    if (this.timer !== null) clearTimeout(this.timer)
  }

  private readonly check = (): void => {
    this.timer = null
    if (this.builder.stage !== 'writing' || this.builder.done) return
    const left = this.lastRead + this.idleMs - Date.now()
    this.hasStalled = left <= 0
    if (this.hasStalled) this.close()
    else this.timer = setTimeout(this.check, Math.min(left, 2 ** 31 - 1))
  }
}
