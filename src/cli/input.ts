import { createReadStream, existsSync, lstatSync, statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { getSystemErrorMap } from 'node:util'
import { getStreamAsBuffer, MaxBufferError } from 'get-stream'
import { fileText } from '../contract/file-text.ts'
import { formatBytes } from '../contract/limits.ts'
import { byteLength, messageOf } from '../util/text.ts'
import { CliError } from './errors.ts'

/** In place of a file or a task. */
export const STDIN = '-'

/** How long a pipe may stay silent before it is taken for one that a CI job never closes. */
const SILENCE_MS = 2000

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory()
}

/** Whether anything comes on standard input. What does come is used up. */
export async function hasInput(): Promise<boolean> {
  const { stdin } = process
  if (stdin.isTTY) return false
  const chunks = stdin[Symbol.asyncIterator]()
  const silence = sleep(SILENCE_MS, { done: true }, { ref: false })
  const { done } = await Promise.race([chunks.next(), silence])
  stdin.destroy()
  return !done
}

/** True of a link to nowhere too, which the shell's `*` gives like any file. */
export function isThere(path: string): boolean {
  try {
    return Boolean(lstatSync(path))
  } catch {
    return false
  }
}

function textOf(name: string, bytes: Uint8Array): string {
  try {
    return fileText(name, bytes)
  } catch (error) {
    throw new CliError('not_text', messageOf(error))
  }
}

export function unreadable(name: string, error: unknown): CliError {
  const { code, errno = 0 } = error as NodeJS.ErrnoException
  if (code === 'EISDIR') return new CliError('unreadable', `${name} is a folder. Name files.`)
  const reason = getSystemErrorMap().get(errno)?.[1] ?? messageOf(error)
  return new CliError('unreadable', `Cannot read ${name}: ${reason}.`)
}

/** A file, or standard input, as text of at most `limit` bytes. An endless one is not read to its end. */
export async function readText(path: string, what: string, limit: number): Promise<string> {
  const name = path === STDIN ? 'Standard input' : path
  const tooLarge = new CliError(
    'too_large',
    `${name} is too large: ${what} is limited to ${formatBytes(limit)}.`,
  )
  const stream = path === STDIN ? process.stdin : createReadStream(path)
  // Limits count UTF-8, and a UTF-16 file can be twice that, after its byte-order mark.
  const bytes = await getStreamAsBuffer(stream, { maxBuffer: 2 * limit + 2 }).catch((error) => {
    if (error instanceof MaxBufferError) throw tooLarge
    throw unreadable(name, error)
  })
  const text = textOf(name, bytes)
  if (byteLength(text) > limit) throw tooLarge
  return text
}

/** An empty pipe is refused, or a failed `git diff |` would have the instruction alone approved. */
export async function readPiped(what: string, limit: number): Promise<string> {
  const text = await readText(STDIN, what, limit)
  if (/\S/.test(text)) return text
  throw new CliError('usage', `Give ${what}: standard input is empty.`)
}
