import type { Flight } from '../contract/flight.ts'
import { formatBytes } from '../contract/limits.ts'
import { Problem } from '../contract/problem.ts'
import { sleep } from '../engine/waiting.ts'
import { isIdle } from '../flight-log/standing.ts'
import type { FlightRef } from '../util/ids.ts'

// Under `flight serve` the API and every flight share one isolate, which dies if its heap fills, and
// one SQLite, which fails every query once too many objects are open. So this module can count what
// is in memory without asking anybody. Cloudflare spreads objects out, and sets no capacity.

export interface Capacity {
  /** Objects open at once. */
  flights: number
  /** The length of their logs, and of the sources that they have read. */
  bytes: number
}

/** A flight in memory. */
export interface Resident {
  readonly journal: { held: number; flight: Flight }
  /** Whether it has work or a viewer, and so will not be evicted. */
  readonly isInUse: boolean
}

interface Entry {
  tenant: string
  bytes: number
  /** When its object is gone, unless it is still in use. */
  until: number
  resident?: WeakRef<Resident> | undefined
}

/** workerd closes an object ten seconds after its last use. */
const LINGER_MS = 12_000
/** The last part of the room is kept for tenants that hold less than this share. */
const SMALL_SHARE = 0.1
/** Flights that were accepted may go this far past the capacity, so a full engine takes decisions. */
const HEADROOM = 1.5
/** Past that, this many go on at a time. Each frees its memory by ending, so the rest get their turn. */
const FINISHERS = 8
const RETRY_AFTER_SECONDS = 10
const POLL_MS = 200

const entries = new Map<string, Entry>()
const finishers = new Set<string>()

/** What all flights hold, what those of one tenant do, and how many have ended but are still open. */
function measure(tenant: string): { all: Capacity; own: Capacity; ended: number } {
  const now = Date.now()
  let ended = 0
  const [all, own] = [
    { flights: 0, bytes: 0 },
    { flights: 0, bytes: 0 },
  ]
  for (const [id, entry] of entries) {
    if (entry.until < now) {
      const resident = entry.resident?.deref()
      if (!resident?.isInUse) {
        entries.delete(id)
        continue
      }
      entry.bytes = resident.journal.held
      entry.until = now + LINGER_MS
    }
    if (entry.bytes === 0) ended++
    all.flights++
    all.bytes += entry.bytes
    if (entry.tenant !== tenant) continue
    own.flights++
    own.bytes += entry.bytes
  }
  return { all, own, ended }
}

function enter({ id, tenant }: FlightRef, bytes: number, resident?: Resident): void {
  const until = Date.now() + LINGER_MS
  entries.set(id, { tenant, bytes, until, resident: resident && new WeakRef(resident) })
}

function atCapacity(held: string): Problem {
  const detail = `The server is full: it holds ${held}. Try again when some have ended.`
  return new Problem('at_capacity', detail, [], RETRY_AFTER_SECONDS)
}

export function isAtCapacity(error: unknown): boolean {
  return error instanceof Problem && error.code === 'at_capacity'
}

function describeText(bytes: number): string {
  return `flights with ${formatBytes(Math.round(bytes / 2 ** 20) * 2 ** 20)} of text`
}

/** Takes room for a new flight, or throws `at_capacity`. Returns the function that gives it back. */
export async function admitLaunch(
  capacity: Capacity | undefined,
  ref: FlightRef,
  bytes: number,
): Promise<() => void> {
  while (capacity) {
    const { all, own, ended } = measure(ref.tenant)
    const limit = (name: keyof Capacity): number =>
      capacity[name] * (own[name] < capacity[name] * SMALL_SHARE ? 1 : 1 - SMALL_SHARE)
    if (all.bytes >= limit('bytes')) throw atCapacity(describeText(all.bytes))
    if (all.flights - ended >= limit('flights')) throw atCapacity(`${all.flights - ended} flights`)
    if (all.flights < limit('flights')) {
      enter(ref, bytes)
      break
    }
    // Only flights that have ended are in the way, and they close within seconds.
    await scheduler.wait(POLL_MS)
  }
  return () => forget(ref.id)
}

/** The flight holds no object: it was never launched, or its object has gone on to another. */
export function forget(id: string): void {
  entries.delete(id)
}

/**
 * Throws `at_capacity` if memory is full, unless the flight is already counted with `needed` bytes.
 * Its alarm or the sweep asks again.
 */
export function admitWaking(
  capacity: Capacity | undefined,
  ref: FlightRef | undefined,
  needed = 1,
): void {
  if (!capacity || (ref && (entries.get(ref.id)?.bytes ?? 0) >= needed)) return
  const { bytes } = measure('').all
  if (bytes >= capacity.bytes * HEADROOM) throw atCapacity(describeText(bytes))
}

function mayGrow(capacity: Capacity, id: string): boolean {
  if (finishers.has(id) || measure('').all.bytes < capacity.bytes * HEADROOM) return true
  for (const other of finishers) {
    const flight = entries.get(other)?.resident?.deref()?.journal.flight
    if (!flight || isIdle(flight)) finishers.delete(other)
  }
  if (finishers.size < FINISHERS) finishers.add(id)
  return finishers.has(id)
}

/** Holds a flight's next call back while memory is short, since its reply will need more. */
export async function roomToGrow(
  capacity: Capacity | undefined,
  resident: Resident,
  signal: AbortSignal,
): Promise<void> {
  const { flight } = resident.journal
  noteUse(capacity, flight, resident)
  while (capacity && !signal.aborted && !mayGrow(capacity, flight.id)) await sleep(1000, signal)
}

/** The flight's object has just been used. With no `resident`, it is open but holds no log. */
export function noteUse(capacity: Capacity | undefined, ref: FlightRef, resident?: Resident): void {
  if (capacity) enter(ref, resident?.journal.held ?? 0, resident)
}
