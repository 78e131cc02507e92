import type { Variables } from './config.ts'
import type { CapLedger } from './flight/cap-ledger.ts'
import type { Capacity } from './flight/capacity.ts'
import type { FlightObject } from './flight/flight-object.ts'
import type { RunnerNotifier } from './flight/runner-notifier.ts'
import type { ProviderQueue } from './queue/provider-queue.ts'
import type { KeyWatcher } from './service/key-watcher.ts'
import type { TrialObject } from './service/trial-object.ts'
import type { Sandbox } from './tools/index.ts'

/** The bindings of `wrangler.toml`, and the operator's variables. */
export interface Env extends Variables {
  DB: D1Database
  BUCKET: R2Bucket
  FLIGHTS: DurableObjectNamespace<FlightObject>
  TRIALS: DurableObjectNamespace<TrialObject>
  LEDGERS: DurableObjectNamespace<CapLedger>
  KEYS: DurableObjectNamespace<KeyWatcher>
  RUNNERS: DurableObjectNamespace<RunnerNotifier>
  /** Only under `flight serve`: what its one process can hold. */
  CAPACITY?: Capacity
  /** Only under `flight serve`: says whether its disk is full. */
  DISK?: Fetcher
  QUEUES: DurableObjectNamespace<ProviderQueue>
  /** Only in the `sandbox` environment. */
  SANDBOX?: DurableObjectNamespace<Sandbox>
}
