import { writeFile } from 'node:fs/promises'
import { type Command, Option } from 'commander'
import { plural } from '../../client/amounts.ts'
import { LIMITS } from '../../contract/limits.ts'
import { parse } from '../../contract/parse.ts'
import { FlightRequest } from '../../contract/requests.ts'
import { Severity } from '../../contract/review.ts'
import { quote, suggest } from '../../util/suggest.ts'
import { messageOf } from '../../util/text.ts'
import { connect } from '../connect.ts'
import { CliError, EXIT, explain } from '../errors.ts'
import { foldEvents } from '../follow.ts'
import { collect, named } from '../options.ts'
import { type OrderOptions, settingsOf, sourcesOf } from '../order.ts'
import type { Change } from '../review/change.ts'
import { asMarkdown } from '../review/markdown.ts'
import {
  emptyReport,
  type FailOn,
  flightReport,
  incompleteReport,
  omission,
  type Report,
} from '../review/report.ts'
import { asSarif } from '../review/sarif.ts'
import { asText } from '../review/text.ts'
import { totals } from '../terminal/describe.ts'
import { answer, note } from '../terminal/print.ts'
import { inert, line } from '../terminal/text.ts'
import { announce, showPlan, withSettingOptions } from './launch.ts'

const FORMATS = { text: asText, markdown: asMarkdown, sarif: asSarif }
type Format = keyof typeof FORMATS

const EXIT_CODES: Record<Report['outcome'], number> = {
  passed: 0,
  empty: 0,
  failed: EXIT.no,
  incomplete: EXIT.error,
}

interface Options extends OrderOptions {
  topology: string
  format: Format
  failOn: FailOn
  write?: string[]
  exclude?: string[]
  focus?: string
  dryRun?: boolean
  quiet?: boolean
  idempotencyKey?: string
}

/** The files that `--write` names, each with its format. */
function targetsOf({ write }: Options): [Format, string][] {
  return Object.entries(named('--write', write, String) ?? {}).map(([format, file]) => {
    if (Object.hasOwn(FORMATS, format)) return [format as Format, file]
    throw new CliError(
      'usage',
      `${quote(format)} is not a format. ${suggest(format, Object.keys(FORMATS))}`,
    )
  })
}

async function save(report: Report, targets: [Format, string][]): Promise<void> {
  for (const [format, file] of targets) {
    await writeFile(file, `${inert(FORMATS[format](report))}\n`).catch((error) => {
      throw new CliError('unwritable', `Cannot write ${quote(file)}: ${messageOf(error)}`)
    })
  }
}

/** Null after a dry run. */
async function fly(
  change: Change,
  request: FlightRequest,
  options: Options,
): Promise<Report | null> {
  const { quiet, dryRun, idempotencyKey, failOn } = options
  const client = await connect()
  if (!quiet) note(line(`${plural(change.files.length, 'file')} to review in ${change.title}.`))
  if (dryRun) {
    for (const one of change.leftOut) note(line(omission(one)))
    showPlan(await client.dryRun(request))
    return null
  }
  const launched = await client.launch(request, { idempotencyKey })
  if (!quiet) announce(launched)
  const flight = await foldEvents(client, launched.id, quiet)
  if (!quiet) note(totals(flight))
  return flightReport(change, flight, failOn)
}

async function review(ref: string | undefined, options: Options): Promise<void> {
  const { topology: topologyId, focus, exclude = [], dryRun } = options
  const targets = dryRun ? [] : targetsOf(options)
  let change: Change = { title: ref ?? 'the change', files: [], leftOut: [], sources: [] }
  let report: Report | null
  try {
    const settings = settingsOf(options)
    const { sources: background } = await sourcesOf(options)
    const { readChange } = await import('../review/change.ts')
    change = await readChange(ref, exclude, LIMITS.sources - background.length)
    // Written first, so that a bad path costs nothing and a run that is cut off leaves no old report.
    await save(incompleteReport(change, 'The review did not finish.'), targets)
    const ids = new Set(change.sources.map(({ id }) => id))
    const sources = [...change.sources, ...background.filter(({ id }) => !ids.has(id))]
    const task = [`Review ${change.title}.`, focus].filter(Boolean).join('\n\n')
    const request = parse(FlightRequest, { ...settings, topologyId, task, sources })
    report = ids.size > 0 ? await fly(change, request, options) : emptyReport(change)
  } catch (error) {
    await save(incompleteReport(change, explain(error).message), targets)
    throw error
  }
  if (!report) return
  process.exitCode = EXIT_CODES[report.outcome]
  const printed = FORMATS[options.format](report)
  answer(report, () => printed)
  await save(report, targets)
}

export function addReview(program: Command): void {
  withSettingOptions(
    program
      .command('review')
      .description('review a change in this git repository, and exit by what is found')
      .argument(
        '[ref]',
        'a branch, a range or a commit (default: the work since the default branch)',
      )
      .addOption(
        new Option('--format <format>', 'what is printed')
          .choices(Object.keys(FORMATS))
          .default('text'),
      )
      .option('--write <format=file>', 'also write the report to a file; repeatable', collect)
      .addOption(
        new Option('--fail-on <severity>', 'exit 1 on a finding at least this grave')
          .choices([...Severity.options, 'never'])
          .default('high'),
      )
      .option('--exclude <path>', 'a file, folder or quoted glob to leave out; repeatable', collect)
      .option('--focus <text>', 'what the change is for, or what to look at')
      .option('-t, --topology <id>', 'your own copy of the preset', 'review-v1')
      .option('-q, --quiet', 'show no progress'),
  ).action(review)
}
