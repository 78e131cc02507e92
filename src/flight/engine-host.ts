import pLimit from 'p-limit'
import { LIMITS } from '../contract/limits.ts'
import type { EngineHost } from '../engine/host.ts'
import { queueClient } from '../queue/client.ts'
import { toolboxOpener } from '../tools/index.ts'
import { roomToGrow } from './capacity.ts'
import type { Session } from './session.ts'

/** Gives the engine, which knows nothing of Cloudflare, what a session has. */
export function engineHostOf(session: Session): EngineHost {
  const { journal, feed, waits, owner } = session
  const { id: flightId, tenant } = journal.plan
  const { providers, redact, redactKeys, allowedHosts, mcpServers } = owner.config
  const sandbox = owner.env.SANDBOX
  const acquire = queueClient(owner.env.QUEUES, () => journal.flight)
  // A flight holds one place in the isolate's queue, however many items its scripts run on.
  const oneAtATime = pLimit(1)
  return {
    plan: journal.plan,
    flight: () => journal.flight,
    node: (nodeId) => journal.node(nodeId),
    endOrder: (nodeId) => journal.endOrder(nodeId),
    record: (entry) => session.record(entry),
    stream: (nodeId, text) => feed.onText(nodeId, text),
    delay: (nodeId, delay) => {
      if (!delay && !journal.node(nodeId).delay) return
      const event = { type: 'node.delayed', nodeId, delay } as const
      journal.show(event)
      feed.onDelay(event)
    },
    acquire: async (request, limits, signal) => {
      // A call that waited for memory with a cap's money could hold up the flights that free memory.
      if (!session.account.isCapped) await roomToGrow(owner.env.CAPACITY, session, signal)
      return acquire(request, limits, signal)
    },
    caps: session.account,
    refusals: journal.refusals,
    wait: (request, signal) => waits.wait(request, signal),
    beforeClosing: (work) => void session.tidying.push(work),
    openToolbox: toolboxOpener({ flightId, tenant, allowedHosts, mcpServers, sandbox }),
    evaluate: async (code, globals, signal) => {
      const { evaluate } = await import('../tools/js/evaluate.ts')
      const script = { code, globals, isExact: true, mostCharacters: LIMITS.outputBytes }
      return oneAtATime(() => evaluate(script, signal))
    },
    providers,
    redact,
    redactKeys,
  }
}
