import type { ExportPage, Imported, ImportQuery, ImportRequest } from '../contract/backup.ts'
import type { TenantChange, TenantSummary } from '../contract/caps.ts'
import { settingEtag, type TopologyState, topologyEtag } from '../contract/etags.ts'
import type { FlightEvent } from '../contract/events.ts'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { DryRun, Flight, FlightPage, OpenWait } from '../contract/flight.ts'
import type { Key, KeyChange, KeyQuery, KeyRequest, Me, NewKey, Ticket } from '../contract/keys.ts'
import { PATCH_TYPE, type PatchQuery, type StoredPatch } from '../contract/patch.ts'
import type { StoredPlan } from '../contract/plan.ts'
import type { AttemptPrompt, PromptQuery } from '../contract/prompt.ts'
import type { Pushed, TopologyFile } from '../contract/push.ts'
import type { Jwks, SignedReceipt } from '../contract/receipt.ts'
import type {
  ClaimQuery,
  DecisionRequest,
  FlightQuery,
  FlightRequest,
  ForkRequest,
  UltraRequest,
  WaitQuery,
  WaitsQuery,
} from '../contract/requests.ts'
import {
  type CompleteRequest,
  type Heartbeat,
  LEASE_HEADER,
  type Lease,
} from '../contract/runner.ts'
import type { Route, Seat, Template } from '../contract/settings.ts'
import type { Binding, StoredTopology, Topology, Validation } from '../contract/topology.ts'
import type { Adoption, Trial, TrialDryRun, TrialResult } from '../contract/trial.ts'
import type { AdoptRequest, TrialQuery, TrialRequest } from '../contract/trial-request.ts'
import type { UsageQuery, UsageRow } from '../contract/usage.ts'
import type { Delivery, NewWebhook, Webhook, WebhookRequest } from '../contract/webhooks.ts'
import { type EventOptions, followEvents } from './events.ts'
import { type Call, type ClientOptions, send } from './http.ts'

export interface WaitOptions extends Partial<WaitQuery> {
  signal?: AbortSignal
}

export interface LaunchOptions extends WaitOptions {
  /** A repeat under the same key gets the first flight, and pays nothing. */
  idempotencyKey?: string
  /** The W3C `traceparent` of the span that the flight's spans go under. */
  traceparent?: string
}

export interface SaveOptions<T> {
  /** What you read, or null for "nothing". If the engine now holds anything else, it answers 412. */
  ifUnchanged?: T | null
}

export interface RemoveOptions<T> {
  /** What you read. If it has changed since, the engine answers 412. */
  ifUnchanged?: T
  /** Go ahead even if topologies or routes use it, which is otherwise 409. */
  force?: boolean
}

type TrialWait = Pick<WaitOptions, 'wait' | 'signal'>

type Paging = Partial<PageQuery>

/** A topology, or the text of its JSON or YAML file. */
type Document = Topology | string

const at = (base: string, id: string, rest = ''): string =>
  `/v1/${base}/${encodeURIComponent(id)}${rest}`

function launching(
  body: object,
  { idempotencyKey, traceparent, signal, ...query }: LaunchOptions,
): Call {
  return { body, query, signal, headers: { 'idempotency-key': idempotencyKey, traceparent } }
}

function guarded<T>(
  { ifUnchanged, force }: SaveOptions<T> & { force?: boolean },
  etagOf: (read: T) => string,
): Call {
  const headers = {
    'if-match': ifUnchanged ? etagOf(ifUnchanged) : undefined,
    'if-none-match': ifUnchanged === null ? '*' : undefined,
  }
  return { headers, query: { force: force || undefined } }
}

/**
 * The REST API, a method for each route. A refusal is thrown as a `Problem`.
 *
 * @example
 * const client = new FlightClient({ url: 'http://127.0.0.1:8787', key })
 * const flight = await client.launch({ task: 'Name this function', topologyId: 'pair-v1' }, { wait: 60 })
 */
export class FlightClient {
  readonly #options: ClientOptions

  constructor(options: ClientOptions) {
    this.#options = options
  }

  async #json<T>(method: string, path: string, call?: Call): Promise<T> {
    const response = await send(this.#options, method, path, call)
    return (response.status === 204 ? undefined : await response.json()) as T
  }

