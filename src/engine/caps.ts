import type { Balances, Cap, Caps } from '../contract/caps.ts'
import type { NodeResult } from '../contract/node.ts'
import { roundUsd } from '../contract/usage.ts'
import { type Funds, leastBudget, MOST_SHARES, type Need, type Quote, tokensNow } from './budget.ts'
import { formatUsd } from './pricing.ts'
import { failed } from './results.ts'

// A cap is a budget that many flights share. Each call reserves its worst case from it, by the
// same rule as from its flight's budget.

/** How one flight reserves money from the monthly caps of its key and its tenant. */
export interface CapAccount extends Funds {
  /** It can become true during the flight, and never false again. */
  readonly isCapped: boolean
  /** False if `isCapped` may be out of date, until `learn` resolves. */
  readonly isKnown: boolean
  learn(signal: AbortSignal): Promise<void>
}

/** A quote in a form that can be sent. Its cost rises evenly from no output to the whole. */
export interface Ask extends Omit<Need, 'worstCase'> {
  id: number
  askedAt: number
  inputUsd: number
  wholeUsd: number
}

export function askOf(id: number, { outputTokens, mayShrink, worstCase }: Quote): Ask {
  const costs = { inputUsd: worstCase(0), wholeUsd: worstCase(outputTokens) }
  return { id, askedAt: Date.now(), outputTokens, mayShrink, ...costs }
}

function needOf({ outputTokens, mayShrink, inputUsd, wholeUsd }: Ask): Need {
  const worstCase = (tokens: number): number =>
    roundUsd(inputUsd + ((wholeUsd - inputUsd) * tokens) / outputTokens)
  return { outputTokens, mayShrink, worstCase }
}

/** The calls of one flight that wait for money. */
export interface Claim {
  flightId: string
  keyId: string
  spentUsd: number
  openCalls: number
  asks: Ask[]
}

export type Ruling = { id: number } & ({ usd: number; outputTokens: number } | { refusal: string })

/** What has not been spent. Open calls may have reserved some of it, and will give most of that back. */
function restOf({ monthlyBudgetUsd, spentUsd }: Cap): number {
  return monthlyBudgetUsd === null ? Infinity : roundUsd(monthlyBudgetUsd - spentUsd)
}

const REMEDIES: Record<keyof Caps, string> = {
  tenant: 'The operator can raise it.',
  key: 'An admin can raise it.',
}

/** Why a call that could cost `leastUsd` cannot be made this month, if it cannot. */
export function capRefusal(caps: Caps, leastUsd: number): string | undefined {
  for (const holder of ['tenant', 'key'] as const) {
    const { month, monthlyBudgetUsd, spentUsd } = caps[holder]
    const rest = restOf(caps[holder])
    if (monthlyBudgetUsd === null || (rest > 0 && leastUsd <= rest)) continue
    const need = rest > 0 ? `, and the next call could cost ${formatUsd(leastUsd)}` : ''
    return `This ${holder} has spent ${formatUsd(spentUsd)} of its ${formatUsd(monthlyBudgetUsd)} cap for ${month} (UTC)${need}. ${REMEDIES[holder]}`
  }
  return undefined
}

export function cutByCap(nodeId: string, tokens: number): NodeResult {
  return failed(
    'cap_reached',
    `The reply of "${nodeId}" was cut at ${tokens} tokens, which is what its share of the monthly cap could buy. Have the cap raised, or lower the effort.`,
  )
}

function capsOf({ tenant, keys }: Balances, keyId: string): Caps {
  return { tenant, key: keys.get(keyId) as Cap }
}

export function isWithinCaps(balances: Balances, keyId: string): boolean {
  // Sums in another order differ in their last digits.
  return Object.values(capsOf(balances, keyId)).every(
    (cap) => cap.reservedUsd <= restOf(cap) + 1e-10,
  )
}

/** One cap while it is being shared out. */
interface Pool {
  rest: number
  reserved: number
  open: number
  waiting: number
  /** A call is waiting for it, and those behind must not take what that one needs. */
  isBlocked: boolean
}

function tokensFrom({ rest, reserved, open, waiting, isBlocked }: Pool, need: Need): number {
  if (isBlocked) return 0
  // A crash charges every open call its reservation, so a crowd may hold only half of the rest.
  const free = roundUsd((open < MOST_SHARES ? rest : rest / 2) - reserved)
  return tokensNow(need, { rest, free: reserved === 0 ? rest : free, callers: open + waiting })
}

/**
 * Rules on the calls that wait, by flight. A call that gets no ruling goes on waiting. Flights that
 * have spent go first, so that a cap which runs out leaves few of them half done.
 */
export function shareCaps(
  balances: Balances,
  claims: Claim[],
  openCalls: { keyId: string; calls: number }[],
): Map<string, Ruling[]> {
  const pools = new Map<Cap, Pool>()
  for (const cap of [balances.tenant, ...balances.keys.values()])
    pools.set(cap, {
      rest: restOf(cap),
      reserved: cap.reservedUsd,
      open: 0,
      waiting: 0,
      isBlocked: false,
    })
  const poolsOf = (keyId: string): Pool[] =>
    Object.values(capsOf(balances, keyId)).flatMap((cap) => pools.get(cap) ?? [])
  for (const { keyId, calls } of openCalls) for (const pool of poolsOf(keyId)) pool.open += calls
  for (const { keyId, asks } of claims)
    for (const pool of poolsOf(keyId)) pool.waiting += asks.length

  const isNew = ({ spentUsd }: Claim): number => Number(spentUsd === 0)
  const line = claims
    .flatMap((claim) => claim.asks.map((ask) => ({ claim, ask })))
    .sort(
      (one, other) => isNew(one.claim) - isNew(other.claim) || one.ask.askedAt - other.ask.askedAt,
    )
  const rulings = new Map<string, Ruling[]>(claims.map(({ flightId }) => [flightId, []]))
  for (const { claim, ask } of line) {
    const need = needOf(ask)
    const own = rulings.get(claim.flightId) as Ruling[]
    const refusal = capRefusal(capsOf(balances, claim.keyId), leastBudget(need))
    if (refusal) {
      // A call that is open may yet decide the flight, which then needs no more money.
      if (claim.openCalls === 0) own.push({ id: ask.id, refusal })
      continue
    }
    const both = poolsOf(claim.keyId)
    // The key's comes last. A call that waits for its key keeps no other key from the tenant's cap.
    const short = both.findLast((pool) => tokensFrom(pool, need) === 0)
    if (short) {
      short.isBlocked = true
      continue
    }
    const outputTokens = Math.min(...both.map((pool) => tokensFrom(pool, need)))
    const usd = need.worstCase(outputTokens)
    own.push({ id: ask.id, usd, outputTokens })
    for (const pool of both) {
      pool.reserved += usd
      pool.open++
      pool.waiting--
    }
  }
  return rulings
}
