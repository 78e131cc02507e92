import { type Flight, isOver } from '../contract/flight.ts'
import { Problem, type ProblemCode } from '../contract/problem.ts'
import type { Interruption } from '../contract/trial.ts'
import { NO_USAGE, sumUsage, UNKNOWN_USAGE, type Usage } from '../contract/usage.ts'
import { Semaphore, sleep, until } from '../engine/waiting.ts'
import type { Catalog } from '../store/catalog.ts'
import { findLaunch } from '../store/launches.ts'
import type { Slot } from '../trial/progress.ts'
import { type Ended, excerpt } from '../trial/results.ts'
import type { Claim } from '../trial/slots.ts'
import type { Ending, Job } from '../trial/storage.ts'
import { principalOf } from './access.ts'
import { type FlightJson, orStored, unpack, viewFlight } from './flights.ts'
import { type Launched, launch } from './launch.ts'
import { askIfUnfinished } from './stored.ts'
import { trialIntent } from './trial-intent.ts'
import type { Turn } from './trial-turn.ts'

export interface JobOrder<T> extends Claim {
  isJudge: boolean
  catalog: Catalog
  /** Built only when its turn comes, since it may be large. */
  request(): object
  /** About the length of that request. */
  size: number
  /** What to keep of a flight that landed. */
  read(flight: Flight): Promise<T>
}

type Work = Pick<Job<unknown>, 'usage' | 'calls' | 'ms'>

const WATCH = { wait: 20, until: 'ended', brief: true } as const
const PAUSE_SECONDS = 5

/** A launch holds several copies of its request, so large ones take turns. */
const LAUNCHING_LENGTH = 4_000_000

const CAUSES: Partial<Record<ProblemCode, Interruption['code']>> = {
  cap_reached: 'cap',
  unauthorized: 'key',
  forbidden: 'key',
  model_not_allowed: 'key',
}

/** Any other refusal would meet every later task too, after its other arms had been paid for. */
const OF_ONE_TASK: ProblemCode[] = ['too_large', 'prompt_too_large', 'budget_too_small']

const NEW_JOB = { tries: 0, flightId: null, isFlying: false, calls: 0, ms: 0, usage: NO_USAGE }

const stoppedBy = (leftOut: Interruption): Ending => ({ status: 'stopped', error: null, leftOut })

const isPassing = ({ status }: Problem): boolean => status === 429 || status === 503

function endingOf({ status, verdict, error }: Flight): Ending {
  if (status === 'cancelled')
    return stoppedBy({ code: 'cancelled', message: 'Its flight was cancelled.' })
  const short = error && { ...error, message: excerpt(error.message, 4096) }
  if (status === 'failed') return { status, error: short, leftOut: null }
  return { status: verdict === 'rejected' ? 'rejected' : 'landed', error: null, leftOut: null }
}

/**
 * Flies a trial's jobs. Each step is stored before the next is taken, and each launch has an
 * idempotency key, so a job can be given up at any `await` and taken up again by the next turn.
 */
export class TrialFlights {
  readonly #launching = new Semaphore(LAUNCHING_LENGTH)

  constructor(readonly turn: Turn) {}

  async fly<T>(order: JobOrder<T>): Promise<Ended<T>> {
    const { storage, slots } = this.turn
    const { progress } = storage
    const job: Job<T> = storage.job(order.job) ?? { ...NEW_JOB }
    while (!job.ending) {
      const held = progress.slots[order.job]
      const slot = held ?? (await slots.take(order))
      const spent = slot && (await this.#try(order, job, slot, held !== undefined))
      if (spent) progress.spent = sumUsage([progress.spent, spent])
      if (spent && order.isJudge) progress.spentOnJudges = sumUsage([progress.spentOnJudges, spent])
      if (!job.ending && progress.stopped) job.ending = stoppedBy(progress.stopped)
      job.tries++
      job.isFlying = false
      slots.release(order)
      storage.saveJob(order.job, job)
      storage.saveProgress()
    }
    return job as Ended<T>
  }

  /** One flight of a job, which it ends unless it needs more money. Gives what was spent. */
  async #try<T>(order: JobOrder<T>, job: Job<T>, slot: Slot, isResumed: boolean): Promise<Usage> {
    const { deps, storage, slots } = this.turn
    const { id, tenant } = storage.spec
    const key = `${id}/${order.job}/${job.tries}`
    const isShare = slot.budgetUsd !== order.ownUsd
    let launched: Launched | undefined
    if (!job.isFlying) {
      // A launch that a crash cut off must be found and counted, even if the trial has since stopped.
      const found = isResumed ? await findLaunch(deps.db, tenant, key) : undefined
      const answer = found ? undefined : await this.#launch(order, job, slot, key)
      if (answer instanceof Problem) {
        const why = { code: CAUSES[answer.code] ?? 'refused', message: answer.message }
        if (answer.code === 'budget_too_small' && isShare) slots.raise(order, slot)
        else job.ending = stoppedBy(why)
        if (!OF_ONE_TASK.includes(answer.code)) slots.stop(why)
        return NO_USAGE
      }
      launched = answer
      const flightId = (found ?? launched)?.id
      if (!flightId) return NO_USAGE
      storage.saveJob(order.job, Object.assign(job, { flightId, isFlying: true }))
    }
    const flight = await this.#ended(job.flightId as string, launched)
    if (!flight) {
      job.ending = stoppedBy({ code: 'cancelled', message: 'Its flight was deleted.' })
      return { ...UNKNOWN_USAGE, costUsd: slot.budgetUsd, estimated: true }
    }
    const isShort = flight.error?.code === 'budget_exceeded' && isShare
    const own = await this.#ownWork(flight, isShort)
    if (flight.status === 'landed') job.reading = await order.read(flight)
    // Only a fork goes on from the try before it.
    const before = flight.forkedFrom ? job : NEW_JOB
    job.usage = sumUsage([before.usage, own.usage])
    job.calls = before.calls + own.calls
    job.ms = before.ms + own.ms
    if (flight.error?.code === 'cap_reached')
      slots.stop({ code: 'cap', message: flight.error.message })
    else if (isShort) slots.raise(order, slot)
    else job.ending = endingOf(flight)
    return flight.usage
  }