  async #bytes(path: string, call: Call): Promise<Uint8Array> {
    return new Uint8Array(await (await send(this.#options, 'GET', path, call)).arrayBuffer())
  }

  launch(request: FlightRequest, options: LaunchOptions = {}): Promise<Flight> {
    return this.#json('POST', '/v1/flights', launching(request, options))
  }

  ultra(request: UltraRequest, options: LaunchOptions = {}): Promise<Flight> {
    return this.#json('POST', '/v1/ultra', launching(request, options))
  }

  fork(id: string, request: ForkRequest = {}, options: LaunchOptions = {}): Promise<Flight> {
    return this.#json('POST', at('flights', id, '/fork'), launching(request, options))
  }

  dryRun(body: FlightRequest): Promise<DryRun> {
    return this.#json('POST', '/v1/flights', { body, query: { dryRun: true } })
  }

  dryRunFork(id: string, body: ForkRequest = {}): Promise<DryRun> {
    return this.#json('POST', at('flights', id, '/fork'), { body, query: { dryRun: true } })
  }

  dryRunUltra(body: UltraRequest): Promise<DryRun> {
    return this.#json('POST', '/v1/ultra', { body, query: { dryRun: true } })
  }

  flight(id: string, { signal, ...query }: WaitOptions = {}): Promise<Flight> {
    return this.#json('GET', at('flights', id), { query, signal })
  }

  flights(query: FlightQuery = {}): Promise<FlightPage> {
    return this.#json('GET', '/v1/flights', { query })
  }

  /** Fold these with `reduce` to follow a flight live. */
  events(id: string, options: EventOptions = {}): AsyncGenerator<FlightEvent> {
    return followEvents(this.#options, at('flights', id, '/events'), options)
  }

  plan(id: string): Promise<StoredPlan> {
    return this.#json('GET', at('flights', id, '/plan'))
  }

  /** The exact bytes of the output's patch, or of one node's. */
  patch(id: string, query: PatchQuery = {}): Promise<Uint8Array> {
    return this.#bytes(at('flights', id, '/patch'), { query })
  }

  /** What one attempt of a node was sent: by default, its last. */
  prompt(id: string, query: PromptQuery): Promise<AttemptPrompt> {
    return this.#json('GET', at('flights', id, '/prompt'), { query })
  }

  receipt(id: string): Promise<SignedReceipt> {
    return this.#json('GET', at('flights', id, '/receipt'))
  }

  cancel(id: string): Promise<Flight> {
    return this.#json('POST', at('flights', id, '/cancel'))
  }

  decide(
    id: string,
    body: DecisionRequest,
    { signal, ...query }: WaitOptions = {},
  ): Promise<Flight> {
    return this.#json('POST', at('flights', id, '/decisions'), { body, query, signal })
  }

  deleteFlight(id: string): Promise<void> {
    return this.#json('DELETE', at('flights', id))
  }

  startTrial(
    request: TrialRequest,
    options: TrialWait & Pick<LaunchOptions, 'idempotencyKey'> = {},
  ): Promise<Trial> {
    return this.#json('POST', '/v1/trials', launching(request, options))
  }

  dryRunTrial(body: TrialRequest): Promise<TrialDryRun> {
    return this.#json('POST', '/v1/trials', { body, query: { dryRun: true } })
  }

  trial(id: string, { signal, ...query }: TrialWait = {}): Promise<Trial> {
    return this.#json('GET', at('trials', id), { query, signal })
  }

  trials(query: TrialQuery = {}): Promise<Page<Trial>> {
    return this.#json('GET', '/v1/trials', { query })
  }

  /** The tasks that have ended, in order. A page of large outputs may be shorter than `limit`. */
  trialResults(id: string, query: Paging = {}): Promise<Page<TrialResult>> {
    return this.#json('GET', at('trials', id, '/results'), { query })
  }

  cancelTrial(id: string): Promise<Trial> {
    return this.#json('POST', at('trials', id, '/cancel'))
  }

  deleteTrial(id: string): Promise<void> {
    return this.#json('DELETE', at('trials', id))
  }

  /** Routes the flights that have these tags to an arm. `ifUnchanged` is the routes as you read them. */
  adoptTrial(
    id: string,
    body: AdoptRequest = {},
    options: SaveOptions<Route[]> = {},
  ): Promise<Adoption> {
    return this.#json('POST', at('trials', id, '/adopt'), {
      body,
      ...guarded(options, settingEtag),
    })
  }

  /** What waits for a person. */
  waits(query: WaitsQuery = {}): Promise<Page<OpenWait>> {
    return this.#json('GET', '/v1/waits', { query })
  }

  usage(query: UsageQuery = {}): Promise<Page<UsageRow>> {
    return this.#json('GET', '/v1/usage', { query })
  }

  topologies(query: Paging & { archived?: boolean } = {}): Promise<Page<StoredTopology>> {
    return this.#json('GET', '/v1/topologies', { query })
  }

  topology(id: string, query: { version?: number } = {}): Promise<StoredTopology> {
    return this.#json('GET', at('topologies', id), { query })
  }

  topologyVersions(id: string, query: Paging = {}): Promise<Page<StoredTopology>> {
    return this.#json('GET', at('topologies', id, '/versions'), { query })
  }

  validateTopology(body: Document): Promise<Validation> {
    return this.#json('POST', '/v1/topologies/validate', { body })
  }

  /** Saves the files that differ from what is stored, all or none. */
  pushTopologies(files: TopologyFile[], query: { dryRun?: boolean } = {}): Promise<Pushed> {
    return this.#json('POST', '/v1/topologies/push', { body: { files }, query })
  }

  createTopology(body: Document): Promise<StoredTopology> {
    return this.#json('POST', '/v1/topologies', { body })
  }

  /** With `read`, a version or the topology as you read it, 412 if it has been saved or archived since. */
  updateTopology(
    id: string,
    body: Document,
    read?: number | TopologyState,
  ): Promise<StoredTopology> {
    const ifUnchanged = typeof read === 'number' ? { version: read } : read
    return this.#json('PUT', at('topologies', id), {
      body,
      ...guarded({ ifUnchanged }, topologyEtag),
    })
  }

  archiveTopology(id: string, options: RemoveOptions<TopologyState> = {}): Promise<void> {
    return this.#json('DELETE', at('topologies', id), guarded(options, topologyEtag))
  }

  templates(query: Paging = {}): Promise<Page<Template>> {
    return this.#json('GET', '/v1/templates', { query })
  }

  template(key: string): Promise<Template> {
    return this.#json('GET', at('templates', key))
  }

  putTemplate(key: string, text: string, options: SaveOptions<Template> = {}): Promise<Template> {
    return this.#json('PUT', at('templates', key), {
      body: { text },
      ...guarded(options, settingEtag),
    })
  }

  deleteTemplate(key: string, options: RemoveOptions<Template> = {}): Promise<void> {
    return this.#json('DELETE', at('templates', key), guarded(options, settingEtag))
  }

  seats(query: Paging = {}): Promise<Page<Seat>> {
    return this.#json('GET', '/v1/seats', { query })
  }

  seat(name: string): Promise<Seat> {
    return this.#json('GET', at('seats', name))
  }

  putSeat(name: string, body: Binding, options: SaveOptions<Seat> = {}): Promise<Seat> {
    return this.#json('PUT', at('seats', name), { body, ...guarded(options, settingEtag) })
  }

  deleteSeat(name: string, options: RemoveOptions<Seat> = {}): Promise<void> {
    return this.#json('DELETE', at('seats', name), guarded(options, settingEtag))
  }

  routes(): Promise<Page<Route>> {
    return this.#json('GET', '/v1/routes')
  }

  putRoutes(items: Route[], options: SaveOptions<Route[]> = {}): Promise<Page<Route>> {
    return this.#json('PUT', '/v1/routes', { body: { items }, ...guarded(options, settingEtag) })
  }

  webhooks(): Promise<Page<Webhook>> {
    return this.#json('GET', '/v1/webhooks')
  }

  createWebhook(body: WebhookRequest): Promise<NewWebhook> {
    return this.#json('POST', '/v1/webhooks', { body })
  }

  /** Posts a test notice, once. A receiver's refusal is in the answer, and is not thrown. */
  testWebhook(id: string): Promise<Delivery> {
    return this.#json('POST', at('webhooks', id, '/test'))
  }

  deleteWebhook(id: string): Promise<void> {
    return this.#json('DELETE', at('webhooks', id))
  }

  me(): Promise<Me> {
    return this.#json('GET', '/v1/me')
  }

  keys(query: KeyQuery = {}): Promise<Page<Key>> {
    return this.#json('GET', '/v1/keys', { query })
  }

  createKey(body: KeyRequest): Promise<NewKey> {
    return this.#json('POST', '/v1/keys', { body })
  }

  key(id: string): Promise<Key> {
    return this.#json('GET', at('keys', id))
  }

  /** Null lifts a limit, and one that is left out stays as it is. */
  updateKey(id: string, body: KeyChange): Promise<Key> {
    return this.#json('PATCH', at('keys', id), { body })
  }

  revokeKey(id: string): Promise<void> {
    return this.#json('DELETE', at('keys', id))
  }

  tenants(query: Paging = {}): Promise<Page<TenantSummary>> {
    return this.#json('GET', '/v1/tenants', { query })
  }

  tenant(name: string): Promise<TenantSummary> {
    return this.#json('GET', at('tenants', name))
  }

  /** Sets or lifts a tenant's cap. Only `ADMIN_KEY` may. */
  putTenant(name: string, body: TenantChange): Promise<TenantSummary> {
    return this.#json('PUT', at('tenants', name), { body })
  }

  createTicket(): Promise<Ticket> {
    return this.#json('POST', '/v1/tickets')
  }

  redeemTicket(ticket: string): Promise<NewKey> {
    return this.#json('POST', '/v1/tickets/redeem', { body: { ticket } })
  }

  /** The engine's keys, and with `imported` those that came with this tenant's imports. */
  receiptKeys(): Promise<Jwks> {
    return this.#json('GET', '/v1/receipt-keys')
  }

  /** `exportBackup` and `importBackup` are made of this and the next three. */
  exportPage(query: { tenant?: string; cursor?: string } = {}): Promise<ExportPage> {
    return this.#json('GET', '/v1/export', { query })
  }

  exportObject(query: { tenant?: string; flightId: string; key: string }): Promise<Uint8Array> {
    return this.#bytes('/v1/export/object', { query })
  }

  importObject(
    query: { tenant?: string; flightId: string },
    body: Uint8Array,
  ): Promise<{ upload: string }> {
    return this.#json('PUT', '/v1/import/object', {
      query,
      body,
      headers: { 'content-type': PATCH_TYPE },
    })
  }

  importRecords(body: ImportRequest, query: ImportQuery = {}): Promise<Imported> {
    return this.#json('POST', '/v1/import', { body, query })
  }

  jwks(): Promise<Jwks> {
    return this.#json('GET', '/.well-known/jwks.json')
  }

  /** Undefined if no work came within `wait` seconds. */
  claim(
    agents: string[],
    { signal, ...query }: Partial<ClaimQuery> & { signal?: AbortSignal } = {},
  ): Promise<Lease | undefined> {
    return this.#json('POST', '/v1/runner/claim', { body: { agents }, query, signal })
  }

  heartbeat(leaseToken: string, signal?: AbortSignal): Promise<Heartbeat> {
    return this.#json('POST', '/v1/runner/heartbeat', { body: { leaseToken }, signal })
  }

  /** The patch that a lease's work starts from. */
  leasedPatch(leaseToken: string, signal?: AbortSignal): Promise<Uint8Array> {
    return this.#bytes('/v1/runner/patch', { headers: { [LEASE_HEADER]: leaseToken }, signal })
  }

  /** Uploads a patch, for `complete` to name. */
  putPatch(leaseToken: string, body: Uint8Array, signal?: AbortSignal): Promise<StoredPatch> {
    const headers = { [LEASE_HEADER]: leaseToken, 'content-type': PATCH_TYPE }
    return this.#json('PUT', '/v1/runner/patch', { body, headers, signal })
  }

  complete(body: CompleteRequest, signal?: AbortSignal): Promise<void> {
    return this.#json('POST', '/v1/runner/complete', { body, signal })
  }
}
