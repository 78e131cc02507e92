import { NO_USAGE } from '../contract/usage.ts'
import type { EngineHost } from './host.ts'
import { charge } from './pricing.ts'

/** A call that was open when the last process died may have been billed in full. */
export function closeInterruptedCalls(host: EngineHost): void {
  const { nodes, waits } = host.flight()
  for (const { nodeId, attempts } of nodes) {
    const last = attempts.at(-1)
    if (last?.outcome !== null || waits.some((wait) => wait.nodeId === nodeId)) continue
    const refusals = host.refusals.get(nodeId, last.model)
    if (refusals?.isResting) {
      host.refusals.set(nodeId, last.model, { ...refusals, isResting: false })
      host.record({ type: 'attempt.ended', nodeId, ...refusals.last, usage: NO_USAGE })
      continue
    }
    const usage = charge({ tokens: null, settled: false }, () => null, last.reservedUsd)
    const message = 'The engine restarted during the call.'
    host.record({ type: 'attempt.ended', nodeId, outcome: 'interrupted', usage, message })
  }
}
