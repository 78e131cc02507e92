import type { Failure } from '../../contract/node.ts'
import type { PickRule } from '../../contract/plan.ts'
import { firstFailure } from '../results.ts'
import { OPEN, type Strategy } from './strategy.ts'

/** `direct` and `llm_reconciled`: the one final node's output. */
export const pick: Strategy<PickRule> = {
  decide: ({ nodeId }, { results }) => {
    const result = results.get(nodeId)
    if (!result) return OPEN
    if (result.status === 'done') return { type: 'landed', verdict: null }
    return { type: 'failed', error: firstFailure(results) ?? (result.error as Failure) }
  },
  present: ({ nodeId }, results) => ({ output: results.get(nodeId)?.output ?? null }),
}
