import type { DryRun } from '../contract/flight.ts'
import { patchHashes } from '../contract/patch.ts'
import type { Plan } from '../contract/plan.ts'
import { Problem } from '../contract/problem.ts'
import type { WaitQuery } from '../contract/requests.ts'
import { checkBudget, estimate } from '../engine/estimate.ts'
import { checkPromptsFit } from '../engine/prompt-fit.ts'
import { admitLaunch } from '../flight/capacity.ts'
import { type FlightJson, serializeFlight } from '../flight/flight-json.ts'
import type { Handover } from '../flight/flight-object.ts'
import { signerOf } from '../flight/signing.ts'
import { SSE_HEADERS, sseFrame } from '../flight/sse.ts'
import { planLine, toChunks } from '../flight-log/chunks.ts'
import { opening } from '../flight-log/opening.ts'
import { log, logError } from '../logger.ts'
import { discardBlobs } from '../store/blobs.ts'
import { UnseenCap } from '../store/caps.ts'
import { retryWrite, violates } from '../store/db.ts'
import { findFlight } from '../store/flights.ts'
import { findLaunch, insertFlight, type Launch } from '../store/launches.ts'
import { storeSources } from '../store/sources.ts'
import { type FlightRef, iso, sortableId } from '../util/ids.ts'
import { allow, type Principal } from './access.ts'
import { type Deps, traceFields } from './deps.ts'
import { eventsOf } from './events.ts'
import { orStored, viewFlight } from './flights.ts'
import { requireDiskSpace } from './health.ts'
import { idempotencyOf, refuseIfReused } from './idempotency.ts'
import type { Intent, Prepared } from './intents.ts'
import { asKey, withTenantCap } from './key-limits.ts'
import { ask } from './objects.ts'

/** A flight that D1 has accepted, and that will therefore end. Use one of the two methods. */
export interface Launched {
  id: string
  view(query: WaitQuery): Promise<FlightJson>
  events(): Promise<Response>
}

/** `name` is that of the flight's object, if D1's answer came. */
function started(deps: Deps, plan: Plan, [first, second]: string[], name?: string): Launched {
  const ref: FlightRef = { tenant: plan.tenant, id: plan.id }
  // Only this is kept while the caller waits, and not the plan with its sources.
  const firstEvent = opening(plan)
  // Not now: if D1 was slow to answer, another caller may since have started the flight.
  const at = Date.parse(plan.createdAt)
  // A large opening is not sent along: the object reads it from D1, a few chunks at a time.
  const unsent = first && !second ? [{ opening: first, at }] : []
  // Sent only once: by a second try the flight may have run and gone, and only D1 can say.
  const takeHandover = (): Handover | undefined => unsent.pop()
  // The sweep will start it, so an error for the caller would say that nothing is being spent.
  const logFailure = (error: unknown): void =>
    logError('flight.start_failed', error, { flightId: ref.id })
  return {
    id: plan.id,
    view: async (query) => {
      try {
        const flight = await ask(
          deps,
          ref,
          (object) => object.view(ref, query, takeHandover()),
          name,
        )
        return await orStored(deps, ref, flight, query.brief)
      } catch (error) {
        logFailure(error)
        return serializeFlight(firstEvent.flight, 0)
      }
    },
    events: async () => {
      try {
        const response = await eventsOf(deps, ref, 0, { name, takeHandover })
        if (!response.ok) throw new Error(await response.text())
        return response
      } catch (error) {
        logFailure(error)
        return new Response(sseFrame(firstEvent), { headers: SSE_HEADERS })
      }
    },
  }
}

/** The plan, or why no key could fly it. */
export async function checkedPlan(
  deps: Deps,
  principal: Principal,
  intent: Intent,
): Promise<Prepared> {
  const prepared = await intent.prepare(deps, principal)
  const unflown = {
    plan: prepared.compiled,
    reuse: prepared.reuse,
    providers: deps.config.providers,
  }
  checkPromptsFit(unflown)
  checkBudget(unflown)
  return prepared
}

/** The plan, or why this key cannot fly it. */
async function prepare(deps: Deps, principal: Principal, intent: Intent): Promise<Prepared> {
  return asKey(deps, principal, await checkedPlan(deps, principal, intent))
}

