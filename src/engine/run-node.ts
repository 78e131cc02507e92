import type { NodeResult } from '../contract/node.ts'
import type { PlanGraph, PlanNode } from '../contract/plan-node.ts'
import { allowanceOf, keptOf, OVER_ALLOWANCE } from './allowance.ts'
import { briefOf } from './brief.ts'
import { PromptCache } from './cache/prompt-cache.ts'
import { runCommand } from './command.ts'
import { resultOfConditions } from './condition.ts'
import { converser } from './converse.ts'
import type { StopSignals } from './execute.ts'
import { flyGroup, resultOfGroup } from './group.ts'
import type { EngineHost } from './host.ts'
import { runPerson } from './person.ts'
import { skipped } from './results.ts'
import { runScript } from './script.ts'

/** `note` is added to the node's prompt. It never rejects: a failure is a result. */
type RunNode = (node: PlanNode, stop: StopSignals, note?: string) => Promise<NodeResult>

export interface NodeRunner {
  /** Told of a graph before any of its nodes runs, so that a call can know who comes after it. */
  expect(graph: PlanGraph): void
  run: RunNode
}

/** Runs the nodes of one flight, each from wherever the journal says that it stands. */
export function nodeRunner(host: EngineHost): NodeRunner {
  const keep = allowanceOf(host.flight())
  const cache = new PromptCache(host)
  const converse = converser(host, keep, cache)

  /** What a call gives is counted as it comes. This counts what code and groups give. */
  const kept = (result: NodeResult): NodeResult => (keep(keptOf(result)) ? result : OVER_ALLOWANCE)

  const run: RunNode = async (node, stop, note) => {
    const { nodeId } = node
    const isNew = host.node(nodeId).status === 'pending'
    // A fork may have brought a group's runs with it, and each of those must end too.
    const hasRuns =
      node.actor === 'group' &&
      stop.signal.aborted &&
      host.flight().nodes.some(({ group }) => group === nodeId)
    if (isNew && stop.signal.aborted && !hasRuns) return skipped(stop.signal.reason)
    const unmet = isNew && resultOfConditions(host, node)
    if (unmet) return unmet
    // Late ballots may have come since a restart, and must not change a conversation that has begun.
    const brief = briefOf(host, node, host.node(nodeId).note ?? note)
    if (isNew) host.record({ type: 'node.started', nodeId, shown: brief.shown, note })
    switch (node.actor) {
      case 'person':
        return runPerson(host, node, stop.signal)
      case 'model':
      case 'agent':
        return converse(node, brief, stop)
      case 'command':
        return kept(await runCommand(host, node, stop))
      case 'script':
        return kept(await runScript(host, node, brief, stop.signal))
      case 'group':
        return kept(resultOfGroup(await flyGroup(host, node, runner, stop)))
    }
  }
  const runner: NodeRunner = { expect: (graph) => cache.expect(graph), run }
  return runner
}
