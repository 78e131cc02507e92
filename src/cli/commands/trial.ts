import { type Command, Option } from 'commander'
import { usd } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import type { TrialExport } from '../../client/trial-export.ts'
import { LIMITS } from '../../contract/limits.ts'
import { everyPage, gather } from '../../contract/paging.ts'
import { type TrialResult, TrialStatus } from '../../contract/trial.ts'
import type { AdoptRequest, TrialQuery } from '../../contract/trial-request.ts'
import { quote, suggest } from '../../util/suggest.ts'
import { clip } from '../../util/text.ts'
import { connect } from '../connect.ts'
import { CliError } from '../errors.ts'
import { isThere } from '../input.ts'
import { collect, dollars, wholeNumber } from '../options.ts'
import { answer, listing, note, paint, warn } from '../terminal/print.ts'
import { line, moment } from '../terminal/text.ts'
import {
  describeAdoption,
  describeDryRun,
  describeResult,
  describeTrial,
} from '../trial/describe.ts'
import type { FollowOptions } from '../trial/follow.ts'
import type { RequestOptions } from '../trial/request.ts'
import { withTagOptions } from './launch.ts'

// The parsers of CSV and YAML, and the live progress, are loaded only by the commands that use them.

interface RunOptions extends RequestOptions, FollowOptions {
  dryRun?: boolean
  detach?: boolean
  idempotencyKey?: string
}

/** `run` is the default command, so a slip in another's name comes here as a file's. */
function checkWords({ args: [first = '', stray], parent }: Command): void {
  if (/^[a-z]+$/.test(first) && !isThere(first)) {
    const hint = suggest(first, parent?.commands.map((command) => command.name()) ?? [])
    throw new CliError('usage', `${quote(first)} is neither a file nor a command. ${hint}`)
  }
  if (stray === undefined) return
  const advice = 'Give one file of tasks, and a -t, --model or --judge before each value.'
  throw new CliError('usage', `${quote(stray)} is one word too many. ${advice}`)
}

async function run(file: string | undefined, options: RunOptions, command: Command): Promise<void> {
  checkWords(command)
  const request = await (await import('../trial/request.ts')).requestOf(file, options)
  const client = await connect()
  if (options.dryRun) {
    const plan = await client.dryRunTrial(request)
    return answer(plan, () => describeDryRun(plan))
  }
  const { followTrial } = await import('../trial/follow.ts')
  const trial = await client.startTrial(request, { idempotencyKey: options.idempotencyKey })
  const arms = trial.arms.map(({ name }) => name).join(', ')
  if (!options.quiet) note(paint('bold', line(`Trial ${trial.id} of ${arms}`)))
  if (!options.detach) return followTrial(client, trial, options)
  for (const warning of trial.warnings) warn(warning)
  answer(trial, () => trial.id)
}

async function watch(id: string, options: FollowOptions): Promise<void> {
  const client = await connect()
  const { followTrial } = await import('../trial/follow.ts')
  await followTrial(client, await client.trial(id), options)
}

async function list({ limit, status }: TrialQuery): Promise<void> {
  const client = await connect()
  const page = await gather((paging) => client.trials({ status, ...paging }), limit)
  const rows = page.items.map((trial) => [
    trial.id,
    moment(trial.createdAt),
    trial.status,
    `${trial.tasks.counted}/${trial.tasks.total}`,
    usd(trial.costUsd),
    trial.recommended,
    clip(trial.name ?? trial.arms.map(({ name }) => name).join(', '), 48),
  ])
  const headings = ['TRIAL', 'STARTED', 'STATUS', 'TASKS', 'COST', 'RECOMMENDED', 'OF']
  answer(page, () => listing(headings, rows, 'No trials.'))
  if (page.nextCursor) note(`These are the newest ${limit}. --limit shows more.`)
}

function resultsOf(client: FlightClient, id: string): Promise<TrialResult[]> {
  return everyPage((paging) => client.trialResults(id, paging))
}

async function show(id: string, { task }: { task?: string }): Promise<void> {
  const client = await connect()
  if (task === undefined) {
    const trial = await client.trial(id)
    for (const warning of trial.warnings) warn(warning)
    return answer(trial, () => describeTrial(trial))
  }
  const results = await resultsOf(client, id)
  const result = results.find(({ taskId }) => taskId === task)
  if (result) return answer(result, () => describeResult(result))
  const hint = suggest(
    task,
    results.map(({ taskId }) => taskId),
  )
  throw new CliError('not_found', `No task ${quote(task)} of this trial has ended. ${hint}`)
}

