import { Problem } from '../contract/problem.ts'
import type { Answer, FlightObject } from '../flight/flight-object.ts'
import { findObject } from '../store/objects.ts'
import type { FlightRef } from '../util/ids.ts'
import type { Deps } from './deps.ts'

const TRIES = 3

/** D1 has the flight's ending, or has no such flight. */
export const CLOSED: unique symbol = Symbol('closed')

type Stub = Pick<
  FlightObject,
  | 'view'
  | 'wake'
  | 'report'
  | 'cancel'
  | 'decide'
  | 'lease'
  | 'leasedPatch'
  | 'heartbeat'
  | 'complete'
> &
  Fetcher

/** `name` is that of the flight's object, if it has just been read. Undefined once the flight has ended. */
export async function objectOf(
  { env, db }: Deps,
  ref: FlightRef,
  name?: string,
): Promise<Stub | undefined> {
  const found = name ?? (await findObject(db, ref))
  return found ? (env.FLIGHTS.getByName(found) as unknown as Stub) : undefined
}

/**
 * Calls a flight's object, again if it was restarted under the call. That is safe, since the
 * object itself refuses a second decision, lease or result.
 */
export async function ask<T>(
  deps: Deps,
  ref: FlightRef,
  call: (object: Stub) => Promise<Answer<T>>,
  name?: string,
): Promise<T | typeof CLOSED> {
  for (let tries = 1; ; tries++) {
    const object = await objectOf(deps, ref, tries === 1 ? name : undefined)
    if (!object) return CLOSED
    let answer: Answer<T>
    try {
      answer = await call(object)
    } catch (error) {
      if (tries < TRIES && !(error as { overloaded?: boolean }).overloaded) continue
      throw error
    }
    if ('problem' in answer) {
      const { code, detail, errors } = answer.problem
      throw new Problem(code, detail, errors, answer.retryAfterSeconds)
    }
    return 'value' in answer ? answer.value : CLOSED
  }
}
