#!/usr/bin/env node
import { Command, CommanderError } from 'commander'
import manifest from '../../package.json' with { type: 'json' }
import { addApply } from './commands/apply.ts'
import { addBackup } from './commands/backup.ts'
import { addDecide } from './commands/decide.ts'
import { addFlights } from './commands/flights.ts'
import { addHelp } from './commands/help.ts'
import { addKeys } from './commands/keys.ts'
import { addLaunch } from './commands/launch.ts'
import { addPrompt } from './commands/prompt.ts'
import { addReceipts } from './commands/receipts.ts'
import { addReview } from './commands/review.ts'
import { addRunner } from './commands/runner.ts'
import { addServe } from './commands/serve.ts'
import { addTenants } from './commands/tenants.ts'
import { addTopology } from './commands/topology.ts'
import { addTrial } from './commands/trial.ts'
import { addUsage } from './commands/usage.ts'
import { addWebhooks } from './commands/webhooks.ts'
import { CliError, report } from './errors.ts'
import { globals } from './options.ts'

const program = new Command('flight')
  .description(manifest.description)
  .version(manifest.version)
  .option('--url <url>', 'the engine (default: FLIGHT_URL, or the local server)')
  .option('--dir <folder>', "the local server's data (default: FLIGHT_DIR, or the usual place)")
  .option('--json', 'print JSON, errors included')
  .addHelpText('after', '\nFLIGHT_KEY is the bearer key. The local server needs none.')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: () => {} })
  .exitOverride()
  .hook('preAction', () => void Object.assign(globals, program.opts()))

for (const add of [
  addServe,
  addLaunch,
  addReview,
  addTrial,
  addFlights,
  addPrompt,
  addApply,
  addDecide,
  addTopology,
  addKeys,
  addTenants,
  addUsage,
  addWebhooks,
  addReceipts,
  addBackup,
  addRunner,
  addHelp,
]) {
  add(program)
}

// A reader such as `head` may leave early. That is no fault, and it is no approval either.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
})

try {
  await program.parseAsync()
} catch (error) {
  // The line may have been refused before `--json` was reached.
  globals.json ??= process.argv.includes('--json')
  if (!(error instanceof CommanderError)) report(error)
  else if (error.exitCode !== 0) {
    const helped = error.code === 'commander.help'
    report(new CliError('usage', helped ? 'Name a command.' : error.message.replace('error: ', '')))
  }
}
