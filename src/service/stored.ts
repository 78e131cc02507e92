import type { JournalEvent } from '../contract/events.ts'
import type { Flight } from '../contract/flight.ts'
import { Problem } from '../contract/problem.ts'
import { type LoggedPlan, LogReader } from '../flight-log/chunks.ts'
import { reduce } from '../flight-log/reduce.ts'
import { readChunks } from '../store/chunks.ts'
import { findObject } from '../store/objects.ts'
import type { FlightRef } from '../util/ids.ts'
import { notFound } from './access.ts'
import type { Deps } from './deps.ts'
import { ask, CLOSED } from './objects.ts'

/** The events of an ended flight, a chunk at a time. Nothing if D1 does not have its ending. */
export async function* storedEvents(
  deps: Deps,
  ref: FlightRef,
  reader: LogReader = new LogReader(),
): AsyncGenerator<JournalEvent[]> {
  for await (const chunk of readChunks(deps, ref, 'log')) yield reader.read(chunk)
}

/** An ended flight. `loadPlan` gives its plan, with the sources that this does not read. */
export async function storedFlight(
  deps: Deps,
  ref: FlightRef,
): Promise<{ flight: Flight; logged: LoggedPlan; size: number } | undefined> {
  const reader = new LogReader()
  let flight: Flight | null = null
  for await (const events of storedEvents(deps, ref, reader))
    flight = events.reduce<Flight | null>(reduce, flight)
  return flight ? { flight, logged: reader.logged as LoggedPlan, size: reader.size } : undefined
}

/** As `ask`, but it throws if the tenant has no such flight. */
export const askIfUnfinished: typeof ask = async (deps, ref, call) => {
  const name = await findObject(deps.db, ref)
  if (name === undefined) throw notFound('flight')
  return name === null ? CLOSED : ask(deps, ref, call, name)
}

/**
 * Reads something that only an ended flight has. A viewer hears of the end a moment before D1 does,
 * so the object is given the chance to finish writing before the flight is called unfinished.
 */
export async function onceEnded<T>(
  deps: Deps,
  ref: FlightRef,
  read: () => Promise<T | undefined>,
): Promise<T> {
  const found = await read()
  if (found !== undefined) return found
  const isOver = await ask(deps, ref, (object) => object.wake(ref))
  const filed = isOver ? await read() : undefined
  if (filed !== undefined) return filed
  if (isOver === CLOSED) throw notFound('flight')
  if (isOver)
    throw new Problem(
      'unavailable',
      'The flight has ended, and is still being filed. Try again.',
      [],
      1,
    )
  throw new Problem('flight_unfinished', 'The flight has not ended yet. Wait for it, or cancel it.')
}
