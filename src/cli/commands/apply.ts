import type { Command } from 'commander'
import { plural } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { Patch } from '../../contract/patch.ts'
import { Problem } from '../../contract/problem.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { laterRuns } from '../../flight-log/standing.ts'
import { isNewerThanChecks } from '../../flight-log/unchecked.ts'
import { hashBytes } from '../../util/hash.ts'
import { quote } from '../../util/suggest.ts'
import { messageOf } from '../../util/text.ts'
import { connect } from '../connect.ts'
import { CliError, EXIT, report } from '../errors.ts'
import { answer, warn } from '../terminal/print.ts'
import { line } from '../terminal/text.ts'

interface ApplyOptions {
  node?: string
  repository: string
  force?: boolean
}

/** Why this work should not be used, or null if nothing speaks against it. */
function objection(flight: Flight, patch: Patch, node: FlightNode | undefined): string | null {
  if (!isOver(flight)) return 'The flight has not ended'
  if (flight.status !== 'landed') return `The flight ended as ${flight.status}`
  if (flight.verdict === 'rejected') return 'The work was rejected'
  if (flight.simulated) return 'The flight was simulated'
  if (flight.patch && patch.hash !== flight.patch.hash)
    return "This is not the patch of the flight's output"
  if (isNewerThanChecks(flight, patch)) return 'No test or checker saw this patch'
  if (flight.patch) return null
  // A flight can land without an item or a candidate that was rejected, or whose checks failed.
  for (let at = node; at; at = at.group === undefined ? undefined : findNode(flight, at.group)) {
    if (at.verdict === 'rejected') return `The work of ${quote(at.nodeId)} was rejected`
    if (at.status !== 'done') return `${quote(at.nodeId)} did not finish`
    if (laterRuns(flight, at).length > 0) return 'A later round replaced this work'
  }
  return null
}

/** What each flight of a chain of follow-ups started from, the latest first, back to one that was deleted. */
async function* earlierPatches(client: FlightClient, last: Flight): AsyncGenerator<Uint8Array> {
  let flight: Flight | undefined = last
  while (flight?.startsFrom) {
    yield await client.patch(flight.id, { of: 'start' })
    if (!flight.continues) return
    flight = await client.flight(flight.continues).catch((error) => {
      if (error instanceof Problem && error.code === 'not_found') return undefined
      throw error
    })
  }
}

async function apply(id: string, { node, repository, force }: ApplyOptions): Promise<void> {
  const { gitIn, hasCommit, lineOf } = await import('../git.ts')
  const { applyPatch } = await import('../apply-patch.ts')
  // From a subfolder, `git apply` passes over the files outside it, and says nothing.
  const root = await lineOf(gitIn(repository)(['rev-parse', '--show-toplevel'])).catch((error) => {
    const detail = `Run this in the git repository, or name it with --repository (${messageOf(error)}).`
    throw new CliError('no_repository', detail)
  })
  const git = gitIn(root, [], process.env)
  const client = await connect()
  const bytes = await client.patch(id, { node })
  const flight = await client.flight(id)
  const maker = node === undefined ? undefined : findNode(flight, node)
  const { patch } = maker ?? flight
  if (patch?.hash !== (await hashBytes(bytes)))
    throw new CliError('bad_patch', 'The patch that came does not match its hash. Try again.')
  const { base } = patch
  const why =
    objection(flight, patch, maker) ??
    ((await hasCommit(git, base)) ? null : `The work starts from ${base}, which ${root} lacks`)
  if (why && !force) {
    report(new CliError('not_applied', `${why}, so nothing was applied. --force applies it.`))
    process.exitCode = EXIT.no
    return
  }
  const files = await applyPatch(git, root, bytes, earlierPatches(client, flight))
  const head = await lineOf(git(['rev-parse', 'HEAD'])).catch(() => null)
  if (head !== base)
    warn(`The work was done and checked on ${base.slice(0, 12)}, which is not HEAD.`)
  answer({ ...patch, repository: root, files }, () =>
    [`Changed ${plural(files.length, 'file')} in ${line(root)}:`, ...files.map(line)].join('\n  '),
  )
}

export function addApply(program: Command): void {
  program
    .command('apply <id>')
    .description("apply a flight's patch to your files: all of it, or none")
    .option('-C, --repository <folder>', 'the git repository', '.')
    .option('--node <id>', "this node's patch, and not that of the flight's output")
    .option('--force', 'even if the work was rejected, unchecked, simulated or not finished')
    .action(apply)
}
