import { startChild } from '../harness/child.ts'
import type { Traffic } from './server.ts'

export interface Mock {
  url: string
  /** What it has been asked since the last call of this. */
  traffic(): Promise<Traffic>
  stop(): void
}

export async function startMock(): Promise<Mock> {
  const child = await startChild<string, null, Traffic>(new URL('server.ts', import.meta.url))
  return { url: child.greeting, traffic: () => child.ask(null), stop: child.stop }
}
