import type { PlanNode } from '../contract/plan-node.ts'
import { Problem } from '../contract/problem.ts'
import type { Tags } from '../contract/settings.ts'
import { tagKey } from '../contract/tags.ts'
import { capRefusal } from '../engine/caps.ts'
import { leastToBegin } from '../engine/estimate.ts'
import { readCaps } from '../store/caps.ts'
import { Faults } from '../topology/faults.ts'
import { nodesThatMayRun } from '../topology/fork.ts'
import { checkPriced } from '../topology/preflight.ts'
import { quote } from '../util/suggest.ts'
import { matchesPattern } from '../util/wildcard.ts'
import { ownerOf, type Principal } from './access.ts'
import { deploymentFor } from './deployment.ts'
import type { Deps } from './deps.ts'
import type { Prepared } from './intents.ts'

/** A request's tags with its key's fixed squad, which routes must see too. */
export function withFixedSquad<T extends Tags>({ limits: { squad } }: Principal, tags: T): T {
  if (squad === null) return tags
  if (!tags.squad || tagKey(tags.squad) === tagKey(squad)) return { ...tags, squad }
  const message = `This key launches only for the squad ${quote(squad)}. Leave the squad out.`
  throw Problem.of('forbidden', [{ path: 'squad', message }])
}

/** What a node can spend on. A command counts, since its seat can name a coding agent as well as a script. */
function modelsOf(node: PlanNode): string[] {
  if (node.actor === 'model') return [node.model, ...node.fallbacks]
  return node.actor === 'agent' || node.actor === 'command' ? [`agent:${node.agent}`] : []
}

function checkModels(nodes: PlanNode[], allowed: string[], faults: Faults): void {
  for (const node of nodes) {
    for (const model of modelsOf(node)) {
      if (allowed.some((pattern) => matchesPattern(pattern, model))) continue
      const message = `This key may not use ${quote(model)}. It is limited to ${allowed.join(', ')}.`
      faults.add('model_not_allowed', ['seats', node.seat ?? node.nodeId], message)
    }
  }
}

/**
 * Holds any launch to its key's limits and caps, and names the key in its plan. A fork or a
 * follow-up answers to the key that launches it, whoever launched the earlier flight.
 */
export async function asKey(
  deps: Deps,
  principal: Principal,
  prepared: Prepared,
): Promise<Prepared> {
  const { tenant, name, limits, isCapped } = principal
  const { compiled: plan, reuse } = prepared
  const keyId = ownerOf(principal)
  const faults = new Faults()
  const nodes = limits.models || isCapped ? nodesThatMayRun(plan, reuse) : []
  if (limits.models) checkModels(nodes, limits.models, faults)
  faults.throwIfAny()
  if (isCapped) {
    // A cap guards this engine's provider accounts. An agent spends on its runner's own.
    const calling = nodes.filter(({ actor }) => actor === 'model')
    checkPriced(calling, 'cap', deploymentFor(deps, tenant, false), faults)
    faults.throwIfAny()
    const least = leastToBegin({ plan, reuse, providers: deps.config.providers })
    const refusal = capRefusal(await readCaps(deps.db, tenant, keyId), least)
    if (refusal) throw new Problem('cap_reached', refusal)
  }
  const { capped: _earlier, ...rest } = plan
  const own = { squad: limits.squad ?? plan.squad, launchedBy: { keyId, name } }
  return { ...prepared, compiled: { ...rest, ...own, ...(isCapped && { capped: true }) } }
}

/** `ADMIN_KEY` is not read from D1, and a dry run has no insert that would find its tenant's cap. */
export async function withTenantCap({ db }: Deps, principal: Principal): Promise<Principal> {
  if (!principal.isOperator) return principal
  const { tenant } = await readCaps(db, principal.tenant, principal.id)
  return { ...principal, isCapped: tenant.monthlyBudgetUsd !== null }
}
