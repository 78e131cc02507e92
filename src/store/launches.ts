import { and, eq, sql } from 'drizzle-orm'
import type { Plan, StoredPlan } from '../contract/plan.ts'
import { Problem } from '../contract/problem.ts'
import type { LoggedPlan } from '../flight-log/chunks.ts'
import { titleOf } from '../flight-log/opening.ts'
import { BLOB_GONE } from './blobs.ts'
import { failIfCapped, UnseenCap } from './caps.ts'
import { type Db, violates } from './db.ts'
import { tagKeysOf } from './flights.ts'
import { takeObject } from './objects.ts'
import { sharePatches } from './patches.ts'
import { prebuilt, runBatch } from './prebuilt.ts'
import { tenantAt } from './revisions.ts'
import { chunks, flights, launchWindows, PARTS, RATE_CHECK, RESERVED_CHECK } from './schema.ts'
import { holdSources } from './sources.ts'

const MINUTE = 60_000

export interface Launch {
  logged: LoggedPlan
  /** The chunks of its log so far. */
  opening: string[]
  /** The hashes of the patches that it takes over from the flight that it forks or continues. */
  patches: string[]
  topologyKey: string | null
  idempotency: { key: string; requestHash: string } | undefined
  launchesPerMinute: number
  /** If given, the write fails unless the tenant is still at this revision. */
  revision: number | undefined
}

type NewRow = typeof flights.$inferInsert

/** What a flight's row takes from its plan. */
export function planColumns(plan: StoredPlan): NewRow {
  const { id, tenant, topologyId, topologyVersion, squad, project, priority, label } = plan
  const { continues, launchedBy, trial } = plan as Partial<Plan>
  return {
    ...{ id, tenant, topologyId, topologyVersion, squad, project, priority, label },
    ...tagKeysOf(plan),
    ...{ continues, launchedBy, trial },
    simulated: plan.simulated,
    forkedFrom: plan.forkedFrom,
    ultra: plan.nodes.some(({ phase }) => phase) || null,
    title: titleOf(plan.task),
    status: 'running',
    createdAt: Date.parse(plan.createdAt),
  }
}

const insertRow = prebuilt((db, row: NewRow) => [db.insert(flights).values(row)])

const insertRowAt = prebuilt((db, { revision, ...row }: NewRow & { revision: number }) => [
  db.insert(flights).values({ ...row, tenant: tenantAt(row.tenant, revision) }),
])

const countLaunch = prebuilt((db, window: typeof launchWindows.$inferInsert) => {
  const { tenant, minute, remaining } = launchWindows
  const set = {
    minute: sql`max(${minute}, excluded.minute)`,
    remaining: sql`iif(excluded.minute > ${minute}, excluded.remaining, min(${remaining} - 1, excluded.remaining))`,
  }
  return [db.insert(launchWindows).values(window).onConflictDoUpdate({ target: tenant, set })]
})

const insertOpening = prebuilt((db, chunk: Omit<typeof chunks.$inferInsert, 'part'>) => [
  db.insert(chunks).values({ ...chunk, part: PARTS.opening }),
])

/**
 * One atomic write, which D1 itself refuses if the key is taken or the tenant is over its rate.
 * Returns the name of the flight's object.
 */
export async function insertFlight(
  db: Db,
  { logged, opening, patches, topologyKey, idempotency, launchesPerMinute, revision }: Launch,
): Promise<string> {
  const plan = logged.outline
  const { id, tenant } = plan
  const createdAt = Date.parse(plan.createdAt)
  const minute = Math.floor(createdAt / MINUTE)
  const continues = plan.format === 1 ? undefined : plan.continues
  const { launchedBy, capped } = plan as Partial<Plan>
  const lender = plan.forkedFrom ?? continues
  const row = {
    ...planColumns(plan),
    topologyKey,
    idempotencyKey: idempotency?.key,
    requestHash: idempotency?.requestHash,
    checkAt: createdAt + MINUTE,
  }
  try {
    const [[object]] = (await runBatch(db, [
      ...takeObject(plan),
      ...(revision === undefined ? insertRow(row) : insertRowAt({ ...row, revision })),
      ...countLaunch({ tenant, minute, remaining: launchesPerMinute - 1 }),
      ...opening.flatMap((body, chunk) => insertOpening({ flightId: id, chunk, body })),
      ...(launchedBy && !capped && revision === undefined
        ? [failIfCapped(db, tenant, launchedBy.keyId)]
        : []),
      ...holdSources(db, logged),
      ...(lender ? sharePatches(db, lender, id, patches) : []),
    ])) as [[{ name: string }]]
    return object.name
  } catch (error) {
    if (violates(error, RESERVED_CHECK)) throw new UnseenCap()
    if (violates(error, BLOB_GONE))
      throw new Problem('not_found', 'The earlier flight was deleted during this launch.')
    if (!violates(error, RATE_CHECK)) throw error
    const seconds = Math.ceil(((minute + 1) * MINUTE - createdAt) / 1000)
    throw new Problem(
      'rate_limited',
      `A tenant is limited to ${launchesPerMinute} launches a minute.`,
      [],
      seconds,
    )
  }
}

/** Fails if D1 takes no writes. No tenant has the name of the row that it writes. */
export async function probeWrite(db: Db): Promise<void> {
  const row = { tenant: '*', minute: Date.now(), remaining: 0 }
  await db
    .insert(launchWindows)
    .values(row)
    .onConflictDoUpdate({ target: launchWindows.tenant, set: row })
}

export function findLaunch(
  db: Db,
  tenant: string,
  key: string,
): Promise<{ id: string; requestHash: string | null } | undefined> {
  return db
    .select({ id: flights.id, requestHash: flights.requestHash })
    .from(flights)
    .where(and(eq(flights.tenant, tenant), eq(flights.idempotencyKey, key)))
    .get()
}
