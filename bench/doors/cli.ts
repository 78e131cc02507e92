import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { BackupSummary } from '../../src/client/backup.ts'
import type { Flight } from '../../src/client/index.ts'
import type { AttemptPrompt } from '../../src/contract/prompt.ts'
import type { Source } from '../../src/contract/requests.ts'
import type { Validation } from '../../src/contract/topology.ts'
import { writeSources } from '../engine/code.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf } from '../engine/fly.ts'
import { flight } from '../engine/serve.ts'
import type { Bench } from '../harness/bench.ts'
import { type Door, passedIn } from './door.ts'

const flag = (name: string, value: unknown): string[] => (value ? [`--${name}`, `${value}`] : [])

/** A new process for every command. */
export function cliDoor(bench: Bench, { url, key }: Engine): Door {
  const home = bench.folder()
  const folders = new WeakMap<Source[], string>()
  const json = async <T>(args: string[], input?: string, cwd = home, as = key): Promise<T> => {
    const env = { FLIGHT_URL: url, FLIGHT_KEY: as }
    return JSON.parse((await flight(['--json', ...args], env, { input, cwd })).stdout)
  }
  const fileOf = (name: string, text: string): string => {
    writeFileSync(join(home, name), text)
    return join(home, name)
  }
  /** A source's id is its path, so the command runs in a folder that holds them and nothing else. */
  const result = async (
    args: string[],
    task?: string,
    sources?: Source[] | null,
  ): Promise<string> => {
    if (!sources) return resultOf(await json<Flight>(args, task))
    const folder = folders.get(sources) ?? bench.folder()
    if (!folders.has(sources)) writeSources(folder, sources)
    folders.set(sources, folder)
    return resultOf(await json<Flight>([...args, '--source', '.'], task, folder))
  }
  return {
    run({ task, topologyId, sources, sourceMode, schema, rounds, continues }) {
      const options = [
        ...flag('source-mode', sourceMode),
        ...flag('schema', schema && fileOf('schema.json', JSON.stringify(schema))),
        ...flag('rounds', rounds),
        ...flag('continue', continues),
      ]
      return result(['run', '--topology', topologyId, ...options], task, sources)
    },
    ultra: ({ task, sources }) => result(['ultra'], task, sources),
    fork: (id, from) => result(['fork', id, '--from', from]),
    read: (id) => result(['show', id]),
    validate: async (document) =>
      (await json<Validation>(['topology', 'validate', '-'], document)).topology.id,
    async review({ task, repository }) {
      // It exits with 1, and so throws, unless the change is approved.
      await json(['review', '--focus', task], '', repository)
      return 'approved'
    },
    async trial({ tasks, arms }) {
      const file = fileOf(
        'tasks.jsonl',
        (tasks ?? []).map((task) => JSON.stringify(task)).join('\n'),
      )
      const topologies = arms.flatMap(({ topologyId }) => flag('topology', topologyId))
      return passedIn(await json(['trial', file, ...topologies], ''))
    },
    search: async (words, limit) =>
      `${(await json<{ items: unknown[] }>(['list', '--search', words, ...flag('limit', limit)])).items.length}`,
    usage: async (as) =>
      `${(await json<{ items: unknown[] }>(['usage', '--by', 'squad'], '', home, as)).items.length}`,
    export: async (as) =>
      `${(await json<BackupSummary>(['export', 'backup.jsonl', '--force'], '', home, as)).counts.flight}`,
    prompt: async (id, node) => `${(await json<AttemptPrompt>(['prompt', id, node])).exact}`,
  }
}
