import type { Happening, JournalEvent } from '../contract/events.ts'
import type { Flight } from '../contract/flight.ts'
import { iso } from '../contract/ids.ts'
import { LogReader, paginate } from '../contract/log.ts'
import type { FlightNode } from '../contract/node.ts'
import type { Plan } from '../contract/plan.ts'
import { reduce } from '../contract/reduce.ts'

const PREFIX = 'log/'

/**
 * A flight's log in its object's storage, and the flight that it adds up to.
 *
 * Writes are synchronous. The runtime commits all that one turn of the event loop wrote as a
 * whole, and holds back every request and response that follows until that is durable.
 */
export class Journal {
  readonly plan: Plan
  readonly events: JournalEvent[] = []
  flight: Flight
  /** The length of the log's text. */
  size: number
  readonly #kv: SyncKvStorage
  readonly #places: Map<string, number>
  #pages = 0

  private constructor(kv: SyncKvStorage, pages: Iterable<string>) {
    const reader = new LogReader()
    for (const page of pages) {
      this.#pages++
      for (const event of reader.read(page)) this.events.push(event)
    }
    this.#kv = kv
    this.size = reader.size
    this.plan = reader.plan as Plan
    this.flight = this.events.reduce<Flight | null>(reduce, null) as Flight
    this.#places = new Map(this.plan.nodes.map(({ nodeId }, at) => [nodeId, at]))
  }

  static create(kv: SyncKvStorage, opening: string[]): Journal {
    for (const [at, page] of opening.entries()) kv.put(keyAt(at), page)
    return new Journal(kv, opening)
  }

  static open(kv: SyncKvStorage): Journal | undefined {
    return kv.get(keyAt(0)) === undefined ? undefined : new Journal(kv, storedPages(kv))
  }

  node(nodeId: string): FlightNode {
    return this.flight.nodes[this.#places.get(nodeId) as number] as FlightNode
  }

  append(happening: Happening): JournalEvent {
    const event: JournalEvent = { ...happening, seq: this.events.length + 1, at: iso(Date.now()) }
    for (const page of paginate([event])) {
      this.#kv.put(keyAt(this.#pages++), page)
      this.size += page.length
    }
    this.events.push(event)
    this.flight = reduce(this.flight, event)
    return event
  }

  /** Deletes the log and nothing else. */
  erase(): void {
    for (let at = 0; at < this.#pages; at++) this.#kv.delete(keyAt(at))
  }
}

function keyAt(page: number): string {
  return PREFIX + `${page}`.padStart(8, '0')
}

function* storedPages(kv: SyncKvStorage): Generator<string> {
  for (const [, page] of kv.list<string>({ prefix: PREFIX })) yield page
}
