import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Mock } from '../mock/mock.ts'

export interface Settings {
  /** Fewer flights and shorter warm-ups: for tuning, not for quoting. */
  quick: boolean
  peers: boolean
}

/** Measures one thing, and returns its tables as Markdown. */
export type Suite = (bench: Bench) => Promise<string>

const remove = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 5 })

// A full database is near a gigabyte, so even an interrupted run leaves nothing behind.
const SCRATCH = mkdtempSync(join(tmpdir(), 'flight-bench-'))
process.once('exit', () => remove(SCRATCH))
process.once('SIGINT', () => process.exit(130))

/** One suite's surroundings. Whatever the suite starts is stopped when it ends. */
export class Bench {
  readonly #cleanups: (() => unknown)[] = []

  constructor(
    readonly settings: Settings,
    readonly mock: Mock,
  ) {}

  /** The amount for a full run, or for a quick one. */
  size(full: number, quick: number): number {
    return this.settings.quick ? quick : full
  }

  folder(): string {
    const path = mkdtempSync(join(SCRATCH, 'suite-'))
    this.afterwards(() => remove(path))
    return path
  }

  /** Returns a way to clean up sooner. Either way, it is done once. */
  afterwards(cleanup: () => unknown): () => Promise<void> {
    let done: Promise<unknown> | undefined
    const once = async (): Promise<void> => {
      done ??= Promise.resolve(cleanup())
      await done
    }
    this.#cleanups.push(once)
    return once
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup()
  }
}
