import { randomHex } from './hash.ts'

/** Names one flight. Every query and every call to its object takes both halves. */
export interface FlightRef {
  tenant: string
  id: string
}

export const FLIGHT_ID = /^fl_[\da-f]{32}$/

/** Sorts before every id of this kind that was made at or after this time. */
export function idAt(kind: string, time: number): string {
  return `${kind}_${Math.max(0, Math.floor(time)).toString(16).padStart(12, '0')}`
}

/** Ids sort by time, so one index serves a list's order, its cursor and its dates. */
export function sortableId(kind: 'fl' | 'tr' | 'key' | 'wh', time: number): string {
  return idAt(kind, time) + randomHex(10)
}

export const iso = (time: number): string => new Date(time).toISOString()
