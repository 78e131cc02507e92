import { and, eq, inArray, lt, type SQL, sql } from 'drizzle-orm'
import type { Page, PageQuery } from '../contract/fields.ts'
import type { OpenWait, Wait } from '../contract/flight.ts'
import { iso } from '../util/ids.ts'
import { type Db, listOf, toPage } from './db.ts'
import { whileKeyLives } from './keys.ts'
import { flights, type Seated, waits } from './schema.ts'

/** After this long, work that was offered and not leased is offered again. */
const OFFER_MS = 3000

export interface IndexedWait {
  wait: Wait
  seated?: Seated
}

interface Decider {
  keyId: string
  name: string
}

function isOpenTo({ keyId, name }: Decider): SQL {
  const lists = (json: unknown, path: string, value: string): SQL =>
    sql`exists (select 1 from json_each(${json}, ${path}) where value = ${value})`
  return sql`(${waits.wait} ->> 'deciders' is null or ${lists(waits.wait, '$.deciders', name)})
    and not ${lists(waits.seated, '$.keyIds', keyId)} and not ${lists(waits.seated, '$.names', name)}`
}

/** What waits for a person, oldest flight first. With `decider`, only what that one can decide. */
export async function listPersonWaits(
  db: Db,
  tenant: string,
  { cursor, limit }: PageQuery,
  decider?: Decider,
): Promise<Page<OpenWait>> {
  const [flightId, id = ''] = cursor?.split('.') ?? []
  const after =
    flightId === undefined
      ? undefined
      : sql`(${waits.flightId}, ${waits.id}) > (${flightId}, ${id})`
  const rows = await db
    .select({
      wait: waits.wait,
      flightId: waits.flightId,
      openedAt: waits.openedAt,
      topologyId: flights.topologyId,
      title: flights.title,
    })
    .from(waits)
    .innerJoin(flights, eq(flights.id, waits.flightId))
    .where(
      and(eq(waits.tenant, tenant), eq(waits.kind, 'person'), after, decider && isOpenTo(decider)),
    )
    .orderBy(waits.flightId, waits.id)
    .limit(limit + 1)
  return toPage(
    rows,
    limit,
    (row) => `${row.flightId}.${row.wait.id}`,
    ({ wait, openedAt, ...row }) => ({ ...wait, ...row, openedAt: iso(openedAt) }),
  )
}

/**
 * Sets aside the oldest work for one of these agents, for one runner to go and claim. A runner
 * whose key was revoked while it waited is offered nothing.
 */
export async function offerWork(
  db: Db,
  { tenant, id: keyId }: { tenant: string; id: string },
  agents: string[],
): Promise<{ flightId: string; id: string } | undefined> {
  const now = Date.now()
  const key = { flightId: waits.flightId, id: waits.id }
  const oldest = db
    .select(key)
    .from(waits)
    .where(
      and(
        eq(waits.tenant, tenant),
        eq(waits.kind, 'runner'),
        inArray(waits.agent, listOf(agents)),
        lt(waits.offeredAt, now - OFFER_MS),
        whileKeyLives(keyId),
      ),
    )
    .orderBy(waits.flightId, waits.id)
    .limit(1)
  const [offer] = await db
    .update(waits)
    .set({ offeredAt: now })
    .where(sql`(${waits.flightId}, ${waits.id}) = ${oldest}`)
    .returning(key)
  return offer
}
