import type { NewEvent, Resolution } from '../contract/events.ts'
import type { Flight, Wait } from '../contract/flight.ts'
import type { Delay, FlightNode } from '../contract/node.ts'
import type { Plan } from '../contract/plan.ts'
import type { Assignment, Completion, Lease } from '../contract/runner.ts'
import type { CapAccount } from './caps.ts'
import type { Refusals } from './patience.ts'
import type { Provider } from './provider.ts'
import type { Acquire } from './queue.ts'
import type { OpenToolbox } from './toolbox.ts'

export interface WaitRequest extends Omit<Wait, 'id' | 'deadline'> {
  timeoutMs: number
  /** For a runner: built when the lease is granted, so that unclaimed work holds no memory. */
  work?: () => Assignment & Pick<Lease, 'prompt' | 'structured'>
}

/** How a wait ended, with what a runner sent if one completed it. */
export type WaitEnd = Resolution & { result?: Completion }

export interface ScriptEnding {
  /** The `typeof` of the last expression, or `error` if the script threw or was stopped. */
  type: string
  /** A string as it is, any other value as JSON, or why it failed. */
  text: string
}

/** Durable like the journal, but overwritten in place. */
export interface RefusalStore {
  get(nodeId: string, model: string): Refusals | undefined
  set(nodeId: string, model: string, refusals: Refusals): void
  delete(nodeId: string, model: string): void
}

/** All that the engine asks of whatever hosts a flight. */
export interface EngineHost {
  plan: Plan
  /** The flight as journalled so far. The engine keeps no other state that outlives a call. */
  flight(): Flight
  node(nodeId: string): FlightNode
  /** Rises with each node that ends, and is the same after a restart. */
  endOrder(nodeId: string): number
  /** Durable before any request that follows it can leave. */
  record(entry: NewEvent): void
  /** Live text for viewers. It is not stored. */
  stream(nodeId: string, text: string): void
  /** Opens the node's wait, or rejoins it after a restart. Aborting withdraws it. */
  wait(request: WaitRequest, signal: AbortSignal): Promise<WaitEnd>
  /** Shows viewers why a node has no call open. It is not stored. */
  delay(nodeId: string, delay: Delay | null): void
  acquire: Acquire
  caps: CapAccount
  refusals: RefusalStore
  providers: ReadonlyMap<string, Provider>
  openToolbox: OpenToolbox
  /** Runs a `js` node's code. It rejects only if `signal` aborts. */
  evaluate(
    code: string,
    globals: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<ScriptEnding>
  /** Tidying that no node waits for, but that is over before the flight is filed. */
  beforeClosing(work: Promise<void>): void
  /** Removes the operator's secrets from text that came from outside. */
  redact(text: string): string
  /** For an answer, which may rightly hold the same words as a header or an address. */
  redactKeys(text: string): string
}
