import { createReadStream, createWriteStream } from 'node:fs'
import { mkdtemp, rename, rm, stat } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline as chain } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { createGunzip, createGzip } from 'node:zlib'
import type { Command } from 'commander'
import type { BackupSummary, ImportOptions, ImportReport } from '../../client/backup.ts'
import type { LostFlight } from '../../contract/backup.ts'
import { connect } from '../connect.ts'
import { CliError, EXIT } from '../errors.ts'
import { isThere, STDIN, unreadable } from '../input.ts'
import { answer, note, table, warn } from '../terminal/print.ts'
import { line, moment } from '../terminal/text.ts'

const library = (): Promise<typeof import('../../client/backup.ts')> =>
  import('../../client/backup.ts')

const NOUNS: Record<string, string> = {
  topology: 'topology versions',
  template: 'templates',
  seat: 'seats',
  routes: 'routing tables',
  flight: 'flights',
  trial: 'trials',
  result: 'trial results',
  usage: 'rows of usage',
}

const SHOWN_PROBLEMS = 20
const PROGRESS_EVERY_MS = 5000

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b])

/** A line now and then, so that a long run is seen to move, in a log as on a terminal. */
function progress(): (text: string) => void {
  let shownAt = Date.now()
  return (text) => {
    if (Date.now() - shownAt < PROGRESS_EVERY_MS) return
    shownAt = Date.now()
    note(text)
  }
}

function describeContents({ header, counts }: BackupSummary): string {
  const rows = Object.entries(counts).map(([type, count]) => [NOUNS[type] ?? type, count])
  return table([['tenant', header.tenant], ['exported', moment(header.exportedAt)], ...rows])
}

function noteLeftOut({
  leftOut: { keys, webhooks, unfinishedFlights },
}: BackupSummary['header']): void {
  if (keys + webhooks > 0)
    note(
      `Keys (${keys}) and webhooks (${webhooks}) are secrets, and are not in an export. A new engine needs them made again.`,
    )
  if (unfinishedFlights > 0)
    note(`Flights that had not ended (${unfinishedFlights}) are not in it.`)
}

/** The file gets its name only once it is whole. */
async function saveAs(file: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = `${file}.partial`
  try {
    const out = createWriteStream(partial, { mode: 0o600, flush: true })
    await (/\.gz$/i.test(file) ? pipeline(bytes, createGzip(), out) : pipeline(bytes, out))
    await rename(partial, file)
  } catch (error) {
    await rm(partial, { force: true })
    const { syscall, message } = error as NodeJS.ErrnoException
    throw syscall ? new CliError('unwritable', `Cannot write ${file}: ${message}.`) : error
  }
}

async function exportTo(
  file: string,
  { tenant, force }: { tenant?: string; force?: boolean },
): Promise<void> {
  const isPiped = file === STDIN
  if (isPiped && process.stdout.isTTY)
    throw new CliError('usage', 'Name a file, such as backup.jsonl.gz.')
  // The export of an engine that has just lost its data must not replace the one that could restore it.
  if (!isPiped && !force && isThere(file))
    throw new CliError('file_exists', `${file} exists. Name another, or add --force.`)
  const lost: LostFlight[] = []
  const show = progress()
  let summary!: BackupSummary
  const bytes = (await library()).exportBackup(await connect(), {
    tenant,
    onLost: (flight) => {
      lost.push(flight)
      warn(`${flight.id} is left out. ${flight.reason}`)
    },
    onProgress: (soFar) => {
      summary = soFar
      show(`${soFar.counts.flight ?? 0} flights so far.`)
    },
  })
  await (isPiped ? pipeline(bytes, process.stdout, { end: false }) : saveAs(file, bytes))
  if (isPiped) note(describeContents(summary))
  else answer({ file, ...summary, lost }, () => describeContents(summary))
  if (Object.keys(summary.counts).length === 0)
    warn(`The export is empty: the tenant ${summary.header.tenant} has nothing on this engine.`)
  noteLeftOut(summary.header)
  if (lost.length > 0) process.exitCode = EXIT.no
}

