import type { Failure, NodeResult } from '../contract/node.ts'
import { parentsOf } from '../contract/plan-node.ts'

interface Node {
  nodeId: string
  inputs: { fromNode: string }[]
}

/** Why the rest of the graph is not needed. A node that `spares` names goes on all the same. */
export interface Halt<N> {
  reason: Failure
  /** A call that is under way is paid for either way, and a fork can use its answer. */
  letsCallsFinish?: boolean
  spares?(node: N): boolean
}

/** Each is aborted with a `Failure` that says why. */
export interface StopSignals {
  /** Start nothing new, and stop waiting. */
  signal: AbortSignal
  /** Close a call that is open. Never aborted before `signal` is. */
  hangUp: AbortSignal
}

export interface Execution<N extends Node> {
  /** Parents first. An input from any other node is there from the start. */
  nodes: N[]
  /** Resuming and forking are the same call, with more nodes that have ended already. */
  hasEnded(nodeId: string): boolean
  /** Never rejects. Given a signal that is already aborted, it only tidies up. */
  run(node: N, stop: StopSignals): Promise<NodeResult>
  onEnd(node: N, result: NodeResult): void
  /** Why `child` cannot run, now that `parent` has ended as it did. */
  blocks(parent: N, child: N): Failure | undefined
  /** Asked at the start, after each node, and when `askAgain` aborts. */
  halt(): Halt<N> | undefined
  askAgain?: AbortSignal
  stop: StopSignals
}

/** Runs each node once, the moment its own parents have ended. */
export async function execute<N extends Node>(execution: Execution<N>): Promise<void> {
  const { nodes, hasEnded, run, onEnd, blocks, stop } = execution
  const running = new Map<N, Record<keyof StopSignals, AbortController>>()
  const ended = new Map<string, Promise<N>>()
  let halt: Halt<N> | undefined

  function review(): void {
    const { aborted, reason } = stop.signal
    halt = aborted ? { reason, letsCallsFinish: !stop.hangUp.aborted } : execution.halt()
    if (halt) for (const node of running.keys()) apply(halt, node)
  }

  function apply({ reason, letsCallsFinish, spares }: Halt<N>, node: N): void {
    if (spares?.(node)) return
    running.get(node)?.signal.abort(reason)
    if (!letsCallsFinish) running.get(node)?.hangUp.abort(reason)
  }

  /** Resolves once every parent has ended, or as soon as one of them blocks the node. */
  function turnOf(node: N): Promise<Failure | undefined> {
    return new Promise((resolve, reject) => {
      const parents = parentsOf(node).map(async (nodeId) => {
        const parent = await ended.get(nodeId)
        const reason = parent && blocks(parent, node)
        if (reason) resolve(reason)
      })
      Promise.all(parents).then(() => resolve(undefined), reject)
    })
  }

  async function fly(node: N): Promise<N> {
    if (hasEnded(node.nodeId)) return node
    const reason = await turnOf(node)
    const own = { signal: new AbortController(), hangUp: new AbortController() }
    running.set(node, own)
    if (reason) apply({ reason }, node)
    if (halt) apply(halt, node)
    const result = await run(node, { signal: own.signal.signal, hangUp: own.hangUp.signal })
    running.delete(node)
    onEnd(node, result)
    review()
    return node
  }

  review()
  for (const signal of [stop.signal, stop.hangUp, execution.askAgain])
    signal?.addEventListener('abort', review)
  for (const node of nodes) ended.set(node.nodeId, fly(node))
  await Promise.all(ended.values())
}
