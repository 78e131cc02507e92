import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { execaNode, type Options, type ResultPromise } from 'execa'
import type { Bench } from '../harness/bench.ts'
import { connect, type Engine, ROOT, variablesFor } from './engine.ts'

type Command = ResultPromise<{ node: true }>

/** Runs the built `flight` with only `env`, so that no real provider's key can reach it. */
export function flight(args: string[], env: Record<string, string>, options?: Options): Command {
  const main = join(ROOT, 'dist/cli/main.js')
  return execaNode(main, args, {
    ...options,
    env,
    extendEnv: false,
    nodeOptions: [],
    ipc: false,
  }) as Command
}

/** Starts `flight serve` as a user would. With no `dir`, its storage is new. */
export async function serve(bench: Bench, dir: string = bench.folder()): Promise<Engine> {
  const variables = variablesFor(bench)
  const server = flight(['serve', '--port', '0', '--dir', dir], variables, {
    stderr: 'inherit',
    reject: false,
  })
  const stop = async (): Promise<void> => {
    server.kill()
    await server
  }
  bench.afterwards(stop)
  const url = await new Promise<string>((resolve, reject) => {
    createInterface(server.stdout).on('line', (line) => {
      const [address] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? []
      if (address) resolve(address)
    })
    server.once('exit', () => reject(new Error('flight serve ended without serving')))
  })
  return connect(url, variables, stop)
}
