import type { Flight } from '../contract/flight.ts'
import type { EarlierFlight, LaunchChoices } from '../contract/follow-up.ts'
import { formatBytes, LIMITS } from '../contract/limits.ts'
import { namesTopology } from '../contract/pin.ts'
import type { Plan, Routing } from '../contract/plan.ts'
import { isPrompted } from '../contract/plan-node.ts'
import { Problem, type ProblemCode } from '../contract/problem.ts'
import type { Order, Source } from '../contract/requests.ts'
import { gapsToPassOn } from '../engine/outputs/evidence.ts'
import { rejectionsOf } from '../flight-log/verdict.ts'
import { type Lender, loadPlan } from '../store/sources.ts'
import { type Supplies, seatsIn } from '../topology/build-graph.ts'
import { allowedChoices, choicesIn, namesFillers, withChoices } from '../topology/choices.ts'
import type { CompiledPlan } from '../topology/compile.ts'
import type { Stage } from '../topology/compose.ts'
import { unfold } from '../topology/runs.ts'
import { upgrade } from '../topology/upgrade.ts'
import { useIssues } from '../topology/uses.ts'
import { quote, suggest } from '../util/suggest.ts'
import { byteLength } from '../util/text.ts'
import type { Deps } from './deps.ts'
import { checkEarlierWork, workLeftBy } from './earlier-work.ts'
import { onceEnded, storedFlight } from './stored.ts'

// A follow-up is an ordinary launch, of its topology as that stands today. What it sees of earlier
// flights is frozen into its own plan, so its receipt covers that, and it needs none of them later.

/** The flight that a launch continues. */
export interface Previous {
  flight: Flight
  plan: Plan
  lender: Lender
}

/** What a launch flies. */
export interface Shape {
  topologyId: string
  routing: Routing
  isUltra: boolean
}

const refusal = (code: ProblemCode, path: string, message: string): Problem =>
  Problem.of(code, [{ path, message }])

export async function loadPrevious(
  deps: Deps,
  tenant: string,
  id: string | null | undefined,
): Promise<Previous | undefined> {
  if (!id) return undefined
  const ref = { tenant, id }
  try {
    const { logged, flight } = await onceEnded(deps, ref, () => storedFlight(deps, ref))
    const plan = upgrade(await loadPlan(deps, logged))
    return { flight, plan, lender: { logged, sources: plan.sources } }
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== 'not_found') throw error
    const message = `There is no flight ${quote(id)} to continue. It may have been deleted.`
    throw refusal('not_found', 'continues', message)
  }
}

export function shapeOf({ plan }: Previous): Shape {
  const { id, topologyId, nodes } = plan
  const reason = `It continues ${id}, which flew ${topologyId}.`
  const isUltra = nodes.some(({ phase }) => phase)
  return { topologyId, routing: { by: 'follow-up', reason, route: null }, isUltra }
}

/** A source that is replaced keeps its place, so that the rest can be shared where they are stored. */
function mergedSources(earlier: Source[], added: Source[]): Source[] {
  const sources = [...new Map([...earlier, ...added].map((one) => [one.id, one])).values()]
  const bytes = sources.reduce((sum, { text }) => sum + byteLength(text), 0)
  if (sources.length <= LIMITS.sources && bytes <= LIMITS.allSourcesBytes) return sources
  const message = `With those of the earlier flight there would be ${sources.length} sources of ${bytes} bytes, and the limit is ${LIMITS.sources} and ${formatBytes(LIMITS.allSourcesBytes)}. Add fewer, or launch a new flight.`
  throw refusal('too_large', 'sources', message)
}

/** A slip in an id must not leave in a source that was meant to go. */
function keptSources({ sources }: Plan, { withoutSources }: Order): Source[] {
  const unwanted = new Set(withoutSources)
  const kept = sources.filter(({ id }) => !unwanted.delete(id))
  const [unknown] = unwanted
  if (unknown === undefined) return kept
  const ids = sources.map(({ id }) => id)
  const message = `The earlier flight has no source ${quote(unknown)}. ${suggest(unknown, ids)}`
  throw refusal('invalid', 'withoutSources', message)
}

