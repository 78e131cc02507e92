import type { Fly, Job } from '../harness/job.ts'
import { modelName, type Script } from '../mock/script.ts'

export interface PeerSetup {
  providerUrl: string
  databaseFile: string
}

/** Builds a job's graph once, off the clock, as an application would at start-up. */
export type Peer = (job: Job) => Fly

/** Keeps one client per model, so that no peer pays to construct one on every call. */
export function perModel<T>(create: (model: string) => T): (script: Script) => T {
  const clients = new Map<string, T>()
  return (script) => {
    const model = modelName(script)
    const client = clients.get(model) ?? create(model)
    clients.set(model, client)
    return client
  }
}
