import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import envPaths from 'env-paths'
import { globals } from '../options.ts'

/** The package's folder. The bundle lies in `dist/cli/`. */
export const ROOT: string = fileURLToPath(new URL('../..', import.meta.url))

/** An installed package has no `src/`, and its folder is replaced by every update. */
export function dataFolder(): string {
  const given = globals.dir || process.env.FLIGHT_DIR
  if (given) return resolve(given)
  return existsSync(join(ROOT, 'src'))
    ? join(ROOT, '.flight')
    : envPaths('flight-engine', { suffix: '' }).data
}
