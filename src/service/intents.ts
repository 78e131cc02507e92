import type { LaunchChoices } from '../contract/follow-up.ts'
import { parse } from '../contract/parse.ts'
import { pinOf } from '../contract/pin.ts'
import { Problem } from '../contract/problem.ts'
import {
  FlightRequest,
  ForkRequest,
  type Order,
  Planner,
  plannerId,
  UltraRequest,
} from '../contract/requests.ts'
import type { StoredTopology } from '../contract/topology.ts'
import { loadCatalog } from '../store/catalog.ts'
import { findFlight } from '../store/flights.ts'
import { type Lender, loadPlan } from '../store/sources.ts'
import { keyOf, liveTopologyIds } from '../store/topologies.ts'
import { choicesOf, withChoices } from '../topology/choices.ts'
import { type CompiledPlan, compile } from '../topology/compile.ts'
import type { Stage } from '../topology/compose.ts'
import type { FieldNames } from '../topology/faults.ts'
import { compileFork } from '../topology/fork.ts'
import { checkForkable, checkRequestedVersion, originsOf } from '../topology/forkable.ts'
import type { Reuse } from '../topology/reuse.ts'
import { requested, route } from '../topology/route.ts'
import { ultraSourceMode } from '../topology/source-modes.ts'
import { upgrade } from '../topology/upgrade.ts'
import { quote, suggest } from '../util/suggest.ts'
import type { Principal } from './access.ts'
import { deploymentFor } from './deployment.ts'
import type { Deps } from './deps.ts'
import { checkEarlierWork } from './earlier-work.ts'
import {
  asFollowUp,
  continuedOrder,
  inherit,
  inheritedChoices,
  loadPrevious,
  type Previous,
  type Shape,
  shapeOf,
} from './follow-up.ts'
import { withFixedSquad } from './key-limits.ts'
import { routesOf } from './settings.ts'
import { onceEnded, storedFlight } from './stored.ts'

export interface Prepared {
  compiled: CompiledPlan
  topologyKey: string | null
  /** The results that a fork starts with. */
  reuse?: Reuse
  /** The flight that its sources came from. Those that are unchanged are shared, not stored again. */
  lender?: Lender
}

/** One way to start a flight: what was asked, and how that becomes a plan. */
export interface Intent {
  /** Two requests under one idempotency key must have equal ones. */
  identity: unknown[]
  prepare(deps: Deps, at: Principal): Promise<Prepared>
}

type StageByName = Omit<Stage, 'topology'> & { id: string }

async function prepare(
  deps: Deps,
  at: Principal,
  asked: Order,
  chosen: Shape,
  previous: Previous | undefined,
  fieldNames?: FieldNames,
): Promise<Prepared> {
  if (!previous && (asked.withoutPatch || asked.withoutSources?.length)) {
    const path = asked.withoutPatch ? 'withoutPatch' : 'withoutSources'
    throw Problem.of('invalid', [{ path, message: 'This needs "continues".' }])
  }
  const given = previous ? continuedOrder(asked, previous) : asked
  const inherited = previous && inheritedChoices(previous, chosen)
  const named = chosen.isUltra
    ? ultraStages(chosen.topologyId, given, inherited)
    : [{ id: chosen.topologyId, phase: null, takesTools: true }]
  const { tenant } = at
  const ids = named.map(({ id }) => id)
  const { topologies, hasRunners, ...catalog } = await loadCatalog(deps.db, at, ids)
  const stages: Stage[] = []
  for (const { id, ...stage } of named) {
    const topology = topologies.get(id)
    if (!topology || topology.archived) {
      const newest = topologies.get(pinOf(id)?.id ?? id)
      const why = topology
        ? 'has been archived.'
        : newest
          ? `is unknown. The newest version is ${newest.version}.`
          : `is unknown. ${suggest(id, await liveTopologyIds(deps.db, tenant))}`
      const routed = ['route', 'follow-up'].includes(chosen.routing.by)
        ? ` ${chosen.routing.reason}`
        : ''
      throw Problem.of('unknown_topology', [
        { path: 'topologyId', message: `The topology ${quote(id)} ${why}${routed}` },
      ])
    }
    stages.push({ ...stage, topology })
  }
  const lead = topologies.get(chosen.topologyId) as StoredTopology
  const deployment = deploymentFor(deps, tenant, hasRunners)
  const supplies = { ...catalog, topologies, deployment, order: given }
  const order = inherited ? inherit(inherited, stages, supplies) : given
  const compiled: CompiledPlan = {
    ...compile({
      ...supplies,
      order: chosen.isUltra ? { ...order, sourceMode: ultraSourceMode(order) } : order,
      stages,
      lead,
      routing: chosen.routing,
      fieldNames,
    }),
    choices: choicesOf(order),
  }
  if (chosen.routing.by === 'request')
    checkRequestedVersion(compiled, topologies.get(lead.id) as StoredTopology)
  return {
    compiled: previous ? asFollowUp(compiled, previous, order) : compiled,
    topologyKey: keyOf(tenant, lead),
    lender: previous?.lender,
  }
}

