import { execa } from 'execa'

export interface GitOptions {
  input?: Uint8Array
  env?: Record<string, string>
  /** More output than this is a `GitOverflow`. */
  maxBytes?: number
}

export class GitOverflow extends Error {}

/** Runs git with these arguments, and gives its standard output. */
export type Git = (args: string[], options?: GitOptions) => Promise<Buffer>

/** Git runs filters that an agent can set up, so it gets none of this process's secrets. */
export function gitIn(folder: string, before: string[] = [], variables: object = {}): Git {
  return async (args, { input = new Uint8Array(), env, maxBytes = 2 ** 30 } = {}) => {
    const { PATH, HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = process.env
    const result = await execa('git', ['-C', folder, ...before, ...args], {
      env: { PATH, HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, ...variables, ...env },
      extendEnv: false,
      input,
      encoding: 'buffer',
      reject: false,
      stripFinalNewline: false,
      maxBuffer: { stdout: maxBytes },
    })
    if (result.isMaxBuffer) throw new GitOverflow('git printed too much.')
    if (!result.failed) return Buffer.from(result.stdout)
    const said = `${Buffer.from(result.stderr ?? [])}`.trim()
    throw new Error(`git: ${said || result.originalMessage || `exit ${result.exitCode}`}`)
  }
}

/** `git apply`, with the user's settings about whitespace, which would change the work, turned off. */
export const APPLY: string[] = ['-c', 'apply.ignoreWhitespace=no', 'apply', '--whitespace=nowarn']

export async function lineOf(output: Promise<Buffer>): Promise<string> {
  return `${await output}`.replace(/\n$/, '')
}

// A file's name is bytes, which need not be UTF-8. As Latin-1 they pass through a string unchanged.

/** The fields of output that `-z` asked for. */
export async function fieldsOf(output: Promise<Buffer>): Promise<string[]> {
  return (await output).toString('latin1').split('\0').slice(0, -1)
}

/** Input for a command that was given `-z`. */
export function asInput(fields: string[]): GitOptions {
  return { input: Buffer.from(fields.map((field) => `${field}\0`).join(''), 'latin1') }
}

/** Those of the blobs that are within `maxBytes`, by their ids. A process for each would take seconds. */
export async function blobsOf(
  git: Git,
  ids: string[],
  maxBytes: number,
): Promise<Map<string, Buffer>> {
  const ask = (option: string, some: string[]): Promise<Buffer> =>
    git(['cat-file', option], { input: Buffer.from(some.map((id) => `${id}\n`).join('')) })
  const heads = `${await ask('--batch-check', ids)}`.matchAll(/^(\w+) blob (\d+)\n/gm)
  const fitting = [...heads].filter(([, , size]) => Number(size) <= maxBytes)
  const output = await ask(
    '--batch',
    fitting.map(([, id = '']) => id),
  )
  let at = 0
  return new Map(
    fitting.map(([head, id = '', size]) => {
      // Each blob comes after the same line, and before a line break.
      const start = at + head.length
      at = start + Number(size) + 1
      return [id, output.subarray(start, at - 1)]
    }),
  )
}

/** A name from `fieldsOf`, as text. */
export function readable(name: string): string {
  return `${Buffer.from(name, 'latin1')}`
}

export function succeeds(output: Promise<unknown>): Promise<boolean> {
  return output.then(
    () => true,
    () => false,
  )
}

export function hasCommit(git: Git, commit: string): Promise<boolean> {
  return succeeds(git(['rev-parse', '--verify', '--end-of-options', `${commit}^{commit}`]))
}
