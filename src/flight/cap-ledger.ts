import { DurableObject } from 'cloudflare:workers'
import { LRUCache } from 'lru-cache'
import pLimit from 'p-limit'
import { type Claim, isWithinCaps, type Ruling, shareCaps } from '../engine/caps.ts'
import type { Env } from '../env.ts'
import { connect } from '../store/db.ts'
import { type Holding, saveHoldings } from '../store/open-spend.ts'

/** All that one flight holds and wants. Each replaces the one before, so it is safe to repeat. */
export interface Statement extends Holding, Claim {
  tenant: string
}

interface Entry {
  statement: Statement
  isSaved: boolean
  mayWait: boolean
  answer(rulings: Ruling[]): void
  fail(error: unknown): void
}

/** A flight that waits asks again this often, and so learns of a raised cap or a new month. */
const WAIT_MS = 5000

/**
 * Shares out the caps of one tenant and its keys. The money is all in D1, and this stores nothing:
 * it puts requests in order, writes many in one batch, and wakes those that wait for room.
 */
export class CapLedger extends DurableObject<Env> {
  readonly #db = connect(this.env.DB)
  readonly #line = new Map<string, Entry>()
  readonly #oneAtATime = pLimit(1)
  /** Only the size of shares depends on these, so they may be lost. */
  readonly #openCalls = new LRUCache<string, { keyId: string; calls: number }>({
    max: 10_000,
    ttl: 15 * 60_000,
  })

  /** Records a statement, and rules on its calls. With `mayWait`, it waits a while for a ruling. */
  async exchange(statement: Statement, mayWait: boolean): Promise<Ruling[]> {
    const { promise, resolve: answer, reject: fail } = Promise.withResolvers<Ruling[]>()
    const entry: Entry = { statement, isSaved: false, mayWait, answer, fail }
    this.#line.get(statement.flightId)?.answer([])
    this.#line.set(statement.flightId, entry)
    const timer = setTimeout(() => {
      entry.mayWait = false
      void this.#settleSoon()
    }, WAIT_MS)
    void this.#settleSoon()
    return promise.finally(() => clearTimeout(timer))
  }

  /** Those that come during one pass share the next. */
  async #settleSoon(): Promise<void> {
    if (this.#oneAtATime.pendingCount === 0) await this.#oneAtATime(() => this.#settle())
  }

  async #settle(): Promise<void> {
    const entries = [...this.#line.values()]
    if (entries.length === 0) return
    try {
      const rulings = await this.#rule(entries)
      for (const entry of entries) {
        const own = rulings.get(entry.statement.flightId) ?? []
        if (own.length > 0 || !entry.mayWait) this.#leave(entry).answer(own)
      }
    } catch (error) {
      for (const entry of entries) this.#leave(entry).fail(error)
    }
  }

  #leave(entry: Entry): Entry {
    const { flightId } = entry.statement
    if (this.#line.get(flightId) === entry) this.#line.delete(flightId)
    return entry
  }

  async #rule(entries: Entry[]): Promise<Map<string, Ruling[]>> {
    const statements = entries.map(({ statement }) => statement)
    const [{ tenant }] = statements as [Statement]
    const keyIds = statements.map(({ keyId }) => keyId)
    const unsaved = entries.filter(({ isSaved }) => !isSaved).map(({ statement }) => statement)
    const before = await saveHoldings(this.#db, tenant, unsaved, keyIds)
    for (const entry of entries) entry.isSaved = true
    for (const statement of unsaved) this.#noteOpen(statement)

    const rulings = shareCaps(before, statements, [...this.#openCalls.values()])
    const granted = statements.flatMap((statement) => {
      const grants = (rulings.get(statement.flightId) ?? []).filter((one) => 'usd' in one)
      if (grants.length === 0) return []
      const reservedUsd = grants.reduce((sum, { usd }) => sum + usd, statement.reservedUsd)
      return { ...statement, reservedUsd, openCalls: statement.openCalls + grants.length }
    })
    if (granted.length === 0) return rulings
    // Read back in the batch that writes them, so that a cap which was lowered meanwhile holds too.
    const after = await saveHoldings(this.#db, tenant, granted, keyIds)
    const passed = new Set<string>()
    for (const statement of granted) {
      if (isWithinCaps(after, statement.keyId)) this.#noteOpen(statement)
      else passed.add(statement.flightId)
    }
    const withdrawn = statements.filter(
      ({ flightId }) => passed.has(flightId) && rulings.delete(flightId),
    )
    if (withdrawn.length > 0) await saveHoldings(this.#db, tenant, withdrawn, [])
    return rulings
  }

  #noteOpen({ flightId, keyId, openCalls: calls }: Statement): void {
    if (calls > 0) this.#openCalls.set(flightId, { keyId, calls })
    else this.#openCalls.delete(flightId)
  }
}
