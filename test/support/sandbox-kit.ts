import type { Flight, FlightRequest } from '../../src/client/index.ts'
import type { Reply } from './provider.ts'
import type { Rig } from './rig.ts'

export type Use = [name: string, args: unknown]

/** A model's reply that calls these tools. */
export function calling(...uses: Use[]): Reply {
  return { toolCalls: uses.map(([name, args]) => ({ name, arguments: args })) }
}

/** Every tool result of a flight, in the order of the calls. */
export function resultsOf(flight: Flight) {
  return flight.nodes
    .flatMap(({ attempts }) => attempts)
    .flatMap(({ toolCalls = [] }) => toolCalls.map(({ result }) => result))
}

export const ok = (output: unknown, source?: string) => ({ output, isError: false, source })
export const error = (output: unknown) => ({ output, isError: true })

/** Flies a model that makes these calls in one turn and then answers, and gives their results. */
export async function useTools(rig: Rig, request: Partial<FlightRequest>, ...uses: Use[]) {
  const { task } = rig.scene(({ nth }) => (nth === 0 ? calling(...uses) : undefined))
  const flight = await rig.fly({ task, ...request })
  if (flight.status !== 'landed') throw new Error(`Not landed: ${JSON.stringify(flight.error)}`)
  return resultsOf(flight)
}