export function flightIntent(body: unknown, fieldNames?: FieldNames): Intent {
  return {
    identity: ['flight', body],
    prepare: async (deps, at) => {
      const { topologyId, ...order } = withFixedSquad(at, parse(FlightRequest, body))
      const previous = await loadPrevious(deps, at.tenant, order.continues)
      if (previous && (topologyId ?? previous.plan.topologyId) === previous.plan.topologyId)
        return prepare(deps, at, order, shapeOf(previous), previous, fieldNames)
      const chosen = topologyId ? requested(topologyId) : route(order, await routesOf(deps, at))
      return prepare(deps, at, order, { ...chosen, isUltra: false }, previous, fieldNames)
    },
  }
}

const RESEARCH: StageByName = {
  id: 'research-v1',
  phase: 'research',
  feeds: { payloadKey: 'evidence', reach: 'all' },
  takesTools: true,
}
const REVIEW: StageByName = {
  id: 'ultra-review-v1',
  phase: 'review',
  takesTools: false,
  followsResearch: true,
}

/** An agent needs no sources, since it can read the repository that its runner gives it. */
function researchFor(order: Order, inherited: LaunchChoices): StageByName[] {
  const { sources, tools, seats } = withChoices(order, inherited)
  if (sources?.length || tools?.length || seats?.researcher?.agent) return [RESEARCH]
  if (!order.seats?.researcher) return []
  const message =
    'There is nothing to research, so no node uses the seat "researcher". Give sources or tools, bind it to an agent that has a repository, or leave it out.'
  throw Problem.of('unknown_seat', [{ path: 'seats.researcher', message }])
}

function ultraStages(id: string, order: Order, inherited: LaunchChoices = {}): StageByName[] {
  if (order.rounds != null) {
    const message = 'This continues an ultra plan, which has no rounds.'
    throw Problem.of('invalid', [{ path: 'rounds', message }])
  }
  const planning: StageByName = {
    id,
    phase: 'planning',
    feeds: { payloadKey: 'draft', reach: 'next' },
    takesTools: false,
    followsResearch: true,
  }
  return [...researchFor(order, inherited), planning, REVIEW]
}

export function ultraIntent(body: unknown): Intent {
  return {
    identity: ['ultra', body],
    prepare: async (deps, at) => {
      const { topology, ...order } = withFixedSquad(at, parse(UltraRequest, body))
      const previous = await loadPrevious(deps, at.tenant, order.continues)
      const topologyId = plannerId(topology ?? 'duel')
      const reason = `Ultra plans with ${topologyId} by default.`
      const byDefault =
        previous && Planner.options.map(plannerId).includes(previous.plan.topologyId)
          ? shapeOf(previous)
          : { topologyId, routing: { by: 'default' as const, reason, route: null } }
      const chosen = topology ? requested(topologyId) : byDefault
      return prepare(deps, at, order, { ...chosen, isUltra: true }, previous)
    },
  }
}

export function forkIntent(id: string, body: unknown): Intent {
  return {
    identity: ['fork', id, body],
    prepare: async (deps, at) => {
      const { tenant } = at
      const ref = { tenant, id }
      const order = parse(ForkRequest, body ?? {})
      const { logged, flight } = await onceEnded(deps, ref, () => storedFlight(deps, ref))
      const plan = upgrade(await loadPlan(deps, logged))
      const [row, { topologies, hasRunners }] = await Promise.all([
        findFlight(deps.db, ref),
        loadCatalog(deps.db, at, [...new Set(originsOf(plan).map(({ topologyId }) => topologyId))]),
      ])
      checkForkable(plan, topologies)
      const forked = compileFork(plan, flight, order, deploymentFor(deps, tenant, hasRunners))
      checkEarlierWork(forked.compiled, 'seats')
      return {
        ...forked,
        lender: { logged, sources: plan.sources },
        topologyKey: row?.topologyKey ?? null,
      }
    },
  }
}
