import * as z from 'zod'
import { type FlightRecord, type ImportOutcome, LOG_OBJECT } from '../../contract/backup.ts'
import { Flight, isOver } from '../../contract/flight.ts'
import { parse } from '../../contract/parse.ts'
import { StoredPlan } from '../../contract/plan.ts'
import { Problem } from '../../contract/problem.ts'
import type { Jwks } from '../../contract/receipt.ts'
import { type LoggedPlan, LogReader, planLine } from '../../flight-log/chunks.ts'
import { reduce } from '../../flight-log/reduce.ts'
import { verifyReceipt } from '../../flight-log/verify.ts'
import * as store from '../../store/backup/flights.ts'
import { discardBlobs, openBlob } from '../../store/blobs.ts'
import { textOf } from '../../store/bucket.ts'
import { skipping } from '../../store/chunks.ts'
import { isQueryFailure } from '../../store/db.ts'
import { hashLargeJson } from '../../store/json-hash.ts'
import { loadPlan } from '../../store/sources.ts'
import { byteLength, clip, messageOf } from '../../util/text.ts'
import type { Deps } from '../deps.ts'

const Stored = z
  .object({
    planHash: z.string(),
    blobs: z.array(z.object({ key: z.string(), length: z.int().min(0) })).max(100),
    places: z.array(z.tuple([z.int().min(0), z.int().min(0)]).nullable()),
  })
  .optional()

interface Log {
  jws: string
  logged: LoggedPlan
  flight: Flight
  /** The first two lines, which are the receipt and the plan. */
  head: string
}

async function readLog(pieces: AsyncIterable<string>): Promise<Log> {
  const reader = new LogReader()
  let [jws, plan] = ['', '']
  let flight: Flight | null = null
  const upToBreak = (text: string): string => text.slice(0, text.indexOf('\n') + 1 || undefined)
  for await (const piece of pieces) {
    const ofReceipt = jws.endsWith('\n') ? '' : upToBreak(piece)
    const ofLog = piece.slice(ofReceipt.length)
    jws += ofReceipt
    if (!reader.logged) plan += upToBreak(ofLog)
    flight = reader.read(ofLog).reduce<Flight | null>(reduce, flight)
  }
  if (!flight || !reader.logged || !isOver(flight)) throw new Error('Its log has no end.')
  return { jws: jws.trim(), logged: reader.logged, flight, head: jws + plan }
}

/** The record's objects, each as it was uploaded here. */
async function uploadsOf(
  deps: Deps,
  tenant: string,
  { id, objects }: FlightRecord,
): Promise<{ name: string; was: string; key: string; bytes: number }[]> {
  const uploads = objects.length > 0 ? await store.findUploads(deps.db, { tenant, id }) : undefined
  return objects.map(({ name, key: was, bytes, upload: key = '' }) => {
    const found = uploads?.get(key)
    if (found?.bytes !== bytes || (name.startsWith('patch') && name !== `patch ${found.hash}`))
      throw new Error(`Its object "${name}" was not uploaded, or is damaged.`)
    uploads?.delete(key)
    return { name, was, key, bytes }
  })
}

/** Throws unless all of the flight is what its receipt says, under one of these keys. */
async function check(
  deps: Deps,
  tenant: string,
  record: FlightRecord,
  jwks: Jwks,
): Promise<store.NewFlight> {
  const uploads = await uploadsOf(deps, tenant, record)
  const large = uploads.find(({ name }) => name === LOG_OBJECT)
  async function* text(): AsyncGenerator<string> {
    yield* large ? textOf(await openBlob(deps, large.key)) : [record.log ?? '']
  }
  const { jws, flight, head, logged: given } = await readLog(text())
  const objects = uploads.filter(({ name }) => name !== LOG_OBJECT)
  // A log names its sources by key. Taking those on trust would let it read any tenant's objects.
  const stored = parse(Stored, given.stored)
  for (const blob of stored?.blobs ?? []) {
    const own = objects.find(({ name, was }) => name === 'sources' && was === blob.key)
    if (!own) throw new Error('Its sources are missing.')
    blob.key = own.key
  }
  const logged = { outline: given.outline, stored }
  parse(StoredPlan, logged.outline)
  parse(Flight, flight)
  if (flight.id !== record.id) throw new Error('Its log is that of another flight.')
  if (flight.patch?.bytes && !objects.some(({ name }) => name === `patch ${flight.patch?.hash}`))
    throw new Error('Its patch is missing.')
  const { receipt, faults } = await verifyReceipt({ jws, jwks, flight })
  if (faults[0]) throw new Error(faults[0])
  const planHash = await hashLargeJson(await loadPlan(deps, logged))
  if (receipt?.planHash !== planHash) throw new Error('Its plan does not match its receipt.')

  const newHead = stored ? `${jws}\n${JSON.stringify(planLine(logged))}\n` : head
  async function* pieces(): AsyncGenerator<string> {
    yield newHead
    yield* skipping(head.length, text())
  }
  const bytes =
    (large?.bytes ?? byteLength(record.log ?? '')) - byteLength(head) + byteLength(newHead)
  const row = store.rowOfImported(tenant, logged.outline, flight)
  return { row, text: { pieces: pieces(), bytes }, objects }
}

/** A flight that is here already is never touched, whoever it belongs to. */
export async function importFlights(
  deps: Deps,
  tenant: string,
  records: FlightRecord[],
  jwks: Jwks,
): Promise<ImportOutcome[]> {
  const owners = await store.findOwners(
    deps.db,
    records.map(({ id }) => id),
  )
  const added: store.NewFlight[] = []
  const outcomes: ImportOutcome[] = []
  for (const record of records) {
    const about = { type: 'flight', name: record.id }
    try {
      if (owners.get(record.id) === tenant) {
        outcomes.push({ ...about, outcome: 'unchanged' })
        continue
      }
      if (owners.has(record.id)) throw new Error('Its id is in use on this engine.')
      added.push(await check(deps, tenant, record, jwks))
      owners.set(record.id, tenant)
      outcomes.push({ ...about, outcome: 'imported' })
    } catch (error) {
      if (isEngineFault(error)) throw error
      outcomes.push({ ...about, outcome: 'refused', reason: clip(messageOf(error), 400) })
    }
  }
  await store.insertFlights(deps, added)
  for (const record of records.filter(({ objects }) => objects.length > 0)) {
    const named = new Set(record.objects.map(({ upload }) => upload))
    const left = [...(await store.findUploads(deps.db, { tenant, id: record.id })).keys()]
    await discardBlobs(
      deps,
      left.flatMap((key) => (named.has(key) ? { id: record.id, key } : [])),
    )
  }
  return outcomes
}

/** Anything else that reading a log throws is a fault of the log. */
function isEngineFault(error: unknown): boolean {
  return isQueryFailure(error) || (error instanceof Problem && error.status >= 500)
}