  /** Waits while the engine is busy. Undefined if the trial stops first. */
  async #launch<T>(
    order: JobOrder<T>,
    job: Job<T>,
    { budgetUsd }: Slot,
    key: string,
  ): Promise<Launched | Problem | undefined> {
    const { turn } = this
    const { deps, signal } = turn
    const { spec, progress } = turn.storage
    if (budgetUsd !== null && budgetUsd <= 0)
      return new Problem('budget_too_small', 'Nothing is left of the budget.')
    const send = async (): Promise<Launched> => {
      turn.step()
      const principal = await principalOf(deps, spec.keyId)
      if (!principal)
        throw new Problem(
          'unauthorized',
          'The key that started the trial is revoked or has expired.',
        )
      const { catalog, request } = order
      const flight = { trial: spec.id, catalog, request: request(), budgetUsd, after: job.flightId }
      return launch(deps, principal, trialIntent(flight), key)
    }
    while (!progress.stopped) {
      try {
        const launched = await this.#launching.hold(order.size, signal, send)
        turn.waiting = null
        return launched
      } catch (error) {
        if (!(error instanceof Problem)) throw error
        if (!isPassing(error)) return error
        await this.#pause(error)
      }
    }
    return undefined
  }

  async #pause({ message, retryAfterSeconds = PAUSE_SECONDS }: Problem): Promise<void> {
    this.turn.waiting = message
    await sleep(retryAfterSeconds * 1000, this.turn.signal)
    this.turn.signal.throwIfAborted()
  }

  /** Waits for a flight to end, or ends it if the trial is cancelled. Undefined if it was deleted. */
  async #ended(id: string, launched: Launched | undefined): Promise<Flight | undefined> {
    const { turn } = this
    const { deps, signal, storage } = turn
    const ref = { tenant: storage.spec.tenant, id }
    const look = async (): Promise<FlightJson> => {
      turn.step()
      if (storage.progress.stopped?.code !== 'cancelled') return viewFlight(deps, ref, WATCH)
      return orStored(deps, ref, await askIfUnfinished(deps, ref, (object) => object.cancel(ref)))
    }
    // The first look is what hands a new flight to its object, so it is taken even as a turn ends.
    for (let view = launched?.view(WATCH) ?? look(); ; view = look()) {
      const looking = unpack(view)
      await until(signal, (resume) => {
        looking.then(resume, resume)
        return () => {}
      })
      looking.catch(() => {})
      signal.throwIfAborted()
      try {
        const flight = await looking
        if (isOver(flight)) return flight
      } catch (error) {
        if (error instanceof Problem && error.code === 'not_found') return undefined
        if (!(error instanceof Problem && isPassing(error))) throw error
        await this.#pause(error)
      }
    }
  }

  /**
   * What a flight would have taken outside a trial. The budget must count all that was charged, but
   * two things would make a cheap arm look dear: the nodes that were cut short by too small a share,
   * and a call that a restart or an early verdict cut off, which is charged all that it reserved.
   */
  async #ownWork(flight: Flight, isShort: boolean): Promise<Work> {
    const { id, tenant, usage, createdAt } = flight
    const msUntil = (end: string | null): number =>
      Date.parse(end ?? createdAt) - Date.parse(createdAt)
    const work = { usage, calls: flight.calls.total, ms: msUntil(flight.endedAt) }
    if (!usage.estimated && !isShort) return work
    const whole = await unpack(viewFlight(this.turn.deps, { tenant, id }, { wait: 0 }))
    const nodes = whole.nodes.filter(({ status }) => !isShort || status === 'done')
    const attempts = nodes.flatMap((node) => node.attempts)
    const uncut = attempts.filter(
      ({ outcome }) => outcome !== 'interrupted' && outcome !== 'aborted',
    )
    const ms = Math.max(0, ...nodes.map(({ endedAt }) => msUntil(endedAt)))
    return {
      ...(isShort ? { calls: attempts.length, ms } : work),
      usage: sumUsage(uncut.map((attempt) => attempt.usage)),
    }
  }
}
