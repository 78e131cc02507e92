import { settingEtag } from '../contract/etags.ts'
import { parse } from '../contract/parse.ts'
import { isPrompted, type PlanGraph } from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import type { Route } from '../contract/settings.ts'
import { type NodeDefinition, type StoredTopology, Topology } from '../contract/topology.ts'
import type { Adoption, Trial, TrialArm } from '../contract/trial.ts'
import { AdoptRequest } from '../contract/trial-request.ts'
import { type Catalog, loadCatalog } from '../store/catalog.ts'
import type { CompiledPlan } from '../topology/compile.ts'
import { conditionsKey } from '../topology/route.ts'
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
  const { model, agent, instructions, schema, sources } = node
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

/** The id of a topology that flies the arm by itself, which is saved if there is none. */
async function topologyFor(
  deps: Deps,
  principal: Principal,
  arm: TrialArm,
  saveAs: string | null | undefined,
): Promise<{ id: string; isSaved: boolean; hash: string }> {
  const at = { tenant: principal.tenant }
  const [base = ''] = arm.topologyId.split(/@\d+$/)
  const tried = await getTopology(deps, principal, base, { version: arm.topologyVersion })
  const stored = await loadCatalog(deps.db, at, [arm.topologyId])
  const planOf = async (catalog: Catalog, request: object): Promise<CompiledPlan> =>
    (await frozenIntent(catalog, { ...request, ...ANY_TASK }).prepare(deps, principal)).compiled
  const plan = await planOf(stored, { ...requestOf(arm), topologyId: `${base}@${tried.version}` })
  const hash = await graphHash(plan)
  return { id: saveAs ?? base, isSaved: false, hash }
}
