import pLimit from 'p-limit'
import { isAtCapacity } from '../flight/capacity.ts'
import { log, logError } from '../logger.ts'
import { COLLECTED_AT_ONCE, collectBlobs } from '../store/blobs.ts'
import { eraseEndedBefore, takeDueFlights } from '../store/flights.ts'
import { moveLogs } from '../store/move.ts'
import { updateSearch } from '../store/search/update.ts'
import { eraseTrialsEndedBefore } from '../store/trials.ts'
import { DAY_MS } from '../util/time.ts'
import type { Deps } from './deps.ts'
import { ask } from './objects.ts'
import { wakeTrials } from './trials.ts'

/** A flight is read most just after it ends, and D1 answers sooner than R2. */
const MOVE_AFTER_MS = 3_600_000

/** Each minute's share. Together they stay inside an invocation's 1,000 queries and 10,000 subrequests. */
const MOST_WOKEN = 1000
const WAKE_AT_ONCE = 6
const ERASE = { atOnce: 100, rounds: 50, trials: 10 }
const MOVE = { flights: 5000, queries: 700, ms: 45_000 }
const COLLECT_ROUNDS = 20

/** An object's own alarm is what resumes a flight. This starts one whose launch died before it had an alarm. */
async function wakeDue(deps: Deps, now: number): Promise<void> {
  const due = await takeDueFlights(deps.db, now, MOST_WOKEN)
  await pLimit(WAKE_AT_ONCE).map(due, async ({ isCapped, object: name, ...ref }) => {
    try {
      // A flight may have missed the news of its cap.
      await ask<unknown>(
        deps,
        ref,
        (object) => (isCapped ? object.report(ref, true) : object.wake(ref)),
        name,
      )
    } catch (error) {
      // A flight that finds no room is only waiting its turn.
      if (!isAtCapacity(error)) logError('sweep.failed', error, { flightId: ref.id })
    }
  })
}

async function eraseExpired({ db, config: { retentionDays } }: Deps, now: number): Promise<void> {
  if (retentionDays === undefined) return
  const time = now - retentionDays * DAY_MS
  await eraseTrialsEndedBefore(db, time, ERASE.trials)
  for (let round = 0; round < ERASE.rounds; round++) {
    const flights = await eraseEndedBefore(db, time, ERASE.atOnce)
    if (flights > 0) log('retention.erased', { flights })
    if (flights < ERASE.atOnce) break
  }
}

async function collect(deps: Deps, now: number): Promise<void> {
  for (let round = 0; round < COLLECT_ROUNDS; round++) {
    if ((await collectBlobs(deps, now)) < COLLECTED_AT_ONCE) break
  }
}

async function moveOld(deps: Deps, now: number): Promise<void> {
  const until = Date.now() + MOVE.ms
  let [flights, queries] = [0, 0]
  while (flights < MOVE.flights && queries < MOVE.queries && Date.now() < until) {
    const moved = await moveLogs(deps, now - MOVE_AFTER_MS, now)
    if (!moved) break
    flights += moved.flights
    queries += moved.queries
    // R2 is unwell, and each flight that is tried now is put off until its row expires.
    if (moved.failed > moved.flights) break
  }
  if (flights > 0) log('logs.moved', { flights })
}

/** The cron job. A step that fails holds up no other, and fails the job at its end. */
export async function sweep(deps: Deps, now: number): Promise<void> {
  const errors: unknown[] = []
  for (const step of [wakeDue, wakeTrials, eraseExpired, collect, updateSearch, moveOld]) {
    await step(deps, now).catch((error) => {
      logError('sweep.failed', error)
      errors.push(error)
    })
  }
  if (errors.length > 0) throw new Error('A step of the sweep failed. The log has the details.')
}
