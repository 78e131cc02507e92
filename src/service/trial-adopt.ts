import { settingEtag } from '../contract/etags.ts'
import { parse } from '../contract/parse.ts'
import { isPrompted, type PlanGraph } from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import { conditionsKey } from '../contract/routes.ts'
import type { Route } from '../contract/settings.ts'
import { type NodeDefinition, type StoredTopology, Topology } from '../contract/topology.ts'
import type { Adoption, Trial, TrialArm } from '../contract/trial.ts'
import { AdoptRequest } from '../contract/trial-request.ts'
import { type Catalog, loadCatalog } from '../store/catalog.ts'
import type { CompiledPlan } from '../topology/compile.ts'
import { requestOf } from '../trial/spec.ts'
import { quote, suggest } from '../util/suggest.ts'
import { cut } from '../util/text.ts'
import { allow, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { type Conditions, refuseIfChanged } from './guards.ts'
import { putRoutes, routesOf } from './settings.ts'
import { createTopology, getTopology } from './topologies.ts'
import { frozenIntent } from './trial-intent.ts'
import { ANY_TASK, graphHash } from './trial-plan.ts'
import { endedTrial } from './trials.ts'

// A route names a topology and nothing else. Where that alone would not fly what the arm flew, the
// arm's settings are written into a copy of the version that was tried, and the route names that.

function armOf({ arms, recommended }: Trial, asked: string | null | undefined): TrialArm {
  const name = asked ?? recommended
  const arm = arms.find((each) => each.name === name)
  if (arm) return arm
  const names = arms.map((each) => each.name)
  const message = name
    ? `Unknown arm ${quote(name)}. ${suggest(name, names)}`
    : 'This trial recommends no arm. Name one to adopt it anyway.'
  throw Problem.of('invalid', [{ path: 'arm', message }])
}

/** A node's definition with all that the plan filled in. */
function pinned(definition: NodeDefinition, { nodes }: PlanGraph): NodeDefinition {
  const placed = nodes.find(({ nodeId }) => nodeId === definition.nodeId)
  const node = placed?.actor === 'group' && placed.forEach ? placed.body.nodes[0] : placed
  if (node?.actor === 'command') return { ...definition, command: node.agent }
  if (!node || !isPrompted(node)) return definition
  const { model, agent, instructions, schema } = node
  const sources = node.sources === true ? null : node.sources
  const shared = { ...definition, provider: null, model, agent, instructions, schema, sources }
  if (node.actor === 'agent') return shared
  const { temperature, effort, maxOutputTokens, fallbacks, tools } = node
  return { ...shared, temperature, effort, maxOutputTokens, fallbacks, tools }
}

function copyOf(tried: StoredTopology, id: string, arm: string, plan: PlanGraph): StoredTopology {
  return {
    ...tried,
    id,
    name: cut(`${tried.name} (${arm})`, 200),
    nodes: tried.nodes.map((node) => pinned(node, plan)),
    rounds: plan.rounds > 1 ? plan.rounds : null,
  }
}

/** The document of a topology, without what is empty or the engine's own. */
function textOf(topology: StoredTopology): string {
  const given = (fields: object): object =>
    Object.fromEntries(
      Object.entries(fields).filter(([, value]) => value != null && value.length !== 0),
    )
  const own = Object.entries(topology).filter(([field]) => field in Topology.shape)
  return JSON.stringify({ ...given(Object.fromEntries(own)), nodes: topology.nodes.map(given) })
}

interface Destination {
  topologyId: string
  isSaved: boolean
  /** Of the nodes that it flies. */
  hash: string
}

/** A topology that flies the arm by itself, which is saved if there is none. */
async function topologyFor(
  deps: Deps,
  principal: Principal,
  arm: TrialArm,
  saveAs: string | null | undefined,
): Promise<Destination> {
  const catalogOf = (id: string): Promise<Catalog> =>
    loadCatalog(deps.db, { tenant: principal.tenant }, [id])
  const planOf = async (catalog: Catalog, request: object): Promise<CompiledPlan> =>
    (await frozenIntent(catalog, { ...request, ...ANY_TASK }).prepare(deps, principal)).compiled
  const { topologyId: id, topologyVersion: version } = arm
  const newest = await getTopology(deps, principal, id)
  const triedId = newest.version === version ? id : `${id}@${version}`
  const catalog = await catalogOf(triedId)
  const plan = await planOf(catalog, { ...requestOf(arm), topologyId: triedId })
  const hash = await graphHash(plan)

  async function fliesArm(from: Catalog, topologyId: string): Promise<boolean> {
    try {
      return (await graphHash(await planOf(from, { topologyId }))) === hash
    } catch (error) {
      if (error instanceof Problem) return false
      throw error
    }
  }

  const topologyId = saveAs ?? `${cut(id, 100)}-${hash.slice(-8)}`
  // The second is there if the arm has been adopted before, as for another squad.
  for (const known of saveAs ? [saveAs] : [id, topologyId])
    if (await fliesArm(await catalogOf(known), known))
      return { topologyId: known, isSaved: false, hash }
  const copy = copyOf(catalog.topologies.get(triedId) as StoredTopology, topologyId, arm.name, plan)
  const topologies = new Map(catalog.topologies).set(topologyId, copy)
  if (!(await fliesArm({ ...catalog, topologies }, topologyId))) {
    throw new Problem(
      'not_adoptable',
      `A copy of ${id} cannot hold the settings of ${quote(arm.name)}, as when they reach into a topology that it uses. Save a topology that has them, and route to that.`,
    )
  }
  await createTopology(deps, principal, textOf(copy))
  return { topologyId, isSaved: true, hash }
}

export async function adoptTrial(
  deps: Deps,
  principal: Principal,
  id: string,
  body: unknown,
  conditions: Conditions,
): Promise<Adoption> {
  allow(principal, 'admin')
  const { arm: asked, saveAs, ...tags } = parse(AdoptRequest, body ?? {})
  const { trial, armHashes } = await endedTrial(deps, principal, id)
  const arm = armOf(trial, asked)
  const routes = await routesOf(deps, { tenant: principal.tenant })
  const ifMatch = settingEtag(routes)
  // Before a copy is saved, so that a refusal leaves nothing behind.
  refuseIfChanged('The routing table', ifMatch, conditions)
  const { topologyId, isSaved, hash } = await topologyFor(deps, principal, arm, saveAs)
  const route: Route = { ...tags, topologyId }
  const replaced = routes.find((other) => conditionsKey(other) === conditionsKey(route)) ?? null
  const items = replaced ? routes.with(routes.indexOf(replaced), route) : [...routes, route]
  await putRoutes(deps, principal, { items }, { ifMatch })
  const warnings = [
    hash !== armHashes[trial.arms.indexOf(arm)] &&
      'Its seats, templates, used topologies or default model have changed since the trial, so it no longer flies exactly as it was tried.',
    'budgetUsd' in arm.settings &&
      "A route holds no budget, so each launch must give the arm's own.",
    trial.simulated && 'The trial was simulated, and so is no evidence.',
  ].filter((warning) => warning !== false)
  return { arm: arm.name, route, replaced, savedTopology: isSaved, warnings }
}
