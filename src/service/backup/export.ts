import pLimit from 'p-limit'
import * as z from 'zod'
import {
  BACKUP_FORMAT,
  type BackupHeader,
  type BackupRecord,
  type ExportPage,
  ExportQuery,
  type FlightRecord,
  LOG_OBJECT,
  type LostFlight,
  ObjectQuery,
  type VersionRecord,
} from '../../contract/backup.ts'
import { parse, refusal } from '../../contract/parse.ts'
import { Problem } from '../../contract/problem.ts'
import * as store from '../../store/backup/read.ts'
import { openBlob } from '../../store/blobs.ts'
import { OPEN_AT_ONCE, textOf } from '../../store/bucket.ts'
import { MOVED_LOG, readWhole, textsInD1 } from '../../store/chunks.ts'
import { versionHash } from '../../topology/unchanged.ts'
import { iso } from '../../util/ids.ts'
import { allow, notFound, type Principal, tenantFor } from '../access.ts'
import type { Deps } from '../deps.ts'
import { streamOf } from '../stream.ts'
import { receiptKeysOf } from './receipt-keys.ts'

type Section = (
  deps: Deps,
  tenant: string,
  after: store.Position,
) => Promise<store.Part<BackupRecord> & { lost?: LostFlight[] }>

const versions: Section = async ({ db }, tenant, after) => {
  const { rows, next } = await store.readVersions(db, tenant, after)
  const records = rows.map(
    async ({ document, previous, newest, archivedAt }): Promise<VersionRecord> => ({
      type: 'topology',
      topology: document,
      follows: previous && (await versionHash(previous)),
      newest: document.version === newest ? (archivedAt === null ? 'live' : 'archived') : null,
    }),
  )
  return { rows: await Promise.all(records), next }
}

const flights: Section = async (deps, tenant, after) => {
  const { rows, next } = await store.readFlights(deps.db, tenant, after)
  const small = rows.filter(
    ({ bytesInD1 }) => bytesInD1 !== null && bytesInD1 <= store.LARGEST_INLINE_LOG,
  )
  const inD1 = await textsInD1(
    deps.db,
    small.map(({ id }) => id),
  )
  const lost: LostFlight[] = []
  async function recordOf({ id, bytesInD1, held }: store.FlightParts): Promise<FlightRecord | []> {
    const moved = held.find(({ name }) => name === MOVED_LOG)
    const objects = held.filter((object) => object !== moved)
    const bytes = moved?.bytes ?? bytesInD1 ?? 0
    if (bytes > store.LARGEST_INLINE_LOG)
      return {
        type: 'flight',
        id,
        log: null,
        objects: [...objects, { name: LOG_OBJECT, key: LOG_OBJECT, bytes }],
      }
    try {
      // One that has just been moved is in neither, and is looked for again.
      const pieces = moved
        ? textOf(await openBlob(deps, moved.key))
        : (inD1.get(id) ?? readWhole(deps, { tenant, id }))
      const log = (await Array.fromAsync(pieces)).join('')
      return log ? { type: 'flight', id, log, objects } : []
    } catch (error) {
      if (!(error instanceof Problem) || error.code === 'unavailable') throw error
      if (error.code !== 'not_found') lost.push({ id, reason: error.message })
      return []
    }
  }
  const records = await pLimit(OPEN_AT_ONCE).map(rows, recordOf)
  return { rows: records.flat(), next, ...(lost.length > 0 && { lost }) }
}

/** Each comes after what it names. Usage is last, so that it counts every flight before it. */
const SECTIONS: Section[] = [
  versions,
  ({ db }, tenant, after) => store.readSettings(db, tenant, after),
  flights,
  ({ db }, tenant, after) => store.readTrials(db, tenant, after),
  ({ db }, tenant, after) => store.readResults(db, tenant, after),
  ({ db }, tenant, after) => store.readUsage(db, tenant, after),
]

/** A section, and then a position in it. */
const Cursor = z.tuple(
  [
    z
      .int()
      .min(0)
      .max(SECTIONS.length - 1),
  ],
  z.union([z.string(), z.number()]),
)

function readCursor(cursor = '[0]'): z.infer<typeof Cursor> {
  try {
    return Cursor.parse(JSON.parse(cursor))
  } catch {
    throw refusal('invalid', [
      { path: ['cursor'], message: 'Use the `nextCursor` of the page before.' },
    ])
  }
}

async function headerOf(deps: Deps, tenant: string): Promise<BackupHeader> {
  const [{ keys }, leftOut] = await Promise.all([
    receiptKeysOf(deps, tenant),
    store.countLeftOut(deps.db, tenant),
  ])
  return {
    type: 'header',
    format: BACKUP_FORMAT,
    tenant,
    exportedAt: iso(Date.now()),
    keys,
    leftOut,
  }
}

export async function exportPage(
  deps: Deps,
  principal: Principal,
  input: unknown,
): Promise<ExportPage> {
  allow(principal, 'admin')
  const query = parse(ExportQuery, input)
  const tenant = tenantFor(principal, query.tenant)
  const [section, ...after] = readCursor(query.cursor)
  const { rows, next, lost } = await (SECTIONS[section] as Section)(deps, tenant, after)
  const cursor = next ? [section, ...next] : [section + 1]
  return {
    header: query.cursor === undefined ? await headerOf(deps, tenant) : undefined,
    items: rows,
    lost,
    nextCursor: cursor[0] === SECTIONS.length ? null : JSON.stringify(cursor),
  }
}

export async function exportObject(
  deps: Deps,
  principal: Principal,
  input: unknown,
): Promise<ReadableStream<Uint8Array>> {
  allow(principal, 'admin')
  const { tenant, flightId, key } = parse(ObjectQuery, input)
  const ref = { tenant: tenantFor(principal, tenant), id: flightId }
  const body =
    key === LOG_OBJECT
      ? await streamOf(readWhole(deps, ref))
      : (await store.holdsObject(deps.db, ref, key)) && (await openBlob(deps, key))
  if (!body) throw notFound('object')
  return body
}
