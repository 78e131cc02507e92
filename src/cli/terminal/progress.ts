import { statusOf, whoFills } from '../../client/nodes.ts'
import type { FlightEvent } from '../../contract/events.ts'
import type { Flight } from '../../contract/flight.ts'
import { newsReader } from '../../flight-log/news.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { clip } from '../../util/text.ts'
import { nodeTime, outcomeLines, remark } from './describe.ts'
import { note } from './print.ts'
import { line } from './text.ts'

export interface Progress {
  /** `flight` already includes `event`. */
  update(flight: Flight, event: FlightEvent): void
  close(): void
}

function sentence(flight: Flight, event: FlightEvent, nodeId: string): string | undefined {
  const node = findNode(flight, nodeId)
  if (!node) return undefined
  switch (event.type) {
    case 'wait.opened':
      if (event.wait.kind !== 'runner') return undefined
      return `waiting for a runner with the agent ${event.wait.agent}`
    case 'attempt.started':
      return `${node.actor === 'command' ? 'running the' : 'asking'} ${whoFills(node)}`
    case 'attempt.ended':
      if (event.outcome === 'ok') return undefined
      return `${event.outcome} ${event.message ?? event.toolCalls?.map(({ name }) => name).join(', ') ?? ''}`
    case 'node.delayed':
      return event.delay ? remark(flight, node) : undefined
    case 'node.ended': {
      const source = node.item !== undefined && node.onlySource ? ` on ${node.onlySource}` : ''
      return `${statusOf(flight, node)}${source} ${nodeTime(node)} ${remark(flight, node)}`
    }
    default:
      return undefined
  }
}

/** Says what waits for a person, each wait once however often the flight comes to rest. */
export function waitNotices(): Progress {
  const told = new Set<string>()
  return {
    update(flight, { type }): void {
      if (type !== 'flight.waiting' || flight.waits.every(({ id }) => told.has(id))) return
      for (const { id } of flight.waits) told.add(id)
      const lines = outcomeLines(flight)
      if (lines.length > 0) note(lines.join('\n'))
    },
    close(): void {},
  }
}

/** A line for each thing that happens, for logs and pipes. */
function plainProgress(): Progress {
  let latest: Flight
  const read = newsReader((event, nodeId) => sentence(latest, event, nodeId))
  const waits = waitNotices()
  return {
    ...waits,
    update(flight, event): void {
      latest = flight
      for (const text of read(event)) note(line(clip(text, 400)))
      waits.update(flight, event)
    },
  }
}

/** A pipe has no size, and neither has the terminal that some CI systems provide. */
export function canRedraw(): boolean {
  return Boolean(process.stderr.rows) && process.env.TERM !== 'dumb'
}

export async function startProgress(): Promise<Progress> {
  if (!canRedraw()) return plainProgress()
  return (await import('./board.ts')).liveBoard()
}
