import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import type { ServerResponse } from 'node:http'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { json } from 'node:stream/consumers'
import { listen } from './listen.ts'

interface Ask {
  id: string
  options: unknown
  ms: number
  argv: [string, ...string[]]
  input?: string
  pid: number
  signal: number
}

/** A container as far as `ctx.container` shows one: real processes, in a folder. It isolates nothing. */
export class FakeContainer {
  readonly dir = mkdtempSync(join(tmpdir(), 'flight-sandbox-'))
  readonly processes = new Map<
    number,
    { child: ChildProcess; output: PassThrough; exit: Promise<number> }
  >()
  running = true
  /** Each inactivity timeout that it was given. */
  readonly inactivityMs: number[] = []
  /** Like the real one, it is `running` before it can run anything. */
  private booted = false

  constructor(readonly options: unknown) {}

  exec({ argv: [file, ...args], input }: Ask) {
    if (!this.running) throw new Error('The container is not running.')
    if (!this.booted) {
      this.booted = true
      throw new Error('The container is still starting.')
    }
    const env = { PATH: process.env.PATH, HOME: this.dir }
    const child = spawn(file, args, { cwd: this.dir, env, detached: true })
    const output = new PassThrough()
    for (const stream of [child.stdout, child.stderr]) stream.pipe(output, { end: false })
    child.on('close', () => output.end())
    // A command need not read its input.
    child.stdin.on('error', () => {}).end(input)
    const exit = once(child, 'exit').then(
      ([code, signal]) => code ?? 128 + constants.signals[signal as NodeJS.Signals],
    )
    this.processes.set(child.pid as number, { child, output, exit })
    return child.pid
  }

  destroy() {
    if (!this.running) return
    this.running = false
    for (const pid of this.processes.keys()) {
      try {
        process.kill(-pid, 'SIGKILL')
      } catch {
        // Its whole group has ended.
      }
    }
    rmSync(this.dir, { recursive: true, force: true })
  }
}

/** The Node half of the stand-in. `sandbox-object.ts` is the half in workerd. */
export async function startStandIn() {
  const containers: FakeContainer[] = []
  const byObject = new Map<string, FakeContainer>()
  const platform = { full: false, dropsRenewals: false }

  async function act(action: string, ask: Ask, response: ServerResponse) {
    const container = byObject.get(ask.id)
    const target = container?.processes.get(ask.pid)
    if (action === 'start' && !platform.full) {
      const started = new FakeContainer(ask.options)
      containers.push(started)
      byObject.set(ask.id, started)
    }
    if (action === 'destroy') container?.destroy()
    if (action === 'inactivity') container?.inactivityMs.push(ask.ms)
    if (action === 'renew' && platform.dropsRenewals) throw new Error('The flight is out of reach.')
    if (action === 'kill') target?.child.kill(ask.signal)
    if (action === 'exit') return target?.exit
    if (action === 'exec') {
      if (!container) throw new Error('There is no container instance to be had.')
      return container.exec(ask)
    }
    if (action === 'output') {
      response.flushHeaders()
      target?.output.pipe(response)
    }
    return null
  }

  const server = await listen(async (request, response) => {
    const ask = (await json(request)) as Ask
    const [status, body] = await act(request.url?.slice(1) ?? '', ask, response).then(
      (result) => [200, JSON.stringify(result)] as const,
      (error) => [500, error.message] as const,
    )
    if (response.headersSent) return
    response.writeHead(status, { running: String(byObject.get(ask.id)?.running) }).end(body)
  })
  return {
    url: server.url,
    containers,
    platform,
    stop() {
      for (const container of containers) container.destroy()
      server.stop()
    },
  }
}
