import type { Profiler } from 'node:inspector'

/** One function's samples in a CPU profile. */
export interface HotSpot {
  name: string
  /** `SCRIPT:LINE:COLUMN`, or empty for the runtime's own functions. */
  place: string
  /** Samples in the function itself. */
  own: number
  /** Samples in it and in all that it called. */
  total: number
  /** Its own samples, by the nearest named caller other than itself. */
  callers: Map<string, number>
}

/** Folds a profile's call tree into one entry for each function. */
export function hotSpots({ nodes }: Profiler.Profile): HotSpot[] {
  const byId = new Map(nodes.map((node) => [node.id, node]))
  const spots = new Map<string, HotSpot>()

  const spotOf = ({ callFrame }: Profiler.ProfileNode): HotSpot => {
    const { functionName: name, url, lineNumber, columnNumber } = callFrame
    const place = url && `${url}:${lineNumber + 1}:${columnNumber + 1}`
    const key = `${name} ${place}`
    const spot = spots.get(key) ?? { name, place, own: 0, total: 0, callers: new Map() }
    spots.set(key, spot)
    return spot
  }
  const visit = (node: Profiler.ProfileNode | undefined, stack: HotSpot[]): void => {
    if (!node) return
    const spot = spotOf(node)
    const hits = node.hitCount ?? 0
    const caller = stack.findLast(({ name }) => name && name !== spot.name)?.name ?? ''
    spot.own += hits
    spot.callers.set(caller, (spot.callers.get(caller) ?? 0) + hits)
    // A set, so that a function which recurses is counted once for each sample.
    for (const above of new Set([...stack, spot])) above.total += hits
    for (const id of node.children ?? []) visit(byId.get(id), [...stack, spot])
  }
  for (const id of nodes[0]?.children ?? []) visit(byId.get(id), [])
  return [...spots.values()]
}