/** Goes by the first bytes: a pipe has no name, and a download may have been unpacked under its old one. */
async function* bytesOf(file: string): AsyncGenerator<Uint8Array> {
  try {
    const start = await buffer(createReadStream(file, { end: GZIP_MAGIC.length - 1 }))
    const stream = createReadStream(file)
    // A fault reaches the reader. `compose` may throw it where nothing can catch it.
    yield* start.equals(GZIP_MAGIC) ? chain(stream, createGunzip(), () => {}) : stream
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw unreadable(file, error)
    throw new CliError('malformed', `${file} is cut off or damaged.`)
  }
}

function describeImport({ counts }: ImportReport): string {
  const outcomes = ['imported', 'unchanged', 'kept', 'refused'] as const
  const rows = Object.entries(counts).map(([type, of]) => [
    NOUNS[type] ?? type,
    ...outcomes.map((outcome) => of[outcome] ?? 0),
  ])
  return table([['', ...outcomes.map((outcome) => outcome.toUpperCase())], ...rows])
}

async function importFile(
  file: string,
  { check, ...options }: ImportOptions & { check?: boolean },
): Promise<void> {
  const { checkBackup, importBackup } = await library()
  if (check) {
    const summary = await checkBackup(bytesOf(file))
    return answer(summary, () => `The export is whole.\n${describeContents(summary)}`)
  }
  const show = progress()
  const onProgress = (done: number, total: number): void => show(`${done} of ${total} records.`)
  const report = await importBackup(await connect(), () => bytesOf(file), {
    ...options,
    onProgress,
  })
  answer(report, () => describeImport(report))
  const { problems, warnings, header } = report
  for (const warning of warnings) warn(warning)
  for (const { outcome, type, name, reason } of problems.slice(0, SHOWN_PROBLEMS))
    note(
      line(
        `${outcome === 'kept' ? 'Kept' : 'Refused'} ${[type, name].join(' ').trim()}: ${reason}`,
      ),
    )
  if (problems.length > SHOWN_PROBLEMS) note('There are more, which --json lists.')
  if (problems.some(({ outcome }) => outcome === 'kept'))
    note("--overwrite replaces what was kept with the export's.")
  noteLeftOut(header)
  if (problems.length > 0) process.exitCode = EXIT.no
}

/** An import reads its file twice, so a pipe is saved first, also one with a name, as `<(…)` has. */
async function importFrom(file: string, options: ImportOptions): Promise<void> {
  const isPipe = file === STDIN || (await stat(file).catch(() => undefined))?.isFIFO()
  if (!isPipe) return importFile(file, options)
  const folder = await mkdtemp(join(tmpdir(), 'flight-import-'))
  try {
    const pipe = file === STDIN ? process.stdin : createReadStream(file)
    await pipeline(pipe, createWriteStream(join(folder, 'export')))
    await importFile(join(folder, 'export'), options)
  } finally {
    await rm(folder, { recursive: true })
  }
}

export function addBackup(program: Command): void {
  program
    .command('export')
    .description("write a tenant's settings, ended flights and trials, and usage to a file")
    .argument('[file]', 'compressed if it ends in .gz; - is standard output', STDIN)
    .option('--tenant <tenant>', 'with ADMIN_KEY: another tenant')
    .option('--force', 'replace the file if it exists')
    .action(exportTo)
  program
    .command('import')
    .description('add what an export holds; safe to run again')
    .argument('<file>', '- is standard input')
    .option('--tenant <tenant>', 'with ADMIN_KEY: import into this tenant')
    .option('--overwrite', 'replace settings that differ here')
    .option('--trust-keys', "with ADMIN_KEY: publish the other engine's receipt keys as this one's")
    .option('--no-trust-keys', "do not, even for ADMIN_KEY's own tenant")
    .option('--check', 'only check that the file is whole, with no engine')
    .action(importFrom)
}
