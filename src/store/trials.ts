import {
  and,
  desc,
  eq,
  gt,
  gte,
  inArray,
  isNotNull,
  isNull,
  lt,
  lte,
  type SQL,
  sql,
} from 'drizzle-orm'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { Trial, TrialResult } from '../contract/trial.ts'
import type { RecentFlights, TrialQuery } from '../contract/trial-request.ts'
import { idAt } from '../util/ids.ts'
import { byteLength } from '../util/text.ts'
import { type Db, type Statement, toPage } from './db.ts'
import { tagKeysOf } from './flights.ts'
import { FLIGHT_FILTERS, flights, trialResults, trials } from './schema.ts'

export type TrialRow = typeof trials.$inferSelect
type TrialRef = Pick<TrialRow, 'tenant' | 'id'>

/** A page of results ends early past this, since one result can be a megabyte. */
const PAGE_BYTES = 4 * 1024 * 1024

const isTrial = ({ tenant, id }: TrialRef): SQL | undefined =>
  and(eq(trials.id, id), eq(trials.tenant, tenant))

/** Does nothing if the id or the idempotency key is taken. */
export async function insertTrial(db: Db, row: TrialRow): Promise<void> {
  await db.insert(trials).values(row).onConflictDoNothing()
}

export function findTrial(db: Db, ref: TrialRef): Promise<TrialRow | undefined> {
  return db.select().from(trials).where(isTrial(ref)).get()
}

export function findTrialByKey(db: Db, tenant: string, key: string): Promise<TrialRow | undefined> {
  const isIt = and(eq(trials.tenant, tenant), eq(trials.idempotencyKey, key))
  return db.select().from(trials).where(isIt).get()
}

function update(db: Db, trial: Trial): Statement {
  const endedAt = trial.endedAt === null ? null : Date.parse(trial.endedAt)
  return db
    .update(trials)
    .set({ status: trial.status, endedAt, trial })
    .where(and(eq(trials.id, trial.id), isNull(trials.endedAt)))
}

/** Safe to repeat. */
export async function saveTrial(db: Db, trial: Trial): Promise<void> {
  await db.batch([update(db, trial)])
}

/** Safe to repeat. `trial` has the result counted in. */
export async function saveResult(db: Db, trial: Trial, result: TrialResult): Promise<void> {
  const bytes = byteLength(JSON.stringify(result))
  const row = { trialId: trial.id, task: result.index, bytes, result }
  await db.batch([update(db, trial), db.insert(trialResults).values(row).onConflictDoNothing()])
}

/** Newest first. */
export async function listTrials(
  db: Db,
  tenant: string,
  { cursor, limit, status }: TrialQuery & PageQuery,
): Promise<Page<Trial>> {
  const rows = await db
    .select({ id: trials.id, trial: trials.trial })
    .from(trials)
    .where(
      and(
        eq(trials.tenant, tenant),
        status && eq(trials.status, status),
        cursor ? lt(trials.id, cursor) : undefined,
      ),
    )
    .orderBy(desc(trials.id))
    .limit(limit + 1)
  return toPage(
    rows,
    limit,
    ({ id }) => id,
    ({ trial }) => trial,
  )
}

export async function listResults(
  db: Db,
  trialId: string,
  { cursor, limit }: PageQuery,
): Promise<Page<TrialResult>> {
  const { task, bytes, result } = trialResults
  const isNext = and(eq(trialResults.trialId, trialId), gt(task, Number(cursor ?? -1)))
  const sizes = await db
    .select({ task, upTo: sql<number>`sum(${bytes}) over (order by ${task})` })
    .from(trialResults)
    .where(isNext)
    .orderBy(task)
    .limit(limit + 1)
  const last = sizes.slice(0, limit).findLast(({ upTo }) => upTo <= PAGE_BYTES)
  if (!last) return { items: [], nextCursor: null }
  const rows = await db
    .select({ result })
    .from(trialResults)
    .where(and(isNext, lte(task, last.task)))
    .orderBy(task)
  return {
    items: rows.map((row) => row.result),
    nextCursor: last === sizes.at(-1) ? null : `${last.task}`,
  }
}

/** The newest flights that match and whose task stands alone: no fork, follow-up or trial's flight. */
export async function listFirstFlights(
  db: Db,
  tenant: string,
  { since, ...filter }: Omit<RecentFlights, 'limit'>,
  most: number,
): Promise<string[]> {
  const wanted: Record<string, string | undefined> = { ...filter, ...tagKeysOf(filter) }
  const rows = await db
    .select({ id: flights.id })
    .from(flights)
    .where(
      and(
        eq(flights.tenant, tenant),
        ...FLIGHT_FILTERS.map((name) =>
          wanted[name] ? eq(flights[name], wanted[name]) : undefined,
        ),
        ...[flights.forkedFrom, flights.continues, flights.trial].map((link) => isNull(link)),
        gte(flights.id, idAt('fl', since ? Date.parse(since) : 0)),
      ),
    )
    .orderBy(desc(flights.id))
    .limit(most)
  return rows.map(({ id }) => id)
}

export async function runningTrialIds(db: Db, most: number): Promise<string[]> {
  const rows = await db
    .select({ id: trials.id })
    .from(trials)
    .where(isNull(trials.endedAt))
    .limit(most)
  return rows.map(({ id }) => id)
}

async function erase(db: Db, which: SQL | undefined, most: number): Promise<void> {
  const ids = db
    .select({ id: trials.id })
    .from(trials)
    .where(and(which, isNotNull(trials.endedAt)))
    .orderBy(trials.endedAt)
    .limit(most)
  await db.batch([
    db.delete(trialResults).where(inArray(trialResults.trialId, ids)),
    db.delete(trials).where(inArray(trials.id, ids)),
  ])
}

export function eraseTrial(db: Db, ref: TrialRef): Promise<void> {
  return erase(db, isTrial(ref), 1)
}

export function eraseTrialsEndedBefore(db: Db, time: number, most: number): Promise<void> {
  return erase(db, lt(trials.endedAt, time), most)
}
