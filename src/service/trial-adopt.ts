import { settingEtag } from '../contract/etags.ts'
import { parse } from '../contract/parse.ts'
import { pinned } from '../contract/pin.ts'
import { Problem } from '../contract/problem.ts'
import { conditionsKey } from '../contract/routes.ts'
import type { Route } from '../contract/settings.ts'
import type { Adoption, Trial, TrialArm } from '../contract/trial.ts'
import { AdoptRequest } from '../contract/trial-request.ts'
import { loadCatalog } from '../store/catalog.ts'
import { requestOf } from '../trial/spec.ts'
import { quote, suggest } from '../util/suggest.ts'
import { allow, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import { type Conditions, refuseIfChanged } from './guards.ts'
import { putRoutes, routesOf } from './settings.ts'
import { getTopology } from './topologies.ts'
import { ArmCopies } from './trial-copies.ts'
import { graphHash, probePlan } from './trial-graph.ts'
import { endedTrial } from './trials.ts'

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

/** A topology that by itself flies what the arm flew, which is saved if there is none. */
async function topologyFor(
  deps: Deps,
  principal: Principal,
  arm: TrialArm & { hash: string | undefined },
  saveAs: string | null | undefined,
): Promise<{ topologyId: string; isSaved: boolean }> {
  const { topologyId: id, topologyVersion: version } = arm
  const newest = await getTopology(deps, principal, id)
  const triedId = newest.version === version ? id : pinned({ id, version })
  const catalog = await loadCatalog(deps.db, { tenant: principal.tenant }, [triedId])
  const plan = await probePlan(deps, principal, catalog, { ...requestOf(arm), topologyId: triedId })
  if ((await graphHash(plan)) !== arm.hash) {
    throw new Problem(
      'not_adoptable',
      `${quote(arm.name)} would no longer fly as it was tried: a seat, a template, a used topology or the default model has changed. Run the trial again, or write the route yourself.`,
    )
  }
  const copies = new ArmCopies(deps, principal, arm.name, catalog)
  const topologyId = await copies.topologyFor(triedId, plan, saveAs)
  return { topologyId, isSaved: await copies.save() }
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
  const hash = armHashes[trial.arms.indexOf(arm)]
  const { topologyId, isSaved } = await topologyFor(deps, principal, { ...arm, hash }, saveAs)
  const route: Route = { ...tags, topologyId }
  const replaced = routes.find((other) => conditionsKey(other) === conditionsKey(route)) ?? null
  const items = replaced ? routes.with(routes.indexOf(replaced), route) : [...routes, route]
  await putRoutes(deps, principal, { items }, { ifMatch })
  const warnings = [
    'budgetUsd' in arm.settings &&
      "A route holds no budget, so each launch must give the arm's own.",
    trial.simulated && 'The trial was simulated, and so is no evidence.',
  ].filter((warning) => warning !== false)
  return { arm: arm.name, route, replaced, savedTopology: isSaved, warnings }
}
