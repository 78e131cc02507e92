import { Problem } from '../contract/problem.ts'
import type { Catalog } from '../store/catalog.ts'
import { JUDGE_TOPOLOGY } from '../trial/judging.ts'
import { flightIntent, forkIntent, type Intent } from './intents.ts'

export const JUDGE_CATALOG: Catalog = {
  topologies: new Map([[JUDGE_TOPOLOGY.id, JUDGE_TOPOLOGY]]),
  templates: new Map(),
  seats: new Map(),
  hasRunners: false,
}

/** A launch that sees topologies, templates and seats as `catalog` has them, and not as they now are. */
export function frozenIntent(catalog: Catalog, request: object): Intent {
  const { identity, prepare } = flightIntent(request)
  return {
    identity,
    prepare: async (deps, at) => {
      const prepared = await prepare(deps, { ...at, catalog })
      return catalog === JUDGE_CATALOG ? { ...prepared, topologyKey: null } : prepared
    },
  }
}

export interface TrialLaunch {
  trial: string
  catalog: Catalog
  request: object
  budgetUsd: number | null
  /** A flight that ran out of money. Its finished work is kept, and is not paid for again. */
  after: string | null
}

export function trialIntent({ trial, catalog, request, budgetUsd, after }: TrialLaunch): Intent {
  const afresh = frozenIntent(catalog, { ...request, budgetUsd })
  const goOn: Intent['prepare'] = async (deps, at) => {
    try {
      if (after) return await forkIntent(after, { budgetUsd }).prepare(deps, { ...at, catalog })
    } catch (error) {
      // A locked topology's flight cannot be forked, nor one that has been deleted.
      if (!(error instanceof Problem && ['locked', 'not_found'].includes(error.code))) throw error
    }
    return afresh.prepare(deps, at)
  }
  return {
    // The idempotency key names the task, the arm and the try, which fix all the rest.
    identity: ['trial', trial],
    prepare: async (deps, at) => {
      const prepared = await goOn(deps, at)
      return { ...prepared, compiled: { ...prepared.compiled, trial } }
    },
  }
}
