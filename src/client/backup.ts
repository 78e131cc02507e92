import pRetry from 'p-retry'
import type {
  BackupHeader,
  BackupRecord,
  FlightRecord,
  ImportOutcome,
  ImportQuery,
  LostFlight,
} from '../contract/backup.ts'
import { LIMITS } from '../contract/limits.ts'
import { Problem } from '../contract/problem.ts'
import {
  type BackupLine,
  type Bytes,
  bytesOf,
  type Piece,
  piecesOf,
  readBackup,
  writeBackup,
} from './backup-file.ts'
import type { FlightClient } from './client.ts'
import { isPassing } from './http.ts'

/** In UTF-16 units of JSON. With one more record of any size, a request stays under its limit. */
const BATCH_LENGTH = 2 * 1024 * 1024

/** Every step is safe to repeat, and a long run should outlast a restart of the engine. */
function patiently<T>(step: () => Promise<T>): Promise<T> {
  return pRetry(step, { retries: 6, minTimeout: 250, shouldRetry: ({ error }) => isPassing(error) })
}

/** What a file holds. */
export interface BackupSummary {
  header: BackupHeader
  /** The number of records of each type. */
  counts: Partial<Record<BackupRecord['type'], number>>
}

function tally(summary: BackupSummary | undefined, line: BackupLine): BackupSummary {
  if (line.type === 'header' || !summary) return { header: line as BackupHeader, counts: {} }
  if (line.type !== 'piece') summary.counts[line.type] = (summary.counts[line.type] ?? 0) + 1
  return summary
}

export interface ExportOptions {
  /** For `ADMIN_KEY`. */
  tenant?: string
  /** Called after each record, with the counts so far. */
  onProgress?(summary: BackupSummary): void
  /** Called for each flight that is left out since the bucket lacks a part of it. By default, that fails the export. */
  onLost?(flight: LostFlight): void
}

function failOnLost({ id, reason }: LostFlight): never {
  throw new Problem('not_configured', `${id} cannot be exported. ${reason}`)
}

async function* flightLines(
  client: FlightClient,
  record: FlightRecord,
  { tenant, onLost = failOnLost }: ExportOptions,
): AsyncGenerator<BackupLine> {
  const flightId = record.id
  try {
    for (const { key, bytes } of record.objects) {
      const whole = await patiently(async () => {
        const read = await client.exportObject({ tenant, flightId, key })
        if (read.length === bytes) return read
        throw new Problem('unavailable', `An object of ${flightId} came cut short.`)
      })
      yield* piecesOf(flightId, key, whole)
    }
    yield record
  } catch (error) {
    if (!(error instanceof Problem)) throw error
    if (error.code === 'not_configured') onLost({ id: flightId, reason: error.message })
    // Otherwise it has been deleted meanwhile.
    else if (error.code !== 'not_found') throw error
  }
}

async function* linesOf(client: FlightClient, options: ExportOptions): AsyncGenerator<BackupLine> {
  const { tenant, onLost = failOnLost } = options
  let cursor: string | undefined
  do {
    const page = await patiently(() => client.exportPage({ tenant, cursor }))
    if (page.header) yield page.header
    for (const flight of page.lost ?? []) onLost(flight)
    for (const record of page.items)
      yield* record.type === 'flight' ? flightLines(client, record, options) : [record]
    cursor = page.nextCursor ?? undefined
  } while (cursor)
}

/**
 * The bytes of a tenant's export. It holds one page, or one object, in memory at a time.
 *
 * @example
 * await pipeline(exportBackup(client), createWriteStream('backup.jsonl'))
 */
export function exportBackup(
  client: FlightClient,
  options: ExportOptions = {},
): AsyncGenerator<Uint8Array> {
  async function* counted(): AsyncGenerator<BackupLine> {
    let summary: BackupSummary | undefined
    for await (const line of linesOf(client, options)) {
      summary = tally(summary, line)
      yield line
      options.onProgress?.(summary)
    }
  }
  return writeBackup(counted())
}

