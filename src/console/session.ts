import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import { FlightClient } from '../client/client.ts'
import type { Me } from '../contract/keys.ts'
import { Problem } from '../contract/problem.ts'
import { type Connection, isOutage, whoHolds } from './connection.ts'
import { DraftStore } from './draft-store.ts'

export interface Identity {
  key: string
  client: FlightClient
  me: Me
  drafts: DraftStore
}

export interface Session extends Identity, Connection {
  /** Takes any failed request. A refused key signs out, and a lost engine is looked for. */
  report(error: unknown): void
  signOut(): void
}

export const KEY_SLOT = 'flight.key'
/** Set only for a key that a ticket made: nobody else holds it, so signing out revokes it. */
const KEY_ID_SLOT = 'flight.keyId'

export const SessionContext = createContext<Session | null>(null)

export function useSession(): Session {
  return useContext(SessionContext) as Session
}

export function useMay(scope: 'fly' | 'decide' | 'admin'): boolean {
  return ['admin', scope].includes(useSession().me.scope)
}

export function isRefusedKey(error: unknown): boolean {
  return error instanceof Problem && error.code === 'unauthorized'
}

const clientFor = (key?: string): FlightClient => new FlightClient({ url: location.origin, key })

async function identify(key: string): Promise<Identity> {
  // A header cannot carry anything else, and `fetch` would fail as if the engine were down.
  if (!/^[\x20-\x7e]+$/.test(key)) throw new Problem('unauthorized', 'That is not a key.')
  const me = await whoHolds(key)
  if (me.scope === 'runner') throw new Problem('forbidden', "A runner's key cannot read flights.")
  return { key, client: clientFor(key), me, drafts: await DraftStore.open(me) }
}

export async function signIn(key: string): Promise<Identity> {
  const identity = await identify(key)
  storeKey(key)
  return identity
}

function storeKey(key: string, ownKeyId = ''): void {
  if (key === localStorage.getItem(KEY_SLOT)) return
  revokeOwnKey()
  localStorage.setItem(KEY_ID_SLOT, ownKeyId)
  localStorage.setItem(KEY_SLOT, key)
}

/** Revokes the stored key if a ticket made it. */
function revokeOwnKey(): void {
  const key = localStorage.getItem(KEY_SLOT)
  const ownKeyId = localStorage.getItem(KEY_ID_SLOT)
  // The browser is forgetting the only copy, so a revocation that fails leaves nothing usable.
  if (key && ownKeyId) Promise.allSettled([clientFor(key).revokeKey(ownKeyId)])
}

/** A late refusal of a key that has been replaced must not end the sign-in that replaced it. */
export function forgetKey(key: string): void {
  if (key !== localStorage.getItem(KEY_SLOT)) return
  revokeOwnKey()
  localStorage.removeItem(KEY_SLOT)
  localStorage.removeItem(KEY_ID_SLOT)
}

export function ticketInAddress(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get('ticket')
}

/** While the engine is away the ticket stays in the address, for the next try. */
async function redeem(ticket: string): Promise<void> {
  try {
    const { key, id } = await clientFor().redeemTicket(ticket)
    storeKey(key, id)
    history.replaceState(null, '', '#/')
  } catch (error) {
    if (isOutage(error)) throw error
    history.replaceState(null, '', '#/')
    // Opening the printed address again is no reason to lose a key that works.
    if (!localStorage.getItem(KEY_SLOT)) throw error
  }
}

/** Signs in by the address's ticket, else by the stored key. Null if there is neither. */
export async function resume(): Promise<Identity | null> {
  const ticket = ticketInAddress()
  if (ticket) await redeem(ticket)
  const key = localStorage.getItem(KEY_SLOT)
  if (!key) return null
  return identify(key).catch((error) => {
    if (isRefusedKey(error)) forgetKey(key)
    throw error
  })
}