async function insert(
  deps: Deps,
  principal: Principal,
  intent: Intent,
  idempotency: Launch['idempotency'],
): Promise<Launched> {
  const { tenant, fromMemory } = principal
  const { compiled, reuse, lender, topologyKey } = await prepare(deps, principal, intent)
  const now = Date.now()
  const plan: Plan = { ...compiled, id: sortableId('fl', now), tenant, createdAt: iso(now) }
  Object.assign(plan, await traceFields(deps))
  const events = (reuse?.events ?? []).map((entry, at) => ({
    ...entry,
    seq: at + 2,
    at: plan.createdAt,
  }))
  const results = events.filter((entry) => entry.type === 'node.ended')
  const patches = patchHashes(
    [...results, { patch: plan.startsFrom }].filter(({ patch }) => patch?.bytes),
  )
  const { launchesPerMinute } = deps.config
  await requireDiskSpace(deps.env)
  const texts = [
    plan.task,
    JSON.stringify(plan.earlier ?? []),
    ...plan.sources.map(({ text }) => text),
    ...results.map(({ output }) => output ?? ''),
  ]
  const size = texts.reduce((sum, { length }) => sum + length, 0)
  const giveRoomBack = await admitLaunch(deps.env.CAPACITY, plan, size)
  const { logged, written } = await storeSources(deps, plan, lender).catch((error) => {
    giveRoomBack()
    throw error
  })
  const chunks = [...toChunks([planLine(logged), ...events])]
  const row = { logged, opening: chunks, patches, topologyKey, idempotency, launchesPerMinute }
  const revision = fromMemory && principal.revision
  let name: string | undefined
  if (fromMemory) fromMemory.mayHaveLaunched = true
  try {
    name = await retryWrite(() => insertFlight(deps.db, { ...row, revision }))
  } catch (error) {
    // A write whose answer was lost has still launched the flight, and the caller must be told so.
    if (error instanceof Problem || !(await findFlight(deps.db, plan))) {
      // A write that D1 did not refuse outright may yet arrive.
      if (fromMemory) fromMemory.mayHaveLaunched = !(error instanceof Problem || violates(error))
      giveRoomBack()
      if (written) await discardBlobs(deps, [{ id: plan.id, key: written }])
      throw error
    }
  }
  log('flight.launched', { flightId: plan.id, tenant, topologyId: plan.topologyId })
  return started(deps, plan, chunks, name)
}

/** Every way to start a flight ends here. */
export async function launch(
  deps: Deps,
  principal: Principal,
  intent: Intent,
  idempotencyKey?: string,
): Promise<Launched> {
  allow(principal, 'fly')
  await signerOf(deps.config)
  const { tenant } = principal
  const idempotency = await idempotencyOf(idempotencyKey, intent.identity)
  try {
    return await insert(deps, principal, intent, idempotency).catch((error) => {
      // The cap is newer than the reading of the key, or the key is `ADMIN_KEY`, which is not read.
      if (!(error instanceof UnseenCap)) throw error
      return insert(deps, { ...principal, isCapped: true }, intent, idempotency)
    })
  } catch (error) {
    // Only a key that has just been read may be shown an earlier flight.
    if (principal.fromMemory) throw error
    // A repeat gets the first flight whatever stopped this one: the key, the rate, a changed topology.
    const first = idempotency && (await findLaunch(deps.db, tenant, idempotency.key))
    if (!first) throw error
    refuseIfReused(first, idempotency)
    const ref = { tenant, id: first.id }
    return {
      id: first.id,
      view: (query) => viewFlight(deps, ref, query),
      events: () => eventsOf(deps, ref, 0),
    }
  }
}

export async function dryRun(deps: Deps, principal: Principal, intent: Intent): Promise<DryRun> {
  allow(principal, 'fly')
  const { tenant } = principal
  const { compiled, reuse } = await prepare(deps, await withTenantCap(deps, principal), intent)
  const { task: _task, sources: _sources, earlier: _earlier, ...shown } = compiled
  const { calls, costUsd } = estimate({ plan: compiled, reuse, providers: deps.config.providers })
  return {
    dryRun: true,
    reused: reuse?.kept.map(({ nodeId }) => nodeId),
    calls,
    costEstimateUsd: costUsd,
    costCeilingUsd: costUsd,
    tenant,
    ...shown,
  }
}
