import { formatBytes } from '../../contract/limits.ts'
import { within } from '../deadline.ts'
import { SANDBOX } from '../limits.ts'
import { Excerpt } from './excerpt.ts'

export interface Command {
  argv: string[]
  stdin?: string
  seconds: number
}

export interface Finished {
  /** Standard output and standard error together. */
  output: string
  /** Why it did not succeed, or null if it did. */
  failure: string | null
}

const WORKSPACE = '/workspace'
/** Tells `timeout` that the time is up. */
const SIGALRM = 14
const KILL_GRACE_MS = 5000
const DRAIN_MS = 1000

/**
 * `exec` has no timeout, and `kill` reaches one process only, so a command runs under coreutils'
 * `timeout`, which kills its whole process group. If even that fails, the container is destroyed.
 */
export async function runProcess(container: Container, command: Command): Promise<Finished> {
  const limitMs = command.seconds * 1000
  const startedAt = Date.now()
  const process = await container.exec(
    ['timeout', '--signal=KILL', String(command.seconds), ...command.argv],
    {
      cwd: WORKSPACE,
      stdin: command.stdin === undefined ? undefined : new Blob([command.stdin]).stream(),
      stderr: 'combined',
    },
  )
  const excerpt = new Excerpt(SANDBOX.keptBytes)
  const reader = process.stdout?.getReader()
  const drain = async (): Promise<void> => {
    for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
      excerpt.add(read.value)
      if (excerpt.bytes > SANDBOX.printedBytes) return process.kill(SIGALRM)
    }
  }
  const drained = Promise.allSettled([drain()])

  const exitCode = await within(limitMs + KILL_GRACE_MS, process.exitCode)
  const late = Date.now() - startedAt >= limitMs
  if (exitCode === undefined) await container.destroy()
  // A process left in the background may hold the output open for ever.
  await within(DRAIN_MS, drained)
  await Promise.allSettled([reader?.cancel()])

  const output = excerpt.text()
  if (excerpt.bytes > SANDBOX.printedBytes) {
    return { output, failure: `Killed: it printed more than ${formatBytes(SANDBOX.printedBytes)}.` }
  }
  if (exitCode === 0) return { output, failure: null }
  return { output, failure: late ? `Killed after ${command.seconds} s.` : `Exit code ${exitCode}.` }
}
