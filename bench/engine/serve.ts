import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { execa, type ResultPromise } from 'execa'
import type { Bench } from '../harness/bench.ts'
import { connect, type Engine, ROOT, type Variables, variablesFor } from './engine.ts'

type Command = ResultPromise<{ extendEnv: false }>

/** Runs the built `flight` without the shell's variables, so no real provider's key reaches it. */
export function flight(
  args: string[],
  variables: Record<string, string>,
  options?: { input?: string; cwd?: string },
): Command {
  const env = { PATH: process.env.PATH, ...variables }
  return execa(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args], {
    ...options,
    env,
    extendEnv: false,
  })
}

/** Keeps a lasting command until the suite ends. Returns a way to stop it sooner. */
export function stopAfterwards(bench: Bench, command: Command): () => Promise<void> {
  const ended = Promise.allSettled([command])
  return bench.afterwards(() => {
    command.kill()
    return ended
  })
}

export interface Served extends Engine {
  pid: number
  /** `kill -9`. */
  crash(): Promise<void>
}

/** Starts `flight serve` as a user would. With no `dir`, its storage is new. */
export async function serve(
  bench: Bench,
  dir: string = bench.folder(),
  variables: Variables = variablesFor(bench),
): Promise<Served> {
  const server = flight(['serve', '--port', '0', '--dir', dir], variables)
  const stop = stopAfterwards(bench, server)
  server.stderr.on('data', (text) => process.stderr.write(text))
  const url = await new Promise<string>((resolve, reject) => {
    createInterface(server.stdout).on('line', (line) => {
      const [address] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? []
      if (address) resolve(address)
    })
    server.once('exit', () => reject(new Error('flight serve ended without serving')))
  })
  const crash = (): Promise<void> => {
    server.kill('SIGKILL')
    return stop()
  }
  return { ...(await connect(url, variables, stop)), pid: server.pid as number, crash }
}
