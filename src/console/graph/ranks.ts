import { Graph, layout } from '@dagrejs/dagre'

export interface Link {
  from: string
  to: string
  label: string
}

/** Nodes by their distance from the start, each rank in an order that crosses few edges. */
export function ranksOf(ids: string[], links: Link[]): string[][] {
  const parents = ids.map((id) =>
    links.filter(({ to }) => to === id).map(({ from }) => ids.indexOf(from)),
  )
  const depths: number[] = []
  const depth = (at: number): number => {
    depths[at] ??= Math.max(-1, ...(parents[at] ?? []).map(depth)) + 1
    return depths[at]
  }

  // Dagre keeps nodes in plain objects, so it gets numbers and never a name like `constructor`.
  // Its time grows with every rank that every edge crosses, so it gets a few short edges only.
  const graph = new Graph().setGraph({})
  for (const at of ids.keys()) graph.setNode(`${at}`, { width: 1, height: 1 })
  for (const [at, all] of parents.entries()) {
    const near = all.filter((parent) => depth(parent) + 1 === depth(at))
    for (const parent of near.slice(0, 2)) graph.setEdge(`${parent}`, `${at}`, {})
  }
  layout(graph)

  const ranks: number[][] = []
  for (const at of [...ids.keys()].sort((a, b) => graph.node(`${a}`).x - graph.node(`${b}`).x)) {
    ranks[depth(at)] = [...(ranks[depth(at)] ?? []), at]
  }
  // A mirror image crosses as few edges, so take the one nearer to the order of writing.
  const widest = ranks.reduce((most, rank) => (rank.length > most.length ? rank : most))
  const mirrored = (widest[0] as number) > (widest.at(-1) as number)
  // Nodes with the same edges, such as candidates, can change places for nothing.
  const kin = parents.map(
    (own, at) => `${own} ${parents.flatMap((all, child) => (all.includes(at) ? child : []))}`,
  )
  return ranks.map((rank) => {
    const written = rank.toSorted((a, b) => a - b)
    return (mirrored ? rank.reverse() : rank).map((place) => {
      const [at] = written.splice(
        written.findIndex((one) => kin[one] === kin[place]),
        1,
      )
      return ids[at as number] as string
    })
  })
}
