import { Graph, layout, type Point } from '@dagrejs/dagre'

export interface Link {
  from: string
  to: string
  label: string
}

export interface Size {
  width: number
  height: number
}

export interface Layout extends Size {
  card: Size
  /** Each node's centre. */
  centres: Map<string, Point>
  paths: (Link & { d: string })[]
}

export interface Shape {
  ids: string[]
  links: Link[]
  card: Size
  /** Flow down the page, for a narrow screen. */
  down: boolean
}

const MARGIN = 24
const RANK_GAP = 44
const NODE_GAP = 18

/** Past this, cards shrink to a line and the layout folds. */
export function isLarge({ ids, links }: Pick<Shape, 'ids' | 'links'>): boolean {
  return ids.length > 24 || links.length > 100
}

/** Dagre keeps nodes in plain objects, so it is given numbers and never a name like `constructor`. */
function arranged({ ids, links, card, down }: Shape): Graph {
  const graph = new Graph()
  const rankdir = down ? 'TB' : 'LR'
  graph.setGraph({
    rankdir,
    ranksep: RANK_GAP,
    nodesep: NODE_GAP,
    edgesep: 10,
    marginx: MARGIN,
    marginy: MARGIN,
  })
  for (const at of ids.keys()) graph.setNode(`${at}`, { ...card })
  for (const { from, to } of links) graph.setEdge(`${ids.indexOf(from)}`, `${ids.indexOf(to)}`, {})
  layout(graph)
  return graph
}

/** A curve that leaves one card and enters the other along the flow, by way of `via`. */
function curve({ card, down }: Shape, from: Point, via: Point[], to: Point): string {
  const side = ({ x, y }: Point, sign: number): Point =>
    down ? { x, y: y + (sign * card.height) / 2 } : { x: x + (sign * card.width) / 2, y }
  let last = side(from, 1)
  let d = `M${last.x} ${last.y}`
  for (const next of [...via.flatMap((point) => [side(point, -1), side(point, 1)]), side(to, -1)]) {
    const reach = Math.max(RANK_GAP, down ? next.y - last.y : next.x - last.x) / 2
    const [dx, dy] = down ? [0, reach] : [Math.min(reach, 120), 0]
    d += `C${last.x + dx} ${last.y + dy} ${next.x - dx} ${next.y - dy} ${next.x} ${next.y}`
    last = next
  }
  return d
}

function drawn(shape: Shape): Layout {
  const { ids, links, card } = shape
  const graph = arranged(shape)
  const centres = new Map<string, Point>(ids.map((id, at) => [id, graph.node(`${at}`)]))
  const paths = links.map((link) => {
    const [from, to] = [link.from, link.to].map((id) => `${ids.indexOf(id)}`) as [string, string]
    // Dagre gives a point in each gap and each rank that an edge crosses. The ranks are enough.
    const points: Point[] = graph.edge(from, to).points.slice(1, -1)
    const via = points.filter((_, at) => at % 2 === 1)
    return { ...link, d: curve(shape, graph.node(from), via, graph.node(to)) }
  })
  const { width, height } = graph.graph()
  return { width, height, card, centres, paths }
}

/** Nodes by their distance from the start, each rank in the order that crosses fewest edges. */
function ranksOf(shape: Shape): string[][] {
  const into = new Map(shape.ids.map((id) => [id, shape.links.filter(({ to }) => to === id)]))
  const depths = new Map<string, number>()
  const depth = (id: string): number => {
    const known = depths.get(id)
    if (known !== undefined) return known
    depths.set(id, Math.max(-1, ...(into.get(id) ?? []).map(({ from }) => depth(from))) + 1)
    return depth(id)
  }
  // Dagre's time grows with every rank that every edge crosses, so it sees a few short ones.
  const links = [...into.values()].flatMap((all) =>
    all.filter(({ from, to }) => depth(from) + 1 === depth(to)).slice(0, 2),
  )
  const graph = arranged({ ...shape, links })
  const placed = shape.ids.map((id, at) => ({ id, y: graph.node(`${at}`).y }))
  const ranks: string[][] = []
  for (const { id } of placed.sort((a, b) => a.y - b.y)) {
    ranks[depth(id)] = [...(ranks[depth(id)] ?? []), id]
  }
  return ranks
}

/** Wraps a tall rank into columns and a long flow into bands, so that the whole fits a screen. */
function folded(shape: Shape): Layout {
  const { ids, links, card } = shape
  const pitch = { x: card.width + RANK_GAP, y: card.height + 10 }
  const rows = Math.ceil(Math.sqrt((ids.length * pitch.x) / pitch.y / 2))
  const columns = ranksOf(shape).flatMap((rank) => {
    const each = Math.ceil(rank.length / Math.ceil(rank.length / rows))
    return Array.from({ length: Math.ceil(rank.length / each) }, (_, at) =>
      rank.slice(at * each, (at + 1) * each),
    )
  })
  const bands = Math.max(1, Math.round(rows / Math.max(...columns.map(({ length }) => length))))
  const across = Math.max(Math.ceil(columns.length / bands), Math.min(columns.length, 6))
  const centres = new Map<string, Point>()
  let top = MARGIN
  for (let start = 0; start < columns.length; start += across) {
    const band = columns.slice(start, start + across)
    const tallest = Math.max(...band.map(({ length }) => length))
    for (const [x, column] of band.entries()) {
      for (const [y, id] of column.entries()) {
        const row = y + (tallest - column.length + 1) / 2
        centres.set(id, { x: MARGIN + x * pitch.x + card.width / 2, y: top + row * pitch.y })
      }
    }
    top += tallest * pitch.y + 12
  }
  const at = (id: string): Point => centres.get(id) as Point
  const paths = links.map((link) => ({ ...link, d: curve(shape, at(link.from), [], at(link.to)) }))
  const width = 2 * MARGIN + across * pitch.x - RANK_GAP
  return { width, height: top + MARGIN - 12, card, centres, paths }
}

export function layOut(shape: Shape): Layout {
  return isLarge(shape) ? folded({ ...shape, down: false }) : drawn(shape)
}