async function exportTrial(id: string): Promise<void> {
  const client = await connect()
  const { trialCsv } = await import('../../client/trial-export.ts')
  const whole: TrialExport = { trial: await client.trial(id), results: await resultsOf(client, id) }
  if (whole.trial.status === 'running') warn('The trial is running. These are its tasks so far.')
  answer(whole, () => trialCsv(whole.results))
}

async function adopt(id: string, options: AdoptRequest & { all?: boolean }): Promise<void> {
  const { all, ...request } = options
  const { arm, saveAs, ...tags } = request
  // A forgotten --squad would send every squad's work to one squad's winner.
  if (!all && Object.keys(tags).length === 0)
    throw new CliError('usage', 'Say whose flights, such as --squad payments, or give --all.')
  const adoption = await (await connect()).adoptTrial(id, request)
  for (const warning of adoption.warnings) warn(warning)
  answer(adoption, () => describeAdoption(adoption))
}

function withFollowOptions(command: Command): Command {
  const failOn = new Option('--fail-on <finding>', 'exit 1 if an arm is this against the first')
  return command
    .addOption(failOn.choices(['worse', 'inconclusive']).conflicts(['detach', 'dryRun']))
    .option('-q, --quiet', 'show no progress')
}

function addRun(trial: Command): void {
  const command = trial
    .command('run', { isDefault: true })
    .description('fly every task on every arm, and say which to use (the default)')
    .argument('[tasks]', 'a file of CSV, JSON Lines or YAML; - is standard input')
    .allowExcessArguments()
    .option('-t, --topology <id>', 'an arm; repeatable, and the first is the baseline', collect)
    .addOption(new Option('--arms <file>', 'the arms, in YAML or JSON').conflicts('topology'))
    .option(
      '--recent <count>',
      'in place of a file: the tasks of the newest flights that have the tags',
      wholeNumber(1, LIMITS.recentTasks),
    )
    .option('--model <provider/model>', 'for every arm; repeat it to compare models', collect)
    .option('--effort <level>', 'for every arm that sets none', collect)
    .option('--max-output-tokens <count>', 'for every arm that sets none', collect)
    .option('--schema <file>', 'a JSON Schema that every result must fit')
    .option('--tool <name>', 'for every arm; repeatable', collect)
    .option('--grader <file>', 'JavaScript that passes or fails each output')
    .option('--judge <provider/model>', 'compares what code cannot grade; repeatable', collect)
    .option('--criteria <text>', 'what the judges should value')
    .option('--budget <usd>', 'a hard ceiling on the whole trial', dollars)
    .option(
      '--concurrency <count>',
      'the most flights at once',
      wholeNumber(1, LIMITS.trialConcurrency),
    )
    .option('--name <name>', 'shown in lists')
    .option('--idempotency-key <key>', 'a repeat under this key gets the first trial')
    .option('--dry-run', 'show the calls and the most that they can cost')
    .option('-d, --detach', "print the trial's id and return")
  withFollowOptions(withTagOptions(command)).action(run)
}

export function addTrial(program: Command): void {
  const trial = program
    .command('trial')
    .description('compare topologies, models or efforts on your own tasks')
    .addHelpText(
      'after',
      '\nExample: flight trial tasks.csv -t solo-v1 -t debate-v1\n`flight help trial run` lists its options.',
    )
  addRun(trial)
  withFollowOptions(trial.command('watch <id>'))
    .description('follow a trial to its end and print the result')
    .action(watch)
  trial
    .command('list')
    .description('list trials, newest first')
    .option('-n, --limit <count>', 'how many', wholeNumber(1, 100_000), 20)
    .addOption(new Option('--status <status>').choices(TrialStatus.options))
    .action(list)
  trial
    .command('show <id>')
    .description('show a trial as it stands')
    .option('--task <id>', "one task's outputs, with the reasons for their grades")
    .action(show)
  trial
    .command('export <id>')
    .description('print every task and output as CSV, or with --json as JSON')
    .action(exportTrial)
  withTagOptions(trial.command('adopt <id>'))
    .description('route the flights that have these tags to the recommended arm')
    .addOption(
      new Option('--all', 'route every flight that no other route takes').conflicts([
        'squad',
        'project',
        'priority',
        'label',
      ]),
    )
    .option('--arm <name>', 'another arm than the recommended one')
    .option('--save-as <id>', "the topology to save an arm's own settings in")
    .action(adopt)
  trial
    .command('cancel <id>')
    .description('stop a trial, and show what it had counted')
    .action(async (id: string) => {
      const cancelled = await (await connect()).cancelTrial(id)
      answer(cancelled, () => describeTrial(cancelled))
    })
  trial
    .command('delete <id>')
    .description('delete an ended trial')
    .action(async (id: string) => {
      await (await connect()).deleteTrial(id)
      answer({ id, deleted: true }, () => line(`${id}: deleted`))
    })
}
