import { and, eq, notExists, notInArray, type SQL, sql } from 'drizzle-orm'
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
import { chunks, type FlightRow, flights, PARTS, receiptKeys, settings, waits } from './schema.ts'
import { isSetting } from './settings.ts'
import { addUsage } from './usage.ts'
import type { IndexedWait } from './waits.ts'

// What a flight's object writes to D1. Each write is safe to repeat, and does nothing once the
// flight has ended. Both read the tenant's webhooks on the way, since both may have news for them.

/** A trial's flights are announced to nobody: there may be thousands, and none is a team's own work. */
function isListener({ tenant, trial }: Flight): SQL {
  return trial ? sql`false` : isSetting(tenant, 'webhook')
}

interface Heard {
  webhooks: StoredWebhook[]
  /** What each of the statements returned. */
  results: unknown[]
}

async function writeAndReadWebhooks(
  db: Db,
  flight: Flight,
  statements: Statement[],
): Promise<Heard> {
  const read = db.select({ value: settings.value }).from(settings).where(isListener(flight))
  const [rows, ...results] = await db.batch([read, ...statements])
  return { webhooks: rows.map(({ value }) => value as StoredWebhook), results }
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
    db.select({ isCapped: answersToLedger(flight) }).from(sql`(select 1)`),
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
  const [[{ isCapped }]] = results as [[{ isCapped: boolean }]]
  return { webhooks, isCapped }
}

function insertChunk(db: Db, ref: FlightRef, part: number, chunk: number, body: string): Statement {
  const row = sql`select ${ref.id}, ${part}, ${chunk}, ${body} where ${whileUnfinished(ref)}`
  return db.insert(chunks).select(row).onConflictDoNothing()
}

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
  const { id } = flight
  const last: Statement[] = []
  let chunk = 0
  for (const body of events) {
    const statement = insertChunk(db, flight, PARTS.events, chunk++, body)
    if (body.length >= CHUNK_LENGTH - 1) await db.batch([statement])
    else last.push(statement)
  }
  if (flight.nodes.some(({ actor }) => actor === 'agent' || actor === 'command')) {
    const holders = flight.nodes.flatMap((node) => [node, ...node.attempts])
    last.push(keepOnlyPatches(db, id, patchHashes([...holders, { patch: flight.startsFrom }])))
  }
  const webhooks = db.select({ one: sql`1` }).from(settings).where(isListener(flight))
  if (mayFree) last.push(freeObject(db, id, notExists(webhooks)))
  const heard = await writeAndReadWebhooks(db, flight, [
    ...last,
    ...Array.from(toChunks([jws]), (body, at) => insertChunk(db, flight, PARTS.receipt, at, body)),
    db.insert(receiptKeys).values({ kid: publicKey.kid, jwk: publicKey }).onConflictDoNothing(),
    ...addUsage(db, flight),
    db.delete(waits).where(eq(waits.flightId, id)),
    db.update(flights).set(endingColumns(flight)).where(isUnfinished(flight)),
  ])
  return heard.webhooks
}
