import { and, eq, notExists, notInArray, type Query, type SQLWrapper, sql } from 'drizzle-orm'
import type { Flight, Wait } from '../contract/flight.ts'
import { patchHashes } from '../contract/patch.ts'
import type { PublicKey } from '../contract/receipt.ts'
import type { StoredWebhook } from '../contract/webhooks.ts'
import { CHUNK_LENGTH, toChunks } from '../flight-log/chunks.ts'
import { isApprovalStale } from '../flight-log/unchecked.ts'
import type { FlightRef } from '../util/ids.ts'
import { type Db, isUnfinished, listOf, type Statement, whileUnfinished } from './db.ts'
import { freeObject } from './objects.ts'
import { answersToLedger, saveOpenUsage } from './open-spend.ts'
import { keepOnlyPatches } from './patches.ts'
import { prebuilt, runBatch } from './prebuilt.ts'
import { chunks, type FlightRow, flights, PARTS, receiptKeys, settings, waits } from './schema.ts'
import { isSetting } from './settings.ts'
import { addUsage } from './usage.ts'
import type { IndexedWait } from './waits.ts'

// What a flight's object writes to D1. Each write is safe to repeat, and does nothing once the
// flight has ended. Both read the tenant's webhooks on the way, since both may have news for them.

/** Whose webhooks hear of a flight. A trial's are announced to nobody: there may be thousands, and none is a team's own work. */
function audienceOf({ tenant, trial }: Flight): string {
  return trial ? NO_TENANT : tenant
}

const NO_TENANT = ''

function webhooksOf(db: Db, audience: string): Statement & SQLWrapper {
  return db.select({ value: settings.value }).from(settings).where(isSetting(audience, 'webhook'))
}

const readWebhooks = prebuilt((db, { audience }: { audience: string }) => [
  webhooksOf(db, audience),
])

interface Heard {
  webhooks: StoredWebhook[]
  /** What each of the statements returned. */
  results: unknown[]
}

async function writeAndReadWebhooks(
  db: Db,
  flight: Flight,
  statements: (Statement | Query)[],
): Promise<Heard> {
  const read = readWebhooks({ audience: audienceOf(flight) })
  const [rows = [], ...results] = await runBatch<{ value_json: string }>(db, [
    ...read,
    ...statements,
  ])
  return { webhooks: rows.map((row) => JSON.parse(row.value_json)), results }
}

/** Makes D1 show this status, the usage so far and exactly the waits `open`. It already has those not in `added`. */
export async function saveWaits(
  db: Db,
  flight: Flight,
  open: Wait[],
  added: IndexedWait[],
): Promise<{ webhooks: StoredWebhook[]; isCapped: boolean }> {
  const { id, tenant, status } = flight
  const rows = sql`select ${id}, value ->> '$.wait.id', ${tenant}, value ->> '$.wait.kind', value ->> '$.wait.agent',
    value -> 'wait', ${Date.now()}, 0, value -> 'seated'
    from json_each(${JSON.stringify(added)}) where ${whileUnfinished(flight)}`
  const stillOpen = listOf(open.map((wait) => wait.id))
  const { webhooks, results } = await writeAndReadWebhooks(db, flight, [
    db.select({ isCapped: answersToLedger(flight).as('isCapped') }).from(sql`(select 1)`),
    saveOpenUsage(db, flight),
    db.delete(waits).where(and(eq(waits.flightId, id), notInArray(waits.id, stillOpen))),
    db
      .insert(waits)
      .select(rows)
      .onConflictDoUpdate({
        target: [waits.flightId, waits.id],
        set: { seated: sql`excluded.seated_json` },
      }),
    db
      .update(flights)
      .set({ status })
      .where(and(isUnfinished(flight), sql`${flights.status} != ${status}`)),
  ])
  const [[{ isCapped }]] = results as [[{ isCapped: number }]]
  return { webhooks, isCapped: isCapped === 1 }
}

type Chunk = FlightRef & { part: number; chunk: number; body: string }

const insertChunk = prebuilt((db, { part, chunk, body, ...ref }: Chunk) => {
  const row = sql`select ${ref.id}, ${part}, ${chunk}, ${body} where ${whileUnfinished(ref)}`
  return [db.insert(chunks).select(row).onConflictDoNothing()]
})

const freeUnlessHeard = prebuilt((db, { id, audience }: { id: string; audience: string }) => [
  freeObject(db, id, notExists(webhooksOf(db, audience))),
])

type Closing = Partial<FlightRow> & FlightRef & typeof receiptKeys.$inferInsert

const close = prebuilt((db, { tenant, id, kid, jwk, ...columns }: Closing) => [
  db.insert(receiptKeys).values({ kid, jwk }).onConflictDoNothing(),
  db.delete(waits).where(eq(waits.flightId, id)),
  db.update(flights).set(columns).where(isUnfinished({ tenant, id })),
])

/** What a flight's row takes from its end. */
export function endingColumns(flight: Flight): Partial<FlightRow> {
  const { status, verdict, winner, error, usage } = flight
  const endedAt = Date.parse(flight.endedAt as string)
  const unchecked = isApprovalStale(flight) || null
  return { status, verdict, winner, error, usage, endedAt, unchecked, checkAt: null }
}

export interface Ending {
  flight: Flight
  /** The log after its opening. */
  events: Iterable<string>
  jws: string
  publicKey: PublicKey
  /** Frees the flight's object too, unless the tenant has a webhook that the object may have to tell. */
  mayFree: boolean
}

/** The closing write. Full chunks go ahead, and one batch then ends the flight or does nothing. */
export async function saveEnding(
  db: Db,
  { flight, events, jws, publicKey, mayFree }: Ending,
): Promise<StoredWebhook[]> {
  const { tenant, id } = flight
  const last: (Statement | Query)[] = []
  let chunk = 0
  for (const body of events) {
    const insert = insertChunk({ tenant, id, part: PARTS.events, chunk: chunk++, body })
    if (body.length >= CHUNK_LENGTH - 1) await runBatch(db, insert)
    else last.push(...insert)
  }
  if (flight.nodes.some(({ actor }) => actor === 'agent' || actor === 'command')) {
    const holders = flight.nodes.flatMap((node) => [node, ...node.attempts])
    last.push(keepOnlyPatches(db, id, patchHashes([...holders, { patch: flight.startsFrom }])))
  }
  if (mayFree) last.push(...freeUnlessHeard({ id, audience: audienceOf(flight) }))
  const heard = await writeAndReadWebhooks(db, flight, [
    ...last,
    ...[...toChunks([jws])].flatMap((body, chunk) =>
      insertChunk({ tenant, id, part: PARTS.receipt, chunk, body }),
    ),
    ...addUsage(flight),
    ...close({ ...endingColumns(flight), tenant, id, kid: publicKey.kid, jwk: publicKey }),
  ])
  return heard.webhooks
}
