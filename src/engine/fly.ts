import type { FlightResult } from '../contract/flight.ts'
import { flyGroup } from './group.ts'
import type { EngineHost } from './host.ts'
import { closeInterruptedCalls } from './interrupted-calls.ts'
import { CANCELLED } from './results.ts'
import { nodeRunner } from './run-node.ts'
import { noteInterruptedTools } from './tool-turn.ts'

/** Flies a plan from wherever its journal stands. Aborting `signal`, with a `Failure`, cancels it. */
export async function fly(host: EngineHost, signal: AbortSignal): Promise<FlightResult> {
  closeInterruptedCalls(host)
  noteInterruptedTools(host)
  // A cancel that a crash cut short goes on, or the nodes that it stopped would count as merely lost.
  const cancel = host
    .flight()
    .nodes.find(({ error, reusedFrom }) => error?.code === CANCELLED.code && !reusedFrom)?.error
  const stopped = cancel ? AbortSignal.abort(cancel) : signal
  const stop = { signal: stopped, hangUp: stopped }
  const {
    reason: _,
    isRepeat: __,
    ...result
  } = await flyGroup(host, undefined, nodeRunner(host), stop)
  return result
}
