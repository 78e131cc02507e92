import type { Variables } from './config.ts'
import type { FlightObject } from './flight/flight-object.ts'
import type { RunnerBell } from './flight/runner-bell.ts'
import type { Sandbox } from './tools/index.ts'

/** The bindings of `wrangler.toml`, and the operator's variables. */
export interface Env extends Variables {
  DB: D1Database
  FLIGHTS: DurableObjectNamespace<FlightObject>
  BELLS: DurableObjectNamespace<RunnerBell>
  /** Only in the `sandbox` environment. */
  SANDBOX?: DurableObjectNamespace<Sandbox>
}
