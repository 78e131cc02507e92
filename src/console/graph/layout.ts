import type { Point } from '@dagrejs/dagre'
import { type Link, ranksOf } from './ranks.ts'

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
  narrow: boolean
}

const MARGIN = 24

/** Past this, cards shrink to a line and the layout folds. */
export function isLarge({ ids, links }: Pick<Shape, 'ids' | 'links'>): boolean {
  return ids.length > 24 || links.length > 100
}

const longest = (lists: unknown[][]): number => Math.max(...lists.map(({ length }) => length))

function chunks<T>(all: T[], size: number): T[][] {
  const count = Math.ceil(all.length / size)
  return Array.from({ length: count }, (_, at) => all.slice(at * size, (at + 1) * size))
}

/** Wraps tall ranks into columns and a long flow into bands, so that the whole fits a screen. */
function fold(ranks: string[][], rows: number): string[][][] {
  // The edges of a wrapped rank pass behind its other columns, so one that nearly fits stays whole.
  const columns = ranks.flatMap((rank) =>
    rank.length <= rows * 1.5
      ? [rank]
      : chunks(rank, Math.ceil(rank.length / Math.ceil(rank.length / rows))),
  )
  const bands = Math.max(1, Math.round(rows / longest(columns)))
  return chunks(columns, Math.max(6, Math.ceil(columns.length / bands)))
}

/**
 * Places the cards on a grid. It works as if the flow ran along x, and `turn` swaps the axes for
 * one that runs down the page.
 */
export function layOut(shape: Shape): Layout {
  const { ids, links, card, narrow } = shape
  const ranks = ranksOf(ids, links)
  const large = isLarge(shape)
  // A narrow screen wants the graph's long side upright, and a wide one wants it lying down.
  const broad = longest(ranks) > ranks.length
  const down = !large && (narrow ? !broad : broad && longest(ranks) <= 4)
  const turn = ({ x, y }: Point): Point => (down ? { x: y, y: x } : { x, y })
  const size = turn({ x: card.width, y: card.height })
  const gap = large ? { x: 30, y: 9 } : { x: down ? 40 : 52, y: down ? 22 : 32 }
  const pitch = { x: size.x + gap.x, y: size.y + gap.y }
  const rows = Math.ceil(Math.sqrt((ids.length * pitch.x) / pitch.y / (narrow ? 0.7 : 1.9)))
  const bands = large ? fold(ranks, rows) : [ranks]

  const places = new Map<string, Point & { column: number }>()
  let top = MARGIN
  for (const band of bands) {
    const tallest = longest(band)
    for (const [column, members] of band.entries()) {
      for (const [row, id] of members.entries()) {
        const y = top + (row + (tallest - members.length) / 2) * pitch.y + size.y / 2
        places.set(id, { column, x: MARGIN + column * pitch.x + size.x / 2, y })
      }
    }
    top += tallest * pitch.y + gap.y
  }
  const placeOf = (id: string): Point & { column: number } =>
    places.get(id) as Point & { column: number }

  /** An edge that skips a rank passes between its cards, in a lane that its source's edges share. */
  const wayOf = ({ from, to }: Link): Point[] => {
    const [start, end] = [placeOf(from), placeOf(to)]
    const lane = ((start.column % 3) - 1) * 4 + (ranks[start.column]?.indexOf(from) ?? 0) * 2
    const via = (large ? [] : ranks.slice(start.column + 1, end.column)).map((rank) => {
      const gaps = rank
        .map(placeOf)
        .flatMap(({ x, y }) =>
          [-1, 1].map((side) => ({ x, y: y + (side * pitch.y) / 2 + (lane % 8) })),
        )
      const detour = ({ y }: Point): number => Math.abs(y - (start.y + end.y) / 2)
      return gaps.reduce((best, next) => (detour(next) < detour(best) ? next : best))
    })
    const sides = ({ x, y }: Point): Point[] =>
      [-1, 1].map((side) => ({ x: x + (side * size.x) / 2, y }))
    return [start, ...via, end].flatMap(sides).slice(1, -1)
  }

  const curveOf = (way: Point[]): string => {
    const at = (point: Point, shift = 0): string =>
      Object.values(turn({ x: point.x + shift, y: point.y })).join()
    const bend = gap.x / 2
    const steps = way.map((point, step) => {
      const last = way[step - 1]
      return last ? `C${at(last, bend)} ${at(point, -bend)} ${at(point)}` : `M${at(point)}`
    })
    return steps.join('')
  }

  const extent = turn({
    x: 2 * MARGIN + longest(bands) * pitch.x - gap.x,
    y: top - 2 * gap.y + MARGIN,
  })
  return {
    width: extent.x,
    height: extent.y,
    card,
    centres: new Map(ids.map((id) => [id, turn(placeOf(id))])),
    paths: links.map((link) => ({ ...link, d: curveOf(wayOf(link)) })),
  }
}
