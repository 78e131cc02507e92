import { existsSync, readdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** A database of one page has no table. */
const PAGE_BYTES = 4096

/**
 * workerd leaves an empty database behind for each object that has emptied itself, and version 0.1.0
 * had an object for every flight. Call it only while no workerd uses the folder.
 */
export function pruneEmptyObjects(dir: string): void {
  const objects = join(dir, 'do')
  if (!existsSync(objects)) return
  const names = new Set(readdirSync(objects, { recursive: true }) as string[])
  for (const name of names) {
    // What a database holds may all be in its write-ahead log.
    if (!name.endsWith('.sqlite') || names.has(`${name}-wal`)) continue
    const path = join(objects, name)
    if (statSync(path).size <= PAGE_BYTES) rmSync(path)
  }
}
