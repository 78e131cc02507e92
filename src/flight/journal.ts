import type { DelayEvent, JournalEvent, NewEvent } from '../contract/events.ts'
import type { Flight } from '../contract/flight.ts'
import type { FlightNode } from '../contract/node.ts'
import type { Plan } from '../contract/plan.ts'
import { type LoggedPlan, LogReader, storedLength, toChunks } from '../flight-log/chunks.ts'
import { findNode } from '../flight-log/node-index.ts'
import { reduce } from '../flight-log/reduce.ts'
import type { Stores } from '../store/blobs.ts'
import { loadPlan } from '../store/sources.ts'
import { upgrade } from '../topology/upgrade.ts'
import { iso } from '../util/ids.ts'
import { refusalStore } from './refusal-store.ts'

const PREFIX = 'log/'

/**
 * A flight's log in its object's storage, and the flight that it adds up to.
 *
 * Writes are synchronous. The runtime commits all that one turn of the event loop wrote as a
 * whole, and holds back every request and response that follows until that is durable.
 */
export class Journal {
  readonly logged: LoggedPlan
  /** Sources that are in R2 have no text here until `loadSources`. */
  plan: Plan
  readonly events: JournalEvent[] = []
  flight: Flight
  /** The length of the log's text. */
  size: number
  readonly refusals: ReturnType<typeof refusalStore>
  readonly #kv: SyncKvStorage
  readonly #endOrder = new Map<string, number>()
  #chunks = 0
  #sourcesLength = 0

  private constructor(kv: SyncKvStorage, chunks: Iterable<string>, isNew: boolean) {
    this.refusals = refusalStore(kv, isNew)
    const reader = new LogReader()
    for (const chunk of chunks) {
      this.#chunks++
      for (const event of reader.read(chunk)) this.#add(event)
    }
    this.#kv = kv
    this.size = reader.size
    this.logged = reader.logged as LoggedPlan
    this.plan = upgrade(this.logged.outline)
    this.flight = this.events.reduce<Flight | null>(reduce, null) as Flight
  }

  static create(kv: SyncKvStorage, opening: string[]): Journal {
    for (const [at, chunk] of opening.entries()) kv.put(keyAt(at), chunk)
    return new Journal(kv, opening, true)
  }

  static open(kv: SyncKvStorage): Journal | undefined {
    return kv.get(keyAt(0)) === undefined ? undefined : new Journal(kv, storedChunks(kv), false)
  }

  /** The length of the text that it has in memory, or is reading. */
  get held(): number {
    return this.size + this.#sourcesLength
  }

  async loadSources(stores: Stores): Promise<void> {
    this.#sourcesLength = storedLength(this.logged)
    this.plan = upgrade(await loadPlan(stores, this.logged))
  }

  node(nodeId: string): FlightNode {
    return findNode(this.flight, nodeId) as FlightNode
  }

  endOrder(nodeId: string): number {
    return this.#endOrder.get(nodeId) ?? Infinity
  }

  append(entry: NewEvent): JournalEvent {
    const event: JournalEvent = { ...entry, seq: this.events.length + 1, at: iso(Date.now()) }
    for (const chunk of toChunks([event])) {
      this.#kv.put(keyAt(this.#chunks++), chunk)
      this.size += chunk.length
    }
    this.#add(event)
    this.flight = reduce(this.flight, event)
    return event
  }

  #add(event: JournalEvent): void {
    this.events.push(event)
    if (event.type === 'node.ended') this.#endOrder.set(event.nodeId, event.seq)
  }

  /** Changes the flight as viewers see it, and stores nothing. */
  show(event: DelayEvent): void {
    this.flight = reduce(this.flight, event)
  }

  /** The keys of all that the flight has stored, and of nothing else of the object's. */
  get keys(): string[] {
    return [...this.refusals.keys(), ...Array.from({ length: this.#chunks }, (_, at) => keyAt(at))]
  }
}

function keyAt(chunk: number): string {
  return PREFIX + `${chunk}`.padStart(8, '0')
}

function* storedChunks(kv: SyncKvStorage): Generator<string> {
  for (const [, chunk] of kv.list<string>({ prefix: PREFIX })) yield chunk
}