/** Reads an export to its end, with no network. Throws if it is cut off or damaged. */
export async function checkBackup(file: Bytes): Promise<BackupSummary> {
  let summary: BackupSummary | undefined
  for await (const line of readBackup(file)) summary = tally(summary, line)
  return summary as BackupSummary
}

export interface ImportOptions extends ImportQuery {
  /** Called after each request, with the number of records done and of all. */
  onProgress?(done: number, total: number): void
}

export interface ImportReport {
  header: BackupHeader
  /** For each type of record, how many had each outcome. */
  counts: Record<string, Partial<Record<ImportOutcome['outcome'], number>>>
  /** The first thousand that were kept or refused. */
  problems: ImportOutcome[]
  warnings: string[]
}

const MOST_PROBLEMS = 1000

/** Uploads each object as its last piece comes, and gives a flight's record with the keys of its uploads. */
async function* withUploads(
  client: FlightClient,
  lines: AsyncIterable<BackupLine>,
  tenant: string | undefined,
): AsyncGenerator<BackupRecord> {
  let open: (Pick<Piece, 'flightId' | 'key'> & { parts: Uint8Array<ArrayBuffer>[] }) | undefined
  const uploads = new Map<string, string>()
  for await (const line of lines) {
    if (
      open &&
      (line.type !== 'piece' || line.key !== open.key || line.flightId !== open.flightId)
    ) {
      const { flightId, key, parts } = open
      const bytes = new Uint8Array(await new Blob(parts).arrayBuffer())
      uploads.set(
        key,
        (await patiently(() => client.importObject({ tenant, flightId }, bytes))).upload,
      )
      open = undefined
    }
    if (line.type === 'piece') {
      open ??= { flightId: line.flightId, key: line.key, parts: [] }
      open.parts.push(bytesOf(line))
    } else if (line.type === 'flight') {
      yield {
        ...line,
        objects: line.objects.map((object) => ({ ...object, upload: uploads.get(object.key) })),
      }
      uploads.clear()
    } else if (line.type !== 'header') yield line
  }
}

/** A flight with objects ends its batch: its uploads expire, and checking it takes the engine's memory. */
async function* inBatches(records: AsyncIterable<BackupRecord>): AsyncGenerator<BackupRecord[]> {
  let batch: BackupRecord[] = []
  let length = 0
  for await (const record of records) {
    batch.push(record)
    length += JSON.stringify(record).length
    const hasObjects = record.type === 'flight' && record.objects.length > 0
    if (!hasObjects && length < BATCH_LENGTH && batch.length < LIMITS.importedAtOnce) continue
    yield batch
    ;[batch, length] = [[], 0]
  }
  yield batch
}

/**
 * Imports an export. `open` is called twice: the whole file is checked before anything is sent.
 * After a failure, run it again.
 *
 * @example
 * const { problems } = await importBackup(client, () => createReadStream('backup.jsonl'))
 */
export async function importBackup(
  client: FlightClient,
  open: () => Bytes,
  { onProgress, ...query }: ImportOptions = {},
): Promise<ImportReport> {
  const { header, counts } = await checkBackup(open())
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0)
  const report: ImportReport = { header, counts: {}, problems: [], warnings: [] }
  let done = 0
  for await (const items of inBatches(withUploads(client, readBackup(open()), query.tenant))) {
    const answer = await patiently(() => client.importRecords({ header, items }, query))
    for (const item of answer.items) {
      const ofType = report.counts[item.type] ?? {}
      report.counts[item.type] = { ...ofType, [item.outcome]: (ofType[item.outcome] ?? 0) + 1 }
      if (item.reason && report.problems.length < MOST_PROBLEMS) report.problems.push(item)
    }
    report.warnings = [...new Set([...report.warnings, ...answer.warnings])]
    done += items.length
    onProgress?.(done, total)
  }
  return report
}
