import { DEFAULT_TENANT, NO_LIMITS, type Scope } from '../contract/keys.ts'
import { Problem } from '../contract/problem.ts'
import { findKey, type KeyHolder, OPERATOR_ID } from '../store/keys.ts'
import { hashText, randomHex } from '../util/hash.ts'
import type { Deps } from './deps.ts'

/** Who is calling. The tenant comes from the key and from nothing else. */
export interface Principal extends KeyHolder {
  /** True only of `ADMIN_KEY`. */
  isOperator: boolean
  /** Set if the key was not read for this request, so that it may be stale. See `remembered-keys.ts`. */
  fromMemory?: { mayHaveLaunched: boolean }
}

const OPERATOR: Principal = {
  id: OPERATOR_ID,
  tenant: DEFAULT_TENANT,
  scope: 'admin',
  name: OPERATOR_ID,
  issuer: null,
  limits: NO_LIMITS,
  isCapped: false,
  lastUsedAt: null,
  isOperator: true,
}

/** The scopes that may do what each one names. */
const HOLDERS: Record<Scope, Scope[]> = {
  read: ['read', 'fly', 'decide', 'admin'],
  fly: ['fly', 'admin'],
  decide: ['decide', 'admin'],
  runner: ['runner', 'admin'],
  admin: ['admin'],
}

/** The id of the key that answers for this caller: a console sign-in counts as its issuer. */
export function ownerOf({ id, issuer }: Principal): string {
  return issuer ?? id
}

/** Marks the secret of a ticket or sign-in that `ADMIN_KEY` issued. */
const BY_OPERATOR = '_op_'

export function newSecret(prefix: 'fk' | 'ft', issuer: string | null): string {
  return `${prefix}${issuer === OPERATOR_ID ? BY_OPERATOR : '_'}${randomHex(24)}`
}

/**
 * What D1 holds in place of a secret. `ADMIN_KEY` is mixed into those that it issued, so they match
 * nothing once it is changed, and D1 holds nothing against which it could be guessed.
 */
export function hashSecret({ config }: Deps, secret: string): Promise<string> {
  return hashText(secret.startsWith(BY_OPERATOR, 2) ? `${config.adminKey} ${secret}` : secret)
}

export async function authenticate(
  deps: Deps,
  authorization: string | undefined,
): Promise<Principal> {
  const { config, db } = deps
  if (!config.adminKey)
    throw new Problem('not_configured', 'ADMIN_KEY is not set, so no key is accepted.')
  const [, bearer] = /^Bearer +(.+)$/i.exec(authorization ?? '') ?? []
  if (!bearer)
    throw new Problem('unauthorized', 'Send a key in the header "Authorization: Bearer KEY".')
  // Hashes are compared, so the time that a comparison takes says nothing about the key.
  const hash = await hashSecret(deps, bearer)
  if (hash === (await hashSecret(deps, config.adminKey))) return OPERATOR
  const key = await findKey(db, { hash })
  if (!key) throw new Problem('unauthorized', 'This key is unknown, or has been revoked.')
  if (hasExpired(key))
    throw new Problem('unauthorized', `This key expired at ${key.limits.expiresAt}.`)
  return { ...key, isOperator: false }
}

/** A key as it stands now, for work that goes on in its name. Undefined once it is revoked or expired. */
export async function principalOf({ db }: Deps, id: string): Promise<Principal | undefined> {
  if (id === OPERATOR_ID) return OPERATOR
  const key = await findKey(db, { id })
  return key && !hasExpired(key) ? { ...key, isOperator: false } : undefined
}

export function hasExpired({ limits: { expiresAt } }: KeyHolder): boolean {
  return expiresAt !== null && Date.parse(expiresAt) <= Date.now()
}

/** The tenant that a request means: its caller's own, unless `ADMIN_KEY` names another. */
export function tenantFor(principal: Principal, asked: string | null | undefined): string {
  if (!asked || asked === principal.tenant || principal.isOperator) return asked ?? principal.tenant
  throw new Problem('forbidden', 'Only ADMIN_KEY may name another tenant.')
}

export function may({ scope }: Principal, needed: Scope): boolean {
  return HOLDERS[needed].includes(scope)
}

export function allow(principal: Principal, needed: Scope): void {
  if (may(principal, needed)) return
  throw new Problem(
    'forbidden',
    `This needs a key of scope ${HOLDERS[needed].join(' or ')}, and this one is ${principal.scope}.`,
  )
}

/** Also the answer for what belongs to another tenant. */
export function notFound(what: string): Problem {
  return new Problem('not_found', `There is no such ${what}.`)
}
