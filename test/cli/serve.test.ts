import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import pidtree from 'pidtree'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { FlightClient } from '../../src/client/client.ts'
import { Shell, until, untilGone } from '../support/cli.ts'
import { listen } from '../support/listen.ts'

let shell: Shell
beforeEach(() => {
  shell = new Shell()
})
afterEach(() => shell.close())

const portOf = (url: string) => new URL(url).port

/** Some other program on a loopback port, which notes what it is sent. */
async function stranger(port = 0) {
  const heard: (string | undefined)[] = []
  const { url, stop } = await listen((request, response) => {
    heard.push(request.headers.authorization)
    response.writeHead(404).end()
  }, port)
  onTestFinished(stop)
  return { heard, url }
}

test('the printed curl line lands a flight, the printed address signs in once, and no key is printed', async () => {
  const dir = join(shell.home, "it's $HOME")
  const server = shell.flight(['serve', '--port', '0', '--dir', dir])
  const curl = await until(() => /^curl .*/m.exec(server.printed.out)?.[0])
  expect(JSON.parse((await execa('sh', ['-c', curl])).stdout)).toMatchObject({
    status: 'landed',
    simulated: true,
  })
  const [, url = '', ticket = ''] = /(http\S+)\/#ticket=(\S+)/.exec(server.printed.out) ?? []
  await new FlightClient({ url }).redeemTicket(ticket)
  await expect(new FlightClient({ url }).redeemTicket(ticket)).rejects.toMatchObject({
    status: 401,
  })
  expect(server.printed.out).toContain('a simulator')
  expect(server.printed.out).not.toContain(readFileSync(join(dir, 'admin-key'), 'utf8'))
  expect(server.printed.err).toBe('')
  for (const file of ['admin-key', 'receipt-key.json', 'server.key']) {
    expect(statSync(join(dir, file)).mode & 0o777).toBe(0o600)
  }
})

test.each(['SIGINT', 'SIGTERM'] as const)(
  '%s stops everything cleanly, and the next server has the same keys and flights',
  async (signal) => {
    const first = await shell.serve()
    const flight = await shell.json(['run', 'Say hello.'])
    const [keys, key] = [await shell.json(['keys', 'public']), readFileSync(first.keyFile, 'utf8')]
    const family = await pidtree(first.child.pid as number)
    first.child.kill(signal)
    expect(await first.child).toMatchObject({ exitCode: 0, stderr: '' })
    await untilGone(family)
    expect(await shell.json(['list'])).toMatchObject({ code: 'no_engine' })

    const { url } = await shell.serve()
    expect(await new FlightClient({ url, key }).flight(flight.id)).toEqual(flight)
    expect(await shell.json(['keys', 'public'])).toEqual(keys)
  },
)

test('after kill -9 no workerd is left, and a new server lands the flight that was in the air', async () => {
  const first = await shell.serve()
  const { id } = await shell.json(['run', '--detach', '-t', 'debate-v1', 'Plan a migration.'])
  const family = await pidtree(first.child.pid as number)
  first.child.kill('SIGKILL')
  await untilGone(family)
  await shell.serve(['--port', portOf(first.url)])
  expect(await shell.json(['watch', id])).toMatchObject({ id, status: 'landed' })
})

test('in a folder that others can read, they can read no flight', async () => {
  const dir = join(shell.home, 'open')
  mkdirSync(dir, { mode: 0o755 })
  await shell.serve(['--dir', dir])
  await shell.json(['run', '--dir', dir, 'Say hello.'])
  const names = readdirSync(dir, { recursive: true }) as string[]
  expect(names).toContainEqual(expect.stringMatching(/\.sqlite$/))
  expect(
    names.filter((name) => statSync(join(dir, name), { throwIfNoEntry: false })?.mode & 0o077),
  ).toEqual([])
})

test('a second server on one folder is refused, and the first is still found', async () => {
  const { url } = await shell.serve()
  const second = await shell.flight(['serve', '--port', '0'])
  expect(second.exitCode).toBe(2)
  expect(second.stderr).toContain(`Another server is using ${shell.env.FLIGHT_DIR} (${url})`)
  expect(await shell.json(['list'])).toEqual({ items: [], nextCursor: null })
})

test('a busy port is named', async () => {
  const port = portOf((await stranger()).url)
  expect(await shell.flight(['serve', '--port', port])).toMatchObject({
    exitCode: 2,
    stderr: `error: Port ${port} is in use. Choose another with --port.`,
  })
})

test('a bad variable stops the server with the reason', async () => {
  const result = await shell.flight(['serve', '--port', '0'], { env: { PROVIDERS: '{oops' } })
  expect(result).toMatchObject({ exitCode: 2, stdout: '' })
  expect(result.stderr).toMatch(/^error: .*PROVIDERS: It is not valid JSON\.$/)
})

test("a provider's key picks a model, and the shell's ADMIN_KEY is used but not kept", async () => {
  const key = 'an-admin-key-from-the-shell'
  const server = await shell.serve([], { ADMIN_KEY: key, ANTHROPIC_API_KEY: 'never-sent-anywhere' })
  expect(server).toMatchObject({ simulated: false, model: expect.stringMatching(/^anthropic\//) })
  expect(await new FlightClient({ url: server.url, key }).me()).toMatchObject({ scope: 'admin' })
  expect(await shell.json(['list'])).toMatchObject({ items: [] })
  server.child.kill()
  await server.child
  expect(await execa({ reject: false })`grep -r ${key} ${server.dir}`).toMatchObject({
    exitCode: 1,
  })
})

test('the local key goes to no other address, nor to what takes the port of a dead server', async () => {
  const { url, child } = await shell.serve()
  const other = await stranger()
  expect(await shell.json(['list', '--url', other.url])).toMatchObject({ code: 'no_key' })
  expect(await shell.json(['list'], { env: { FLIGHT_URL: other.url } })).toMatchObject({
    code: 'no_key',
  })
  expect(
    await shell.json(['list', '--url', `${url}/`], { env: { FLIGHT_URL: other.url } }),
  ).toEqual({ items: [], nextCursor: null })
  expect(await shell.json(['list'], { env: { FLIGHT_KEY: 'wrong' } })).toMatchObject({
    code: 'unauthorized',
  })
  const family = await pidtree(child.pid as number)
  child.kill('SIGKILL')
  await untilGone(family)
  // A killed process is gone from the list a moment before its sockets are closed.
  const heir = await vi.waitFor(() => stranger(Number(portOf(url))), 30_000)
  expect(await shell.json(['list'])).toMatchObject({ code: 'no_engine' })
  expect([...other.heard, ...heir.heard]).toEqual([])
})