/** The order with the earlier flight's sources, tags and budget. */
export function continuedOrder(order: Order, { plan }: Previous): Order {
  return {
    ...order,
    sources: mergedSources(keptSources(plan, order), order.sources ?? []),
    squad: order.squad ?? plan.squad,
    project: order.project ?? plan.project,
    priority: order.priority ?? plan.priority,
    label: order.label ?? plan.label,
    budgetUsd: order.budgetUsd === undefined ? plan.budgetUsd : order.budgetUsd,
  }
}

/** Tools, rounds and a source mode were chosen for one topology's nodes, and stay with it. */
export function inheritedChoices(previous: Previous, next: Shape): LaunchChoices {
  const choices = choicesIn(previous.plan)
  const { isUltra, topologyId } = shapeOf(previous)
  const isSameShape =
    isUltra === next.isUltra && (isUltra || namesTopology(next.topologyId, topologyId))
  return isSameShape ? choices : { ...choices, tools: null, rounds: null, sourceMode: null }
}

/** The order of a follow-up, with the earlier choices that these stages allow. */
export function inherit(inherited: LaunchChoices, stages: Stage[], supplies: Supplies): Order {
  const { order, topologies, deployment } = supplies
  // `compile` reports these.
  if (stages.some(({ topology }) => useIssues(topology, topologies).length > 0)) return order
  const seated = seatsIn(stages, supplies)
  const isLocked =
    stages.some(({ topology }) => topology.locked) || seated.some((one) => one.isLocked)
  const merged = withChoices(order, allowedChoices(inherited, seated, isLocked))
  // Naming one seat turns the default model off, which would empty the seats that it filled before.
  const losesDefault = !isLocked && namesFillers(merged.seats) && !namesFillers(inherited.seats)
  return losesDefault ? { ...merged, model: merged.model ?? deployment.defaultModel } : merged
}

function chainOf({ flight, plan }: Previous, sources: Source[]): EarlierFlight[] {
  const { id, task, status, verdict, output, findings } = flight
  const last: EarlierFlight = {
    ...{ flightId: id, task, status: status as EarlierFlight['status'], verdict, output },
    rejections: verdict === 'rejected' ? rejectionsOf(flight).map(({ reason }) => reason) : [],
    evidence: findings?.evidence ?? [],
    gaps: gapsToPassOn(findings?.gaps ?? []),
  }
  const texts = new Map(sources.map(({ id, text }) => [id, text]))
  const replaced = new Set(
    plan.sources.flatMap(({ id, text }) => (texts.get(id) === text ? [] : id)),
  )
  const chain = [...(plan.earlier ?? []), last].map((one) => ({
    ...one,
    evidence: one.evidence.map((claim) =>
      replaced.has(claim.source) ? { ...claim, isOutdated: true as const } : claim,
    ),
  }))
  if (byteLength(JSON.stringify(chain)) <= LIMITS.earlierBytes) return chain
  const message = `The tasks, outputs and evidence that a follow-up sees are limited to ${formatBytes(LIMITS.earlierBytes)}, and this chain has outgrown that. Launch a new flight, with what still matters as a source.`
  throw refusal('too_large', 'continues', message)
}

/** A compiled launch, with what it sees of the flights before it. */
export function asFollowUp(
  compiled: CompiledPlan,
  previous: Previous,
  { withoutPatch }: Order,
): CompiledPlan {
  const { id, simulated } = previous.plan
  if (simulated && !compiled.simulated && unfold(compiled).some(isPrompted)) {
    const message =
      'That flight was simulated, so real models cannot build on it. Launch a new one.'
    throw refusal('simulator_mixed', 'continues', message)
  }
  const followUp = {
    ...compiled,
    simulated: compiled.simulated || simulated,
    continues: id,
    earlier: chainOf(previous, compiled.sources),
    ...(!withoutPatch && workLeftBy(previous.flight, previous.plan)),
  }
  checkEarlierWork(followUp, 'continues')
  return followUp
}
