import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Flight } from '../../src/client/index.ts'
import type { Validation } from '../../src/contract/topology.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf } from '../engine/fly.ts'
import { flight } from '../engine/serve.ts'
import type { Door } from './door.ts'

/** A new process for every command, run in `folder`. */
export function cliDoor({ url, key }: Engine, folder: string): Door {
  const json = async <T>(args: string[], input?: string): Promise<T> => {
    const env = { FLIGHT_URL: url, FLIGHT_KEY: key }
    return JSON.parse((await flight(['--json', ...args], env, { input, cwd: folder })).stdout)
  }
  const result = async (args: string[], input?: string): Promise<string> =>
    resultOf(await json<Flight>(args, input))
  return {
    run: ({ task, topologyId }) => result(['run', '--topology', topologyId], task),
    ultra({ task, sources }) {
      // A source's id is its path.
      for (const { id, text } of sources ?? []) writeFileSync(join(folder, id), text)
      return result(['ultra', ...(sources ?? []).flatMap(({ id }) => ['--source', id])], task)
    },
    fork: (id, from) => result(['fork', id, '--from', from]),
    read: (id) => result(['show', id]),
    validate: async (document) =>
      (await json<Validation>(['topology', 'validate', '-'], document)).topology.id,
  }
}
