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
    const path = mkdtempSync(join(tmpdir(), 'flight-bench-'))
    this.afterwards(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 }))
    return path
  }

  afterwards(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup)
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup()
  }
}
