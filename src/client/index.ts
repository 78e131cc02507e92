export type { Cap, TenantSummary } from '../contract/caps.ts'
export type { FlightEvent, JournalEvent, TokenEvent } from '../contract/events.ts'
export type { Page } from '../contract/fields.ts'
export type { DryRun, Flight, FlightPage, FlightSummary, OpenWait } from '../contract/flight.ts'
export { isOver } from '../contract/flight.ts'
export type { Key, KeyChange, KeyRequest, Me, NewKey, Scope } from '../contract/keys.ts'
export type { Attempt, FlightNode } from '../contract/node.ts'
export type { Patch } from '../contract/patch.ts'
export type { StoredPlan as Plan } from '../contract/plan.ts'
export { type Fault, Problem, type ProblemCode } from '../contract/problem.ts'
export type { AttemptPrompt, PromptMessage } from '../contract/prompt.ts'
export type { Pushed, TopologyFile } from '../contract/push.ts'
export type { Jwks, Receipt, SignedReceipt } from '../contract/receipt.ts'
export type {
  DecisionRequest,
  FlightQuery,
  FlightRequest,
  ForkRequest,
  UltraRequest,
} from '../contract/requests.ts'
export type { Lease } from '../contract/runner.ts'
export type { Route, Seat, Template } from '../contract/settings.ts'
export type { Binding, StoredTopology, Topology } from '../contract/topology.ts'
export type { Adoption, Trial, TrialDryRun, TrialResult } from '../contract/trial.ts'
export type { AdoptRequest, TrialRequest } from '../contract/trial-request.ts'
export type { Usage, UsageRow } from '../contract/usage.ts'
export type { Delivery, Webhook } from '../contract/webhooks.ts'
export { reduce } from '../flight-log/reduce.ts'
export { type Evidence, type Verification, verifyReceipt } from '../flight-log/verify.ts'
export {
  type BackupSummary,
  checkBackup,
  type ExportOptions,
  exportBackup,
  type ImportOptions,
  type ImportReport,
  importBackup,
} from './backup.ts'
export {
  FlightClient,
  type LaunchOptions,
  type RemoveOptions,
  type SaveOptions,
  type WaitOptions,
} from './client.ts'
export type { ClientOptions } from './http.ts'
