import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import pLimit from 'p-limit'
import { formatBytes, LIMITS } from '../../contract/limits.ts'

export interface Repository {
  path: string
  ref: string
}

/** Where one task runs. */
export interface Workspace {
  folder: string
  /** All that it occupies on disk. */
  paths: string[]
  /** What the agent changed, or nothing if there is no repository. */
  diff(): Promise<string>
  remove(): Promise<void>
}

export const TOO_LARGE = `over the ${formatBytes(LIMITS.outputBytes)} that a node may return`

/** Git reads every worktree's record when it adds one, and fails on one that is half there. */
const oneAtATime = pLimit(1)

/** Git runs filters that an agent can set up, so it gets none of the runner's secrets either. */
async function git(folder: string, args: string[]): Promise<string> {
  const { PATH, HOME, XDG_CONFIG_HOME } = process.env
  const result = await execa('git', ['-C', folder, ...args], {
    env: { PATH, HOME, XDG_CONFIG_HOME },
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    stripFinalNewline: false,
    maxBuffer: { stdout: LIMITS.outputBytes },
  })
  if (result.isMaxBuffer) throw new Error(`The diff is ${TOO_LARGE}.`)
  if (result.failed) throw new Error(`git: ${result.stderr?.trim() || result.originalMessage}`)
  return result.stdout
}

export async function commitOf({ path, ref }: Repository): Promise<string> {
  const args = ['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`]
  const commit = await git(path, args).catch((error: Error) => {
    throw new Error(`${path} has no commit at ${ref} (${error.message}).`)
  })
  return commit.trim()
}

const erase = (path: string): Promise<void> =>
  rm(path, { recursive: true, force: true, maxRetries: 3 })

async function checkOut(workspace: Workspace, repository: Repository): Promise<void> {
  const { folder, paths } = workspace
  const base = await commitOf(repository)
  await oneAtATime(() =>
    git(repository.path, ['worktree', 'add', '--detach', '--no-checkout', folder, base]),
  )
  // Read now: afterwards, the folder's `.git` says whatever the agent left there.
  const record = (await git(folder, ['rev-parse', '--absolute-git-dir'])).trimEnd()
  const inside = (...args: string[]): Promise<string> =>
    git(folder, [`--git-dir=${record}`, `--work-tree=${folder}`, ...args])
  paths.push(record)
  workspace.remove = async () => {
    await oneAtATime(() => erase(record))
    await erase(folder)
  }
  // The index against the first commit covers new files and the agent's own commits alike.
  workspace.diff = async () => {
    await inside('add', '--all')
    const format = ['--patch', '--binary', '--find-renames']
    return inside('-c', 'core.quotePath=false', 'diff-index', '--cached', ...format, base, '--')
  }
  await inside('reset', '--hard', '--quiet', '--no-recurse-submodules')
}

/** Runs `work` in a fresh folder, or a fresh worktree of `repository`, and then removes it. */
export async function inWorkspace<T>(
  repository: Repository | null,
  work: (workspace: Workspace) => Promise<T>,
  onLeftover: (error: unknown) => void,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'flight-task-'))
  const workspace: Workspace = {
    folder,
    paths: [folder],
    diff: async () => '',
    remove: () => erase(folder),
  }
  try {
    if (repository) await checkOut(workspace, repository)
    return await work(workspace)
  } finally {
    // Finished work is not thrown away over a folder that will not go.
    await workspace.remove().catch(onLeftover)
  }
}
