import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { execa, type Options } from 'execa'

export const MAIN = resolve('dist/cli/main.js')

/** Polls until `look` gives something. A test's own time limit is what ends a wait in vain. */
export async function until<T>(look: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (;;) {
    const seen = await look()
    if (seen) return seen
    await sleep(25)
  }
}

/** Runs the real `flight` as a user's shell would, with nothing of this machine's settings. */
export class Shell {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), 'flight-cli-')))
  readonly env: Record<string, string | undefined>
  readonly #children = new Set<{ kill(): boolean } & Promise<unknown>>()

  constructor(
    env: Record<string, string | undefined> = {},
    private readonly program: [string, ...string[]] = [process.execPath, MAIN],
  ) {
    const { home } = this
    this.env = { PATH: process.env.PATH, HOME: home, FLIGHT_DIR: join(home, 'data'), ...env }
  }

  /** Await it for the result, or watch `printed` while it runs. */
  flight(args: string[], options: Pick<Options, 'input' | 'env'> = {}) {
    const [file, ...before] = this.program
    const child = execa(file, [...before, ...args], {
      cwd: this.home,
      input: options.input ?? '',
      env: { ...this.env, ...options.env },
      extendEnv: false,
      reject: false,
    })
    const printed = { out: '', err: '' }
    child.stdout.on('data', (chunk) => {
      printed.out += chunk
    })
    child.stderr.on('data', (chunk) => {
      printed.err += chunk
    })
    this.#children.add(child)
    return Object.assign(child, { printed })
  }

  async json(args: string[], options?: Pick<Options, 'input' | 'env'>) {
    return JSON.parse((await this.flight([...args, '--json'], options)).stdout)
  }

  /** Writes a file where the commands run, and gives its name. */
  write(name: string, content: string | Uint8Array): string {
    writeFileSync(join(this.home, name), content)
    return name
  }

  /** A line for `sh`, in which `"$NODE" "$MAIN"` is the command. */
  sh(line: string) {
    const env = { ...this.env, NODE: process.execPath, MAIN }
    return execa('sh', ['-c', line], { cwd: this.home, env, extendEnv: false, reject: false })
  }

  /** `flight serve` on a free port, once it is up. */
  async serve(args: string[] = [], env: Options['env'] = {}) {
    const child = this.flight(['serve', '--json', '--port', '0', ...args], { env })
    await until(() => child.printed.out.includes('\n') || child.exitCode !== null)
    const facts = JSON.parse(child.printed.out || '{}')
    if (!facts.url) throw new Error(`It did not start: ${child.printed.out}${child.printed.err}`)
    return { ...facts, child } as Record<'url' | 'dir' | 'curl' | 'console' | 'keyFile', string> & {
      child: typeof child
    }
  }

  async close(): Promise<void> {
    for (const child of this.#children) child.kill()
    await Promise.all(this.#children)
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 })
  }
}

/** A process that has died but has not been collected by its parent counts as gone. */
async function isRunning(pid: number | string): Promise<boolean> {
  const { stdout } = await execa({ reject: false })`ps -o stat= -p ${pid}`
  return /^\s*[^Z\s]/.test(stdout)
}

export async function untilGone(pids: (number | string)[]): Promise<void> {
  for (const pid of pids) await until(async () => !(await isRunning(pid)))
}
