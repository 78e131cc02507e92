import { app } from './api/app.ts'
import type { Env } from './env.ts'
import { depsOf } from './service/deps.ts'
import { sweep } from './service/sweep.ts'

export { CapLedger } from './flight/cap-ledger.ts'
export { FlightObject } from './flight/flight-object.ts'
export { RunnerNotifier } from './flight/runner-notifier.ts'
export { ProviderQueue } from './queue/provider-queue.ts'
export { KeyWatcher } from './service/key-watcher.ts'
export { TrialObject } from './service/trial-object.ts'
// A class cannot change its container's scheduling policy, and one that was deployed must stay.
export { Sandbox, Sandbox as NodeSandbox } from './tools/index.ts'

export default {
  fetch: app.fetch,
  scheduled: ({ scheduledTime }, env) => sweep(depsOf(env), scheduledTime),
} satisfies ExportedHandler<Env>
