import { type Flight, type FlightEvent, reduce } from '../../src/client/index.ts'

/** Reads events in the background, so that a test can look at those that have come so far. */
export function watch(stream: AsyncIterable<FlightEvent>) {
  const events: FlightEvent[] = []
  const ended = (async () => {
    for await (const event of stream) events.push(event)
    return events
  })()
  // A test that fails before it awaits `ended` has its own error to report.
  ended.catch(() => {})
  return { events, ended, flight: () => events.reduce<Flight | null>(reduce, null) }
}

export const journalled = (events: FlightEvent[]) =>
  events.filter((event) => event.type !== 'token')
