import type { Page } from '../contract/fields.ts'
import type { Flight, FlightPage, OpenWait } from '../contract/flight.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import type { SignedReceipt } from '../contract/receipt.ts'
import { DecisionRequest, FlightQuery, WaitQuery, WaitsQuery } from '../contract/requests.ts'
import { type FlightJson, serializeFlight } from '../flight/flight-json.ts'
import { receiptIn } from '../flight/signing.ts'
import type { LoggedPlan } from '../flight-log/chunks.ts'
import { dropBlobsOf } from '../store/blobs.ts'
import { planIn, readChunks } from '../store/chunks.ts'
import * as store from '../store/flights.ts'
import { readSources } from '../store/sources.ts'
import { listPersonWaits } from '../store/waits.ts'
import type { FlightRef } from '../util/ids.ts'
import { joined } from '../util/joined.ts'
import { allow, may, notFound, ownerOf, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { ask, CLOSED } from './objects.ts'
import { askIfUnfinished, onceEnded, storedFlight } from './stored.ts'
import { streamOf } from './stream.ts'

export type { FlightJson }

/** For a door that needs more of a flight than its JSON. */
export async function unpack(serialized: Promise<FlightJson>): Promise<Flight> {
  return new Response((await serialized).json).json()
}

function refTo(principal: Principal, needed: Principal['scope'], id: string): FlightRef {
  allow(principal, needed)
  return { tenant: principal.tenant, id }
}

function alreadyEnded(): Problem {
  return new Problem('flight_ended', 'The flight has already ended.')
}

async function serializeStored(
  deps: Deps,
  ref: FlightRef,
  brief?: boolean,
): Promise<FlightJson | undefined> {
  const stored = await storedFlight(deps, ref)
  return stored && serializeFlight(stored.flight, stored.size, brief)
}

/** What the flight's object answered, or else what is stored. */
export async function orStored(
  deps: Deps,
  ref: FlightRef,
  live: FlightJson | typeof CLOSED,
  brief?: boolean,
): Promise<FlightJson> {
  const serialized = live === CLOSED ? await serializeStored(deps, ref, brief) : live
  if (!serialized) throw notFound('flight')
  return serialized
}

/** From storage once it has ended, and until then from its object. */
export async function viewFlight(
  deps: Deps,
  ref: FlightRef,
  query: WaitQuery,
): Promise<FlightJson> {
  const stored = await serializeStored(deps, ref, query.brief)
  if (stored) return stored
  const live = await askIfUnfinished(deps, ref, (object) => object.view(ref, query))
  return orStored(deps, ref, live, query.brief)
}

export function getFlight(
  deps: Deps,
  principal: Principal,
  id: string,
  query: unknown,
): Promise<FlightJson> {
  return viewFlight(deps, refTo(principal, 'read', id), parse(WaitQuery, query))
}

export function listFlights(deps: Deps, principal: Principal, query: unknown): Promise<FlightPage> {
  allow(principal, 'read')
  return store.listFlights(deps, principal.tenant, parse(FlightQuery, query))
}

export async function listWaits(
  { db }: Deps,
  principal: Principal,
  query: unknown,
): Promise<Page<OpenWait>> {
  allow(principal, 'read')
  const { decidable, ...paging } = parse(WaitsQuery, query)
  if (decidable && !may(principal, 'decide')) return { items: [], nextCursor: null }
  const decider = decidable ? { keyId: ownerOf(principal), name: principal.name } : undefined
  return listPersonWaits(db, principal.tenant, paging, decider)
}

export async function loggedPlan(deps: Deps, ref: FlightRef): Promise<LoggedPlan> {
  const logged = await planIn(readChunks(deps, ref, 'plan'))
  if (!logged) throw notFound('flight')
  return logged
}

/** The plan's JSON. Its sources pass through one at a time, so many callers at once fit in memory. */
export async function getPlan(
  deps: Deps,
  principal: Principal,
  id: string,
): Promise<ReadableStream<Uint8Array>> {
  const logged = await loggedPlan(deps, refTo(principal, 'read', id))
  async function* pieces(): AsyncGenerator<string> {
    const { sources: _, ...rest } = logged.outline
    let before = `${JSON.stringify(rest).slice(0, -1)},"sources":[`
    for await (const source of readSources(deps, logged)) {
      yield before + JSON.stringify(source)
      before = ','
    }
    yield before === ',' ? ']}' : `${before}]}`
  }
  return (await streamOf(joined(pieces()))) as ReadableStream<Uint8Array>
}

export async function getReceipt(
  deps: Deps,
  principal: Principal,
  id: string,
): Promise<SignedReceipt> {
  const ref = refTo(principal, 'read', id)
  const read = async (): Promise<string | undefined> =>
    (await Array.fromAsync(readChunks(deps, ref, 'receipt'))).join('').trim() || undefined
  const jws = await onceEnded(deps, ref, read)
  return { receipt: receiptIn(jws), jws }
}

/** Cancelling twice is harmless. A flight that ended some other way first is a conflict. */
export async function cancelFlight(
  deps: Deps,
  principal: Principal,
  id: string,
): Promise<FlightJson> {
  const ref = refTo(principal, 'fly', id)
  const live = await askIfUnfinished(deps, ref, (object) => object.cancel(ref))
  const flight = await orStored(deps, ref, live)
  if (flight.status !== 'cancelled') throw alreadyEnded()
  return flight
}

export async function decideFlight(
  deps: Deps,
  principal: Principal,
  id: string,
  input: { body: unknown; query: unknown },
): Promise<FlightJson> {
  const ref = refTo(principal, 'decide', id)
  const { nodeId = null, waitId, vote, reason } = parse(DecisionRequest, input.body)
  const query = parse(WaitQuery, input.query)
  const ballot = { nodeId, waitId, vote, reason, keyId: ownerOf(principal), by: principal.name }
  // Apart from the wait: a restart during that must not send the decision again, to be refused.
  if ((await askIfUnfinished(deps, ref, (object) => object.decide(ref, ballot))) === CLOSED)
    throw alreadyEnded()
  return orStored(deps, ref, await ask(deps, ref, (object) => object.view(ref, query)), query.brief)
}

export async function deleteFlight(deps: Deps, principal: Principal, id: string): Promise<void> {
  const ref = refTo(principal, 'admin', id)
  await onceEnded(deps, ref, async () => (await store.eraseFlight(deps.db, ref)) || undefined)
  await dropBlobsOf(deps, id)
}
