import type { Routing } from '../contract/plan.ts'
import { CONDITIONS, conditionsOf, describeConditions } from '../contract/routes.ts'
import type { Route, Tags } from '../contract/settings.ts'
import { tagKey } from '../contract/tags.ts'

const DEFAULT_TOPOLOGY = 'solo-v1'

/** More conditions always outweigh fewer; among as many, the earlier condition does. */
function weight(route: Route): number {
  return CONDITIONS.reduce((sum, name, at) => sum + (route[name] == null ? 0 : 16 + (8 >> at)), 0)
}

export function requested(topologyId: string): { topologyId: string; routing: Routing } {
  return {
    topologyId,
    routing: { by: 'request', reason: `The request named ${topologyId}.`, route: null },
  }
}

/** The topology for a request that names none, and why. */
export function route(tags: Tags, routes: Route[]): { topologyId: string; routing: Routing } {
  const matches = (candidate: Route): boolean =>
    conditionsOf(candidate).every(
      (name) => tagKey(candidate[name] ?? '') === tagKey(tags[name] ?? ''),
    )
  // A table stored by version 0.1 may have routes that differ only in case. Each keeps its flights.
  const exactness = (candidate: Route): number =>
    conditionsOf(candidate).filter((name) => candidate[name] === tags[name]).length
  const [best] = routes
    .filter(matches)
    .sort((one, other) => weight(other) - weight(one) || exactness(other) - exactness(one))
  if (!best) {
    const reason = `No route matched, so the default is ${DEFAULT_TOPOLOGY}.`
    return { topologyId: DEFAULT_TOPOLOGY, routing: { by: 'default', reason, route: null } }
  }
  const reason = `The route for ${describeConditions(best)} chose ${best.topologyId}.`
  return { topologyId: best.topologyId, routing: { by: 'route', reason, route: best } }
}
