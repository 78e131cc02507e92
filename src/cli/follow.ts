import type { Command } from 'commander'
import type { FlightClient } from '../client/client.ts'
import type { Flight } from '../contract/flight.ts'
import { reduce } from '../flight-log/reduce.ts'
import { isBypassed } from '../flight-log/standing.ts'
import { isApprovalStale, isNewerThanChecks } from '../flight-log/unchecked.ts'
import { EXIT } from './errors.ts'
import { lostLines, outcomeLines, rejections, standing, totals } from './terminal/describe.ts'
import { answer, note, paint, warn } from './terminal/print.ts'
import { startProgress, waitNotices } from './terminal/progress.ts'
import { line } from './terminal/text.ts'

export interface FollowOptions {
  gate?: boolean
  quiet?: boolean
  /** Printed with the flight under `--json`. */
  added?: object
}

export function withFollowOptions(command: Command): Command {
  return command
    .option('--gate', 'exit 0 only on an approval that was not simulated')
    .option('-q, --quiet', 'show no progress, only a failure, a rejection or a wait for a person')
}

export async function foldEvents(
  client: FlightClient,
  id: string,
  quiet?: boolean,
): Promise<Flight> {
  // Even when quiet, a wait is told: one of days would look like a hang.
  const progress = quiet ? waitNotices() : await startProgress()
  const leave = (): void => {
    progress.close()
    note(
      line(`The flight goes on. See it with \`flight watch ${id}\`, or \`flight cancel ${id}\`.`),
    )
    process.exit(EXIT.interrupted)
  }
  process.once('SIGINT', leave)
  let flight: Flight | null = null
  try {
    for await (const event of client.events(id)) {
      flight = reduce(flight, event)
      progress.update(flight, event)
    }
  } finally {
    process.off('SIGINT', leave)
    progress.close()
  }
  return flight as Flight
}

/** Why a gate stays shut, or null if it opens. */
function objection(flight: Flight): string | null {
  const { status, verdict, simulated, nodes, patch } = flight
  if (status !== 'landed') return `the flight ended as ${status}`
  if (verdict === null && nodes.some(isBypassed)) return 'nobody voted on the branch that was taken'
  if (verdict === null) return 'this topology gives no verdict'
  if (verdict === 'rejected') return 'the work was rejected'
  if (patch && isNewerThanChecks(flight, patch))
    return 'an agent changed the work after its last check'
  return simulated ? 'the approval was simulated' : null
}

/** Shows a flight to its end, prints its result, and sets the exit code. */
export async function follow(
  client: FlightClient,
  id: string,
  { gate, quiet, added }: FollowOptions,
): Promise<void> {
  const flight = await foldEvents(client, id, quiet)
  const landed = flight.status === 'landed'
  const shut = gate ? objection(flight) : null
  if (!landed || shut) process.exitCode = EXIT.no
  const good = landed && flight.verdict !== 'rejected' && !isApprovalStale(flight)
  if (!quiet || !good) {
    const head = `${paint(good ? 'green' : 'red', standing(flight))}: ${totals(flight)}`
    // Progress has shown each ballot already.
    note([head, ...outcomeLines(flight), ...(quiet ? rejections(flight) : [])].join('\n'))
  } else for (const text of lostLines(flight)) warn(text)
  if (shut) note(paint('red', `The gate is shut: ${shut}.`))
  answer({ ...flight, ...added }, () => flight.output ?? '')
}
