import { setTimeout as sleep } from 'node:timers/promises'
import { createLogUpdate } from 'log-update'
import { elapsed } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import { isPassing } from '../../client/http.ts'
import type { Trial } from '../../contract/trial.ts'
import { CliError, EXIT } from '../errors.ts'
import { answer, note, paint, warn } from '../terminal/print.ts'
import { canRedraw } from '../terminal/progress.ts'
import { line } from '../terminal/text.ts'
import { describeTrial, standing } from './describe.ts'
import { type FailOn, objection } from './gate.ts'

export interface FollowOptions {
  failOn?: FailOn
  quiet?: boolean
}

interface Progress {
  update(trial: Trial): void
  close(): void
}

const WAIT_SECONDS = 2
const RECONNECTS = 90
const BAR_WIDTH = 20

const doneShare = ({ tasks }: Trial): number => (tasks.counted + tasks.leftOut) / tasks.total

function liveProgress(): Progress {
  const draw = createLogUpdate(process.stderr, { showCursor: true })
  return {
    update(trial): void {
      const bar = '█'.repeat(Math.floor(doneShare(trial) * BAR_WIDTH)).padEnd(BAR_WIDTH, '░')
      const text = `${standing(trial)}, ${elapsed(trial.createdAt, null)} ${trial.waiting ?? ''}`
      draw(`${paint('cyan', bar)} ${line(text)}`)
    },
    close: () => draw.clear(),
  }
}

/** A line at each tenth, for logs. Even when quiet, a wait is told: it would look like a hang. */
function plainProgress(quiet?: boolean): Progress {
  let told = { tenth: 0, waiting: null as string | null }
  return {
    update(trial): void {
      const now = { tenth: Math.floor(doneShare(trial) * 10), waiting: trial.waiting }
      if (!quiet && now.tenth > told.tenth) note(standing(trial))
      if (now.waiting && now.waiting !== told.waiting) note(line(now.waiting))
      told = now
    },
    close(): void {},
  }
}

const goesOn = (id: string): string =>
  line(
    `The trial goes on. See it with \`flight trial watch ${id}\`, or \`flight trial cancel ${id}\`.`,
  )

/** The trial a moment later, across a restart of the engine. */
async function lookAgain(client: FlightClient, id: string): Promise<Trial> {
  for (let failures = 0; failures < RECONNECTS; failures++) {
    try {
      return await client.trial(id, { wait: WAIT_SECONDS })
    } catch (error) {
      if (!isPassing(error)) throw error
    }
    await sleep(1000)
  }
  throw new CliError('unreachable', `Lost the engine. ${goesOn(id)}`)
}

async function untilEnded(client: FlightClient, first: Trial, quiet?: boolean): Promise<Trial> {
  const progress = !quiet && canRedraw() ? liveProgress() : plainProgress(quiet)
  const leave = (): void => {
    progress.close()
    note(goesOn(first.id))
    process.exit(EXIT.interrupted)
  }
  process.once('SIGINT', leave)
  try {
    let trial = first
    for (; trial.status === 'running'; trial = await lookAgain(client, trial.id))
      progress.update(trial)
    return trial
  } finally {
    process.off('SIGINT', leave)
    progress.close()
  }
}

/** Shows a trial to its end, prints its result, and sets the exit code. */
export async function followTrial(
  client: FlightClient,
  first: Trial,
  { failOn, quiet }: FollowOptions,
): Promise<void> {
  for (const warning of first.warnings) warn(warning)
  const trial = await untilEnded(client, first, quiet)
  for (const warning of trial.warnings) if (!first.warnings.includes(warning)) warn(warning)
  const failure = failOn && objection(trial, failOn)
  if (failure || trial.status === 'cancelled' || trial.tasks.counted === 0)
    process.exitCode = EXIT.no
  answer(trial, () => describeTrial(trial))
  if (failure) note(paint('red', line(`The trial fails: ${failure}.`)))
}
