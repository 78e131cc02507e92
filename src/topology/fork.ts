import type * as z from 'zod'
import type { Flight } from '../contract/flight.ts'
import type { Plan } from '../contract/plan.ts'
import { isPrompted, type PlanGraph, type PlanNode } from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import type { ForkRequest } from '../contract/requests.ts'
import { findNode } from '../flight-log/node-index.ts'
import { laterRuns } from '../flight-log/standing.ts'
import { canonicalJson } from '../util/hash.ts'
import { quote, suggest } from '../util/suggest.ts'
import type { CompiledPlan } from './compile.ts'
import type { Deployment } from './deployment.ts'
import { Faults } from './faults.ts'
import { checkPlanSize, preflight, warningsOf } from './preflight.ts'
import { type Reuse, reuseOf } from './reuse.ts'
import { mapNodes, pathOf, unfold } from './runs.ts'
import { checkSeatNames, rebind, requestedSeat } from './seats.ts'

type ForkOrder = z.output<typeof ForkRequest>

/** The nodes of a plan by path. The path of a `forEach` gives the node that it repeats. */
function definitionsOf(plan: Plan): Map<string, PlanNode> {
  const nodes = new Map(unfold(plan).map((node) => [node.nodeId, node]))
  return new Map(Array.from(nodes, ([id, node]) => [pathOf(id, (at) => nodes.get(at)), node]))
}

const takesBinding = (node: PlanNode): boolean => isPrompted(node) || node.actor === 'command'

function checkNames(
  order: ForkOrder,
  flight: Flight,
  definitions: Map<string, PlanNode>,
  faults: Faults,
): void {
  const ids = flight.nodes.map(({ nodeId }) => nodeId)
  const unknown = (path: string[], name: string): void =>
    faults.add('invalid', path, `Unknown node ${quote(name)}. ${suggest(name, ids)}`)
  if (order.from && !ids.includes(order.from)) unknown(['from'], order.from)
  const seated = [...definitions.values()]
    .filter((node) => takesBinding(node) || node.actor === 'person')
    .map(({ seat, actor }) => ({ seat, isPerson: actor === 'person', isLocked: false }))
  checkSeatNames(order.seats, seated, faults)
  for (const name of Object.keys(order.nodes ?? {})) {
    const node = definitions.get(pathOf(name, (id) => findNode(flight, id)))
    const path = ['nodes', name]
    if (!node) unknown(path, name)
    else if (node.actor === 'person')
      faults.add('human_seat', path, `A person fills ${quote(name)}, and it cannot be rebound.`)
    else if (!takesBinding(node))
      faults.add(
        'invalid',
        path,
        `No model or agent fills ${quote(name)}, so it cannot be rebound.`,
      )
  }
}

/** The run that `from` means. A checker that a gate kept from its round first ran in a later one. */
function startOf(flight: Flight, from: string | undefined): string | undefined {
  const named = from === undefined ? undefined : findNode(flight, from)
  if (named?.status !== 'skipped') return from
  const runs = laterRuns(flight, named)
  return (runs.find(({ status }) => status !== 'skipped') ?? runs.at(-1) ?? named).nodeId
}

/** All but those whose results a fork keeps. A later round can run even those again. */
export function nodesThatMayRun({ nodes, rounds }: PlanGraph, reuse?: Reuse): PlanNode[] {
  const kept = new Set(rounds > 1 ? [] : reuse?.kept.map(({ nodeId }) => nodeId))
  return unfold({ nodes: nodes.filter(({ nodeId }) => !kept.has(nodeId)) })
}

/** A new plan from an ended flight's, with the results that it need not pay for again. */
export function compileFork(
  plan: Plan,
  flight: Flight,
  order: ForkOrder,
  deployment: Deployment,
): { compiled: CompiledPlan; reuse: Reuse } {
  const faults = new Faults()
  const before = definitionsOf(plan)
  checkNames(order, flight, before, faults)
  const pathTo = (nodeId: string): string => pathOf(nodeId, (id) => findNode(flight, id))
  const byPath = new Map(Object.entries(order.nodes ?? {}).map(([id, to]) => [pathTo(id), to]))
  const reseated = mapNodes(plan, (node) =>
    rebind(node, requestedSeat(order.seats, node.seat), faults),
  )
  const rebound = mapNodes(reseated, (node, path) => rebind(node, byPath.get(path), faults))
  const [afterSeats, after] = [definitionsOf(reseated), definitionsOf(rebound)]
  const nodes = unfold(rebound)
  checkPlanSize(nodes, faults)

  const changedIn = (next: Map<string, PlanNode>): Set<string> =>
    new Set(
      [...next].flatMap(([path, node]) =>
        node.actor !== 'group' && canonicalJson(node) !== canonicalJson(before.get(path) ?? {})
          ? path
          : [],
      ),
    )
  const [newSeats, newBindings] = [changedIn(afterSeats), changedIn(after)]
  const from = startOf(flight, order.from ?? undefined)
  const isNamed = (name: string, path: string): boolean =>
    Boolean(requestedSeat(order.nodes, name)) && newBindings.has(path)
  const reuse = reuseOf(flight, {
    // Naming one run, such as `read[7]`, keeps the finished work of the node's other runs.
    isAsked: ({ nodeId }) => {
      const path = pathTo(nodeId)
      return nodeId === from || (nodeId !== path && isNamed(nodeId, path))
    },
    isRebound: ({ nodeId }) => {
      const path = pathTo(nodeId)
      return newSeats.has(path) || isNamed(path, path)
    },
    definitionOf: ({ nodeId }) => after.get(pathTo(nodeId)),
  })

  const budgetUsd = order.budgetUsd ?? plan.budgetUsd
  const running = nodesThatMayRun(rebound, reuse)
  const { simulated } = preflight(running, budgetUsd !== null, deployment, faults)
  // What a simulated follow-up saw of earlier flights may be simulated too, and every node sees it again.
  const keepsWork = reuse.kept.length > 0 || (plan.simulated && plan.earlier !== undefined)
  if (keepsWork && running.some(takesBinding) && simulated !== plan.simulated) {
    faults.add(
      'simulator_mixed',
      ['seats'],
      'A fork cannot mix simulated results with real ones. Launch a new flight.',
    )
  }
  faults.throwIfAny()
  if (!reuse.hasWork && flight.status === 'landed') {
    throw new Problem(
      'nothing_to_rerun',
      'Every node finished. Name one in "from", or rebind a seat.',
    )
  }
  const {
    id,
    tenant: _tenant,
    createdAt: _createdAt,
    trial: _trial,
    traceContext: _trace,
    ...frozen
  } = rebound
  const compiled: CompiledPlan = {
    ...frozen,
    budgetUsd,
    simulated: simulated || (plan.simulated && keepsWork),
    warnings: warningsOf(nodes, deployment),
    forkedFrom: id,
    seed: plan.seed ?? id,
    routing: { by: 'fork', reason: `A fork of ${id}.`, route: null },
  }
  return { compiled, reuse }
}
