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

/**
 * Calls a flight's object, again if it was restarted under the call or the flight has moved. That is
 * safe, since the object itself refuses a second decision, lease or result. `name` is the object's, if
 * it has just been read. Undefined once the flight has ended.
 */
export async function callObject<T>(
  { env, db }: Deps,
  ref: FlightRef,
  call: (object: Stub) => Promise<T>,
  name?: string,
): Promise<T | undefined> {
  for (let tries = 1; ; tries++) {
    const found = (tries === 1 && name) || (await findObject(db, ref))
    if (!found) return undefined
    try {
      return await call(env.FLIGHTS.getByName(found) as unknown as Stub)
    } catch (error) {
      if (tries === TRIES || (error as { overloaded?: boolean }).overloaded) throw error
    }
  }
}

/** As `callObject`, but it unwraps the answer, and throws a refusal. */
export async function ask<T>(
  deps: Deps,
  ref: FlightRef,
  call: (object: Stub) => Promise<Answer<T>>,
  name?: string,
): Promise<T | typeof CLOSED> {
  const answer = await callObject(deps, ref, call, name)
  if (answer && 'problem' in answer) {
    const { code, detail, errors } = answer.problem
    throw new Problem(code, detail, errors, answer.retryAfterSeconds)
  }
  return answer && 'value' in answer ? answer.value : CLOSED
}
