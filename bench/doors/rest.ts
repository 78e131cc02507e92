import { checkBackup, exportBackup } from '../../src/client/backup.ts'
import { FlightClient } from '../../src/client/index.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf, TO_THE_END } from '../engine/fly.ts'
import { type Door, passedIn } from './door.ts'

export function restDoor({ client, url }: Engine): Door {
  return {
    run: async (request) => resultOf(await client.launch(request, TO_THE_END)),
    ultra: async (request) => resultOf(await client.ultra(request, TO_THE_END)),
    fork: async (id, from) => resultOf(await client.fork(id, { from }, TO_THE_END)),
    read: async (id) => resultOf(await client.flight(id)),
    validate: async (document) => (await client.validateTopology(document)).topology.id,
    trial: async (request) => passedIn(await client.startTrial(request, TO_THE_END)),
    search: async (q, limit) => `${(await client.flights({ q, limit })).items.length}`,
    usage: async (key) =>
      `${(await new FlightClient({ url, key }).usage({ by: 'squad' })).items.length}`,
    export: async (key) =>
      `${(await checkBackup(exportBackup(new FlightClient({ url, key })))).counts.flight}`,
    prompt: async (id, node) => `${(await client.prompt(id, { node })).exact}`,
  }
}
