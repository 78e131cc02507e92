import type { Interruption } from '../contract/trial.ts'
import { knownPart, roundUsd } from '../contract/usage.ts'
import { formatUsd } from '../engine/pricing.ts'
import { Notifier, Semaphore } from '../engine/waiting.ts'
import type { Slot } from './progress.ts'
import type { TrialStorage } from './storage.ts'

/** A flight that ran out of its share is given this many times as much. */
const GROWTH = 4

/** A call must reserve more than it spends, so open tasks need this many times their likely cost. */
const MARGIN = 2

export const kindOfArm = (arm: number): string => `arm/${arm}`

export interface Claim {
  job: string
  /** Its arm or judge. Their flights cost alike. */
  kind: string
  /** The budget that its arm asks for. */
  ownUsd: number | null
}

/**
 * Bounds the flights in the air, and lends each a part of the budget as its own `budgetUsd`. A
 * flight cannot pass that, and the parts never add up to more than is left, so neither can the trial.
 */
export class Slots {
  /** Told whenever a job or a task may have become able to start. */
  readonly changed: Notifier = new Notifier()
  readonly #line = new Semaphore(1)
  #waiting = 0

  constructor(
    readonly storage: TrialStorage,
    readonly signal: AbortSignal,
  ) {}

  get #taken(): Slot[] {
    return Object.values(this.storage.progress.slots)
  }

  get #leftUsd(): number {
    const { spec, progress } = this.storage
    return roundUsd((spec.budgetUsd ?? Infinity) - knownPart(progress.spent, 'costUsd'))
  }

  /**
   * Jobs of open tasks go first, and tasks are opened only as far as the budget is likely to finish
   * them, so that little is spent on tasks that end up left out.
   */
  get hasRoomForTask(): boolean {
    const { spec, progress } = this.storage
    const { openTasks, totals, spentOnJudges } = progress
    if (openTasks.length === 0) return true
    if (this.#waiting > 0 || Math.max(this.#taken.length, openTasks.length) >= spec.concurrency)
      return false
    if (spec.budgetUsd === null) return true
    const spent = totals.arms.reduce(
      (sum, { costUsd }) => sum + (costUsd ?? 0),
      knownPart(spentOnJudges, 'costUsd'),
    )
    const { counted } = totals.tasks
    return counted > 0 && MARGIN * (openTasks.length + 1) * (spent / counted) <= this.#leftUsd
  }

  /** Waits for a slot, first come first served. Undefined once the trial has stopped. */
  async take(claim: Claim): Promise<Slot | undefined> {
    const { progress } = this.storage
    this.#waiting++
    try {
      return await this.#line.hold(1, this.signal, async () => {
        for (; !progress.stopped; await this.changed.next(this.signal)) {
          this.signal.throwIfAborted()
          const slot = this.#offer(claim)
          if (!slot) continue
          progress.slots[claim.job] = slot
          this.storage.saveProgress()
          return slot
        }
        return undefined
      })
    } finally {
      this.#waiting--
      this.changed.notify()
    }
  }

  #offer({ kind, ownUsd }: Claim): Slot | undefined {
    const { spec, progress } = this.storage
    const taken = this.#taken
    if (taken.length >= spec.concurrency) return undefined
    if (spec.budgetUsd === null) return { budgetUsd: ownUsd, isAllLeft: false }
    const left = this.#leftUsd
    // One share is spare, or each cent that is spent would keep the last slot empty.
    const share = Math.max(left / (spec.concurrency + 1), progress.floorsUsd[kind] ?? 0)
    const budgetUsd = Math.min(left, ownUsd ?? share)
    const lent = taken.reduce((sum, slot) => sum + (slot.budgetUsd ?? 0), 0)
    return lent + budgetUsd <= left ? { budgetUsd, isAllLeft: budgetUsd === left } : undefined
  }

  /** The caller saves the progress, together with what the flight spent. */
  release({ job }: Claim): void {
    delete this.storage.progress.slots[job]
    this.changed.notify()
  }

  /** A flight was short of money. Its kind gets more from now on, if there is more. */
  raise({ kind }: Claim, { budgetUsd, isAllLeft }: Slot): void {
    const { spec, progress } = this.storage
    const { floorsUsd } = progress
    floorsUsd[kind] = Math.max(floorsUsd[kind] ?? 0, (budgetUsd ?? 0) * GROWTH)
    if (!isAllLeft) return
    const message = `What is left of the ${formatUsd(spec.budgetUsd ?? 0)} budget cannot pay for another flight.`
    this.stop({ code: 'budget', message })
  }

  /** No more is launched. Flights in the air go on. */
  stop(why: Interruption): void {
    this.storage.progress.stopped ??= why
    this.storage.saveProgress()
    this.changed.notify()
  }
}
