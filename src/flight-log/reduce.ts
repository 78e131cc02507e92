import type { EventOf, FlightEvent } from '../contract/events.ts'
import { type Calls, type Flight, formatOf } from '../contract/flight.ts'
import { type Attempt, type FlightNode, type NodeResult, resultOf } from '../contract/node.ts'
import { roundUsd, sumUsage, UNKNOWN_USAGE } from '../contract/usage.ts'
import { findingsOf } from './findings.ts'
import { sumFormat1Usage } from './format-1-usage.ts'
import { findNode, withAdded, withReplaced } from './node-index.ts'

type NodeChange = (node: FlightNode) => Partial<Omit<FlightNode, 'data'> & Pick<NodeResult, 'data'>>

function withNode(flight: Flight, nodeId: string | null, change: NodeChange): Flight {
  const node = nodeId === null ? undefined : findNode(flight, nodeId)
  if (!node) return flight
  // An event's `data` was checked against the node's contract before it was journalled.
  const changed = { ...node, ...change(node) } as FlightNode
  return { ...flight, nodes: withReplaced(flight.nodes, changed) }
}

function withLastAttempt(node: FlightNode, change: (last: Attempt) => Partial<Attempt>): Attempt[] {
  return node.attempts.map((attempt, at) =>
    at === node.attempts.length - 1 ? { ...attempt, ...change(attempt) } : attempt,
  )
}

function countCall(calls: Calls, node: FlightNode): Calls {
  if (node.actor === 'command') return calls
  const before = node.attempts.at(-1)
  const kind = before ? (before.outcome === 'tool_use' ? 'toolTurns' : 'retries') : node.phase
  return { ...calls, total: calls.total + 1, ...(kind && { [kind]: calls[kind] + 1 }) }
}

function startAttempt(flight: Flight, event: EventOf<'attempt.started'>): Flight {
  const { model, reservedUsd, prompt, cache, at: startedAt } = event
  const usage = { ...UNKNOWN_USAGE, partial: true }
  const attempt: Attempt = { model, outcome: null, usage, reservedUsd, startedAt, endedAt: null }
  let { calls } = flight
  const next = withNode(flight, event.nodeId, (node) => {
    calls = countCall(calls, node)
    return {
      attempts: [
        ...node.attempts,
        { ...attempt, ...(prompt && { prompt }), ...(cache && { cache }) },
      ],
      delay: undefined,
      ...(node.actor === 'model' && { model }),
    }
  })
  return { ...next, calls }
}

function endAttempt(flight: Flight, event: EventOf<'attempt.ended'>): Flight {
  const { type: _type, seq: _seq, at: endedAt, nodeId, ...end } = event
  const sum = formatOf(flight) === 1 ? sumFormat1Usage : sumUsage
  const next = withNode(flight, nodeId, (node) => {
    const attempts = withLastAttempt(node, () => ({ ...end, endedAt }))
    return { attempts, usage: sum(attempts.map(({ usage }) => usage)), draft: undefined }
  })
  // Adding up every node for every call would be quadratic. Only format 1's sum needs it.
  const parts =
    formatOf(flight) === 1 ? next.nodes.map(({ usage }) => usage) : [flight.usage, end.usage]
  const { cacheSavedUsd: saved } = end
  const cacheSavedUsd = roundUsd((flight.cacheSavedUsd ?? 0) + (saved ?? 0))
  return { ...next, usage: sum(parts), ...(saved !== undefined && { cacheSavedUsd }) }
}

function startRun(flight: Flight, { nodes }: EventOf<'run.started'>): Flight {
  const [first] = nodes
  const rounds = first?.group === undefined ? first?.round : flight.rounds
  return { ...flight, rounds, nodes: withAdded(flight.nodes, nodes) }
}

function closeWait(flight: Flight, { waitId, resolution }: EventOf<'wait.closed'>): Flight {
  const nodeId = flight.waits.find((wait) => wait.id === waitId)?.nodeId ?? null
  const decided = resolution.type === 'decided' ? [resolution.decision] : []
  return {
    ...withNode(flight, nodeId, () => ({ status: 'running' })),
    status: 'running',
    waits: flight.waits.filter((wait) => wait.id !== waitId),
    decisions: [...flight.decisions, ...decided],
  }
}

/**
 * The flight after one more event. The engine, the store, the CLI and the console all see a
 * flight through this one function.
 *
 * @example
 * let flight: Flight | null = null
 * for await (const event of client.events(id)) flight = reduce(flight, event)
 */
export function reduce(flight: Flight | null, event: FlightEvent): Flight {
  if (event.type === 'flight.started') return event.flight
  if (!flight) throw new Error(`A flight starts with flight.started, not ${event.type}.`)
  switch (event.type) {
    case 'token':
      return withNode(flight, event.nodeId, ({ draft = '' }) => ({
        draft: (draft.length > event.offset ? draft.slice(0, event.offset) : draft) + event.text,
      }))
    case 'node.delayed':
      return withNode(flight, event.nodeId, () => ({ delay: event.delay ?? undefined }))
    case 'run.started':
      return startRun(flight, event)
    case 'node.started':
      return withNode(flight, event.nodeId, () => ({
        status: 'running',
        startedAt: event.at,
        shown: event.shown ?? null,
        ...(event.note && { note: event.note }),
      }))
    case 'attempt.started':
      return startAttempt(flight, event)
    case 'attempt.ended':
      return endAttempt(flight, event)
    case 'tool.ended':
      return withNode(flight, event.nodeId, (node) => ({
        attempts: withLastAttempt(node, ({ toolCalls }) => ({
          toolCalls: toolCalls?.map((call, index) =>
            index === event.index ? { ...call, result: event.result } : call,
          ),
        })),
      }))
    case 'tool.interrupted':
      return withNode(flight, event.nodeId, (node) => ({
        attempts: withLastAttempt(node, ({ toolRestarts = 0 }) => ({
          toolRestarts: toolRestarts + 1,
        })),
      }))
    case 'wait.opened':
      return {
        ...withNode(flight, event.wait.nodeId, () => ({ status: 'waiting' })),
        waits: [...flight.waits, event.wait],
      }
    case 'wait.leased':
      return withNode(flight, event.nodeId, () => ({ status: 'running' }))
    case 'wait.closed':
      return closeWait(flight, event)
    case 'node.ended': {
      const { reused, at: endedAt } = event
      const origin = reused && { reusedFrom: reused.from, model: reused.model, shown: reused.shown }
      const ended = { ...resultOf(event), endedAt, delay: undefined, ...origin }
      return withNode(flight, event.nodeId, () => ended)
    }
    case 'flight.waiting':
      return { ...flight, status: 'waiting', findings: findingsOf(flight) }
    case 'flight.ended': {
      const { type: _type, seq: _seq, at: endedAt, ...result } = event
      return { ...flight, ...result, endedAt, findings: findingsOf(flight) }
    }
    default:
      // An event from a newer engine is passed over, so that a client outlives an upgrade.
      event satisfies never
      return flight
  }
}
