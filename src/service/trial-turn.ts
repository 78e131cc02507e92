import pLimit, { type LimitFunction } from 'p-limit'
import type { TrialResult } from '../contract/trial.ts'
import { saveResult } from '../store/trials.ts'
import { summarize, withResult } from '../trial/progress.ts'
import { Slots } from '../trial/slots.ts'
import type { TrialStorage } from '../trial/storage.ts'
import type { Deps } from './deps.ts'
import { TrialFlights } from './trial-flights.ts'
import { flyTask } from './trial-task.ts'

/** A step makes about ten queries, and Cloudflare allows an alarm 1,000, and 15 minutes. */
const MOST_STEPS = 80
const LONGEST_MS = 5 * 60_000

/** With this many more tasks left out than counted, the grader or the judges are only wasting money. */
const MOST_LEFT_OUT = 5

const TURN_OVER: unique symbol = Symbol('turn over')

/**
 * As much of a trial as fits in one alarm. A turn ends by dropping all that it waits for, and the
 * next goes on from storage. So what follows a crash is what happens every few seconds anyway.
 */
export class Turn {
  readonly #over = new AbortController()
  readonly signal: AbortSignal = this.#over.signal
  readonly slots: Slots
  readonly flights: TrialFlights = new TrialFlights(this)
  /** Why the latest launch was put off, until one goes through. */
  waiting: string | null = null
  readonly #oneAtATime: LimitFunction = pLimit(1)
  #steps = 0

  constructor(
    readonly deps: Deps,
    readonly storage: TrialStorage,
  ) {
    this.slots = new Slots(storage, this.signal)
  }

  /** Says whether the trial has nothing more to do. Nothing of the turn runs on afterwards. */
  async run(): Promise<boolean> {
    const { slots, signal, storage } = this
    const { spec, progress } = storage
    const timer = setTimeout(() => this.end(), LONGEST_MS)
    const tasks = progress.openTasks.map((index) => this.#open(index))
    const hasMore = (): boolean => !progress.stopped && progress.nextTask < spec.tasks
    while (!signal.aborted && (hasMore() || progress.openTasks.length > 0)) {
      if (hasMore() && slots.hasRoomForTask) {
        const index = progress.nextTask++
        progress.openTasks.push(index)
        storage.saveProgress()
        tasks.push(this.#open(index))
      } else await slots.changed.next(signal)
    }
    await Promise.all(tasks)
    clearTimeout(timer)
    if (signal.aborted && signal.reason !== TURN_OVER) throw signal.reason
    return !signal.aborted
  }

  end(): void {
    this.#over.abort(TURN_OVER)
  }

  /** Comes before each piece of work, and throws if the turn has no room for it. */
  step(count = 1): void {
    this.#steps += count
    if (this.#steps > MOST_STEPS) this.end()
    this.signal.throwIfAborted()
  }

  /** Like `Promise.all`, but a failure ends the turn, and the rest are waited for. */
  async all<T>(work: Promise<T>[]): Promise<T[]> {
    await Promise.all(work.map((each) => each.catch((error) => this.#over.abort(error))))
    return Promise.all(work)
  }

  #open(index: number): Promise<void> {
    return flyTask(this, index)
      .then((result) => this.#oneAtATime(() => this.#count(result)))
      .catch((error) => this.#over.abort(error))
  }

  /** D1 first: a crash in between then repeats the same write, and counts the task once. */
  async #count(result: TrialResult): Promise<void> {
    const { storage, slots } = this
    const { spec, progress } = storage
    this.step()
    const totals = withResult(progress.totals, result)
    await saveResult(this.deps.db, summarize(spec, { ...progress, totals }), result)
    progress.totals = totals
    progress.openTasks = progress.openTasks.filter((index) => index !== result.index)
    storage.dropTask(result.index)
    storage.saveProgress()
    const { counted, leftOut } = totals.tasks
    if (result.leftOut && leftOut >= counted + MOST_LEFT_OUT) slots.stop(result.leftOut)
    slots.changed.notify()
  }
}
