import { hasEnded, type NodeStatus } from '../../contract/node.ts'
import type { ModelNode, PlanGraph, PlanNode } from '../../contract/plan-node.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { Graph } from '../../topology/graph.ts'
import { checkersOf } from '../../topology/makers.ts'
import { roundOf } from '../../topology/runs.ts'
import type { EngineHost } from '../host.ts'
import { prefixesOf } from './prefixes.ts'

interface Place {
  node: PlanNode
  links: Graph
  /** The nodes of its graph whose results can end that graph early. */
  stoppers: PlanNode[]
}

/** A person, a runner, a long list or more rounds may outlast a cache entry. */
function isQuick(node: PlanNode): boolean {
  if (node.actor !== 'group') return node.actor === 'model' || node.actor === 'script'
  const { tiebreak, rounds, nodes } = node.body
  return !node.forEach && !tiebreak && rounds === 1 && nodes.every(isQuick)
}

function stoppersOf(graph: PlanGraph): PlanNode[] {
  const hearsAllVoters = graph.rule.type === 'vote' && graph.rule.askOnSplit
  const checkers = checkersOf(graph).filter(({ gate }) => gate || !hearsAllVoters)
  // A maker ends its round by making the same work again.
  const remakers = graph.nodes.filter(({ inputs }) => inputs.some(({ lastRound }) => lastRound))
  return [...checkers, ...remakers]
}

/** Which of a flight's nodes share a prefix, and whether one of them is sure to be called soon. */
export class Sharers {
  /** Indexed only when asked, so that a flight with small prompts pays nothing. */
  readonly #unread: PlanGraph[] = []
  readonly #places = new Map<string, Place>()
  readonly #byPrefix = new Map<string, Map<string, ModelNode>>()

  constructor(readonly host: Pick<EngineHost, 'plan' | 'flight'>) {}

  add(graph: PlanGraph): void {
    this.#unread.push(graph)
  }

  /** Every node with this prefix on its own model, called or not. */
  of(prefix: string): ModelNode[] {
    for (const graph of this.#unread.splice(0)) this.#index(graph)
    return [...(this.#byPrefix.get(prefix)?.values() ?? [])]
  }

  isUncalled({ nodeId }: PlanNode): boolean {
    return !this.#hasEnded(nodeId) && !findNode(this.host.flight(), nodeId)?.attempts.length
  }

  /**
   * Whether, short of a failure or a cancel, this node or another of `readers` will be called
   * before long. With `takesTurns`, nodes that start together may be called one after another.
   */
  isSure({ nodeId }: PlanNode, readers: Set<string>, takesTurns: boolean): boolean {
    if (!takesTurns && this.#statusOf(nodeId) === 'running') return true
    const { node, links, stoppers } = this.#places.get(nodeId) as Place
    const isOpen = (id: string): boolean => !this.#hasEnded(id)
    const isInDoubt = (id: string): boolean => {
      // A parent from outside the graph is met as a parent of the group.
      const above = this.#places.get(id)?.node
      if (!above || above.afterVerdict) return true
      return (above.when && this.#statusOf(id) === 'pending') || (id !== nodeId && !isQuick(above))
    }
    if (!isOpen(nodeId) || [...links.withAncestors([nodeId])].filter(isOpen).some(isInDoubt))
      return false
    const below = links.withDescendants([nodeId])
    const awaited = links.parents(nodeId).filter(isOpen)
    const startsNoSooner = ({ actor, nodeId: id }: PlanNode): boolean => {
      const above = links.withAncestors(links.parents(id))
      return !takesTurns && actor === 'model' && awaited.every((parent) => above.has(parent))
    }
    const isHarmless = (stopper: PlanNode): boolean => {
      const id = stopper.nodeId
      return !isOpen(id) || below.has(id) || readers.has(id) || startsNoSooner(stopper)
    }
    if (!stoppers.every(isHarmless)) return false
    const group = node.group === undefined ? undefined : this.#places.get(node.group)?.node
    // A group's nodes need not start when it does.
    return !group || this.isSure(group, readers, true)
  }

  #statusOf(nodeId: string): NodeStatus {
    return findNode(this.host.flight(), nodeId)?.status ?? 'pending'
  }

  #hasEnded(nodeId: string): boolean {
    return hasEnded({ status: this.#statusOf(nodeId) })
  }

  #index(graph: PlanGraph): void {
    const { plan } = this.host
    const around = { links: Graph.of(graph.nodes), stoppers: stoppersOf(graph) }
    for (const node of graph.nodes) {
      this.#places.set(node.nodeId, { node, ...around })
      if (node.actor === 'group' && !node.forEach && this.#statusOf(node.nodeId) === 'pending')
        this.#index(roundOf(node.body, node))
      if (node.actor !== 'model') continue
      for (const prefix of Object.values(prefixesOf(plan, this.host.flight(), node, node.model))) {
        const nodes = this.#byPrefix.get(prefix) ?? new Map()
        this.#byPrefix.set(prefix, nodes.set(node.nodeId, node))
      }
    }
  }
}
