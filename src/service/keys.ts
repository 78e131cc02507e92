import { LRUCache } from 'lru-cache'
import type { Page } from '../contract/fields.ts'
import {
  isLimited,
  type Key,
  KeyChange,
  type KeyLimits,
  KeyQuery,
  KeyRequest,
  type Me,
  type NewKey,
  RedeemRequest,
  type Ticket,
} from '../contract/keys.ts'
import { parse } from '../contract/parse.ts'
import { Problem } from '../contract/problem.ts'
import type { Jwks } from '../contract/receipt.ts'
import { signerOf } from '../flight/signing.ts'
import { logError } from '../logger.ts'
import { readCaps } from '../store/caps.ts'
import * as store from '../store/keys.ts'
import { iso, sortableId } from '../util/ids.ts'
import { HOUR_MS } from '../util/time.ts'
import {
  allow,
  hashSecret,
  newSecret,
  notFound,
  ownerOf,
  type Principal,
  tenantFor,
} from './access.ts'
import type { Deps } from './deps.ts'
import { collectSpend } from './open-flights.ts'

const TICKET_MS = 12 * HOUR_MS

/** How far a key's `lastUsedAt` may be behind. */
const LAST_USED_MS = 60_000

/** When this isolate last wrote that a key was used, so that a burst of requests writes once. */
const markedAt = new LRUCache<string, number>({ max: 10_000 })

/** Keeps `lastUsedAt` up. No request waits for this, and it never fails one. */
export async function noteKeyUsed({ db }: Deps, principal: Principal): Promise<void> {
  const { id, lastUsedAt, isOperator } = principal
  const now = Date.now()
  if (isOperator || now - Math.max(lastUsedAt ?? 0, markedAt.get(id) ?? 0) < LAST_USED_MS) return
  markedAt.set(id, now)
  await store.markKeyUsed(db, id, now).catch((error) => logError('key.unmarked', error))
}

function allowToSetLimits(principal: Principal): void {
  allow(principal, 'admin')
  if (!isLimited(principal.limits)) return
  throw new Problem(
    'forbidden',
    'This key has limits of its own, so it cannot make or change keys. Use an admin key that has none.',
  )
}

/** A time that has passed is most often a slip in the year, and would lock the key's holder out. */
function checkExpiry({ expiresAt }: Partial<KeyLimits>): void {
  if (!expiresAt) return
  const time = Date.parse(expiresAt)
  if (time > Date.now() && time < Date.UTC(10_000, 0)) return
  const message = 'Give a time in the future. To end a key now, revoke it.'
  throw Problem.of('invalid', [{ path: 'expiresAt', message }])
}

async function findKey({ db }: Deps, tenant: string | undefined, id: string): Promise<Key> {
  const key = await store.readKey(db, tenant, id)
  if (!key) throw notFound('key')
  return key
}

/** Whose keys a caller may reach by id. Undefined is anybody's. */
function reachOf({ isOperator, tenant }: Principal): string | undefined {
  return isOperator ? undefined : tenant
}

async function mint(
  deps: Deps,
  { name, ...rest }: Pick<Key, 'tenant' | 'scope' | 'issuer'> & Pick<KeyRequest, 'name'>,
  limits: Partial<KeyLimits> = {},
): Promise<NewKey> {
  const createdAt = Date.now()
  const id = sortableId('key', createdAt)
  const key = newSecret('fk', rest.issuer)
  const row = { ...rest, id, name: name ?? id, hash: await hashSecret(deps, key), createdAt }
  await store.insertKey(deps.db, row, limits)
  return { ...(await findKey(deps, rest.tenant, id)), key }
}

export function createKey(deps: Deps, principal: Principal, input: unknown): Promise<NewKey> {
  allowToSetLimits(principal)
  const { tenant, scope, name, ...limits } = parse(KeyRequest, input)
  checkExpiry(limits)
  return mint(deps, { tenant: tenantFor(principal, tenant), scope, name, issuer: null }, limits)
}

export function getKey(deps: Deps, principal: Principal, id: string): Promise<Key> {
  allow(principal, 'admin')
  return findKey(deps, reachOf(principal), id)
}

export async function updateKey(
  deps: Deps,
  principal: Principal,
  id: string,
  input: unknown,
): Promise<Key> {
  allowToSetLimits(principal)
  const change = parse(KeyChange, input)
  const key = await findKey(deps, reachOf(principal), id)
  if (key.issuer) {
    const detail = `A console sign-in has the limits of the key that issued it, ${key.issuer}.`
    throw new Problem('invalid', detail)
  }
  // A form sends back what it read, and an expired key's other limits can still be changed.
  if (change.expiresAt !== key.expiresAt) checkExpiry(change)
  await store.updateKey(deps.db, key, change)
  if (change.monthlyBudgetUsd != null)
    await collectSpend(deps, { tenant: key.tenant, keyId: id, isCapped: true })
  return findKey(deps, key.tenant, id)
}

export function listKeys({ db }: Deps, principal: Principal, input: unknown): Promise<Page<Key>> {
  allow(principal, 'admin')
  const query = parse(KeyQuery, input)
  return store.listKeys(db, tenantFor(principal, query.tenant), query)
}

export async function revokeKey({ db }: Deps, principal: Principal, id: string): Promise<void> {
  allow(principal, 'admin')
  if (!(await store.deleteKey(db, reachOf(principal), id))) throw notFound('key')
}

export async function createTicket(deps: Deps, principal: Principal): Promise<Ticket> {
  allow(principal, 'admin')
  const issuer = ownerOf(principal)
  const ticket = newSecret('ft', issuer)
  const expiresAt = Date.now() + TICKET_MS
  await store.insertTicket(deps.db, {
    hash: await hashSecret(deps, ticket),
    tenant: principal.tenant,
    issuer,
    expiresAt,
  })
  return { ticket, expiresAt: iso(expiresAt) }
}

/** Makes a console sign-in: an admin key that has its issuer's name, and ends with its issuer. */
export async function redeemTicket(deps: Deps, input: unknown): Promise<NewKey> {
  const { ticket } = parse(RedeemRequest, input)
  const holder = await store.takeTicket(deps.db, await hashSecret(deps, ticket))
  if (!holder) throw new Problem('unauthorized', 'This sign-in link has been used, or has expired.')
  return mint(deps, { ...holder, scope: 'admin' })
}

export async function whoAmI({ config, db }: Deps, principal: Principal): Promise<Me> {
  allow(principal, 'read')
  const { tenant, scope, name, isOperator, limits } = principal
  const { defaultModel, providers, simulated } = config
  const keyId = ownerOf(principal)
  return {
    ...{ tenant, scope, name, keyId, isOperator, ...limits },
    caps: await readCaps(db, tenant, keyId),
    ...{ defaultModel, providers: [...providers.keys()], simulated },
  }
}

/** The key that signs now, and every key that has signed before. */
export async function publishedKeys({ config, db }: Deps): Promise<Jwks> {
  const current = config.receiptKey ? [(await signerOf(config)).publicKey] : []
  const earlier = (await store.listReceiptKeys(db)).filter(({ kid }) => kid !== current[0]?.kid)
  return { keys: [...current, ...earlier] }
}
