export interface GraphNode {
  id: string
  parents: string[]
  /** The name of its output contract. */
  output: string
  template: string
}

/** A stored topology, reduced to what a peer needs to fly the same calls. */
export interface Graph {
  topologyId: string
  /** Parents come before their children. */
  nodes: GraphNode[]
  /** Set for a vote; otherwise the result is the last node's output. */
  quorum?: number
}

/** The longest chain of weights that ends at each node. */
function longestTo(graph: Graph, weight: (node: GraphNode) => number): Map<string, number> {
  const longest = new Map<string, number>()
  for (const node of graph.nodes) {
    const before = Math.max(0, ...node.parents.map((parent) => longest.get(parent) ?? 0))
    longest.set(node.id, before + weight(node))
  }
  return longest
}

/** The time that an engine with no cost of its own would take. */
export function criticalPath(graph: Graph, duration: (node: GraphNode) => number): number {
  return Math.max(...longestTo(graph, duration).values())
}

/** Nodes grouped by depth: each group needs only the groups before it. */
export function layers(graph: Graph): GraphNode[][] {
  const depths = longestTo(graph, () => 1)
  return Array.from({ length: Math.max(...depths.values()) }, (_, index) =>
    graph.nodes.filter((node) => depths.get(node.id) === index + 1),
  )
}
