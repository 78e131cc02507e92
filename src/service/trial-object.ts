import { DurableObject } from 'cloudflare:workers'
import type { Trial } from '../contract/trial.ts'
import { Notifier } from '../engine/waiting.ts'
import type { Env } from '../env.ts'
import { log, logError } from '../logger.ts'
import { findTrial, saveTrial } from '../store/trials.ts'
import { type Progress, summarize } from '../trial/progress.ts'
import { type Entry, TrialStorage } from '../trial/storage.ts'
import { iso } from '../util/ids.ts'
import { depsOf } from './deps.ts'
import { Turn } from './trial-turn.ts'

const WATCHDOG_MS = 15_000
const AFTER_ERROR_MS = 3000

/** A trial that D1 does not list after this long never will be: its start was refused, or died. */
const UNLISTED_MS = 10 * 60_000

/**
 * One running trial. It is loaded before D1 lists it, so a trial that is listed can always go on.
 * All its work is done in its alarm. Once D1 has the ending, the object empties itself.
 */
export class TrialObject extends DurableObject<Env> {
  #storage: TrialStorage | undefined = TrialStorage.open(this.ctx.storage.kv)
  #turn: Turn | undefined
  readonly #ended: Notifier = new Notifier()

  /** Takes a part of the input. The last part comes with `progress`. */
  async load(entries: Entry[], progress?: Progress): Promise<void> {
    const { storage } = this.ctx
    for (const [key, chunk] of entries) storage.kv.put(key, chunk)
    if (progress) {
      this.#storage = new TrialStorage(storage.kv, progress)
      this.#storage.saveProgress()
    }
    await storage.setAlarm(Date.now() + UNLISTED_MS)
  }

  /** Says that D1 lists the trial, and makes sure that it is at work. */
  async wake(): Promise<void> {
    if (!this.#storage || this.#turn) return
    this.#storage.progress.isListed = true
    this.#storage.saveProgress()
    await this.ctx.storage.setAlarm(Date.now())
  }

  /** The trial as it stands after `wait` seconds. Undefined as soon as D1 has its ending. */
  async view(wait: number): Promise<Trial | undefined> {
    await this.wake()
    if (this.#storage && wait > 0) await this.#ended.next(AbortSignal.timeout(wait * 1000))
    if (!this.#storage) return undefined
    const { spec, progress } = this.#storage
    return summarize(spec, progress, { waiting: this.#turn?.waiting })
  }

  /** The next turn cancels the flights in the air. */
  async cancel(): Promise<void> {
    const storage = this.#storage
    if (!storage || storage.progress.stopped?.code === 'cancelled') return
    storage.progress.stopped = { code: 'cancelled', message: 'The trial was cancelled.' }
    storage.saveProgress()
    this.#turn?.end()
  }

  /** Arms itself again first, and never throws: an alarm that throws is soon given up. */
  override async alarm(): Promise<void> {
    if (this.#turn) return
    const storage = this.#storage
    if (!storage) return this.#empty()
    const turn = new Turn(depsOf(this.env), storage)
    this.#turn = turn
    let next = 0
    try {
      await this.ctx.storage.setAlarm(Date.now() + WATCHDOG_MS)
      if (await this.#take(turn)) return await this.#empty()
    } catch (error) {
      logError('trial.turn_failed', error, { trialId: storage.spec.id })
      next = AFTER_ERROR_MS
    } finally {
      this.#turn = undefined
    }
    await this.ctx.storage.setAlarm(Date.now() + next)
  }

  /** Says whether the object has nothing left to keep. */
  async #take(turn: Turn): Promise<boolean> {
    const { db } = turn.deps
    const { spec, progress } = turn.storage
    progress.isListed ||= (await findTrial(db, spec)) !== undefined
    if (!progress.isListed) return true
    if (!(await turn.run())) return false
    const trial = summarize(spec, progress, { endedAt: iso(Date.now()) })
    await saveTrial(db, trial)
    const { id: trialId, status, costUsd } = trial
    log('trial.ended', { trialId, tenant: spec.tenant, status, costUsd })
    return true
  }

  async #empty(): Promise<void> {
    this.#storage = undefined
    this.#ended.notify()
    await this.ctx.storage.deleteAll()
  }
}
