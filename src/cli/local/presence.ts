import { closeSync, existsSync, mkdirSync, openSync, rmSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { CliError } from '../errors.ts'
import { writePrivate } from './secrets.ts'

// A server holds an operating system lock on its folder, which ends with it however it dies.
// So a crash leaves no stale lock, and nobody sends the key to whatever has the port next.
const LOCK = 'server.lock'
const ADDRESS = 'server.url'
const KEY = 'server.key'
const LOCK_TRIES = 10

export interface LocalServer {
  url: string
  key: string
}

export async function findServer(dir: string): Promise<LocalServer | null> {
  if (![LOCK, ADDRESS].every((name) => existsSync(join(dir, name)))) return null
  const { tryLock } = await import('fs-native-extensions')
  const lock = openSync(join(dir, LOCK), 'r')
  const free = tryLock(lock, { shared: true })
  closeSync(lock)
  if (free) return null
  const read = (name: string): Promise<string> => readFile(join(dir, name), 'utf8')
  return { url: await read(ADDRESS), key: await read(KEY) }
}

/** Takes the folder for the life of this process. */
export async function occupy(dir: string): Promise<void> {
  const { tryLock } = await import('fs-native-extensions')
  mkdirSync(dir, { recursive: true, mode: 0o700 })
  const lock = openSync(join(dir, LOCK), 'a+', 0o600)
  // `findServer` holds the lock for an instant, and so does a server that is dying.
  for (let tries = 1; !tryLock(lock); tries++) {
    if (tries === LOCK_TRIES) {
      const where = (await findServer(dir))?.url ?? 'it is starting'
      throw new CliError(
        'folder_in_use',
        `Another server is using ${dir} (${where}). Stop it, or give this one its own --dir.`,
      )
    }
    await sleep(50)
  }
  const withdraw = (): void => {
    for (const name of [ADDRESS, KEY]) rmSync(join(dir, name), { force: true })
  }
  withdraw()
  process.on('exit', withdraw)
}

/** Lets the other commands find this server. Returns the file that holds its key. */
export async function announce(dir: string, { url, key }: LocalServer): Promise<string> {
  await writePrivate(join(dir, KEY), key)
  await writePrivate(join(dir, ADDRESS), url)
  return join(dir, KEY)
}
