import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Shell } from '../support/cli.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { listen } from '../support/listen.ts'
import { useRig } from '../support/rig.ts'

const rig = useRig({ variables: { ALLOWED_HOSTS: '127.0.0.1' } })
const shell = new Shell({ FLIGHT_KEY: ADMIN_KEY })
const got = []
const receiver = await listen(async (request, response) => {
  got.push({ body: await text(request), headers: request.headers })
  if (request.url === '/revoked') response.writeHead(404).end('no_service')
  else response.end('ok')
})

beforeAll(() => {
  shell.env.FLIGHT_URL = rig.engine.url
})
afterAll(async () => {
  receiver.stop()
  await shell.close()
})

const webhooks = (args: string, input?: string | Uint8Array) =>
  shell.flight(['webhooks', ...args.split(' ')], { input })

test("a chat's address is read from a file as Windows saves it, and never printed", async () => {
  const input = Buffer.from(`\ufeff${receiver.url}/chat-token \r\n`, 'utf16le')
  const made = await webhooks(
    'create - --format slack --name releases --on waiting --squad web',
    input,
  )
  expect((await webhooks('test releases')).stdout).toBe('Delivered. It answered 200.')
  expect(receiver.paths).toEqual(['/chat-token'])
  const { stdout } = await webhooks('list')
  expect(stdout).toMatch(/^wh_\w+ +releases +slack +waiting +web +http:\S+\/… +delivered 2/m)
  expect(made.stdout + made.stderr + stdout).not.toContain('chat-token')
  expect((await webhooks('delete release')).stderr).toContain('"releases"')
  expect((await webhooks('delete releases')).exitCode).toBe(0)
  expect((await rig.client.webhooks()).items).toEqual([])
})

test("a program's secret is printed once, and a test that fails exits 2 with the reason", async () => {
  const { stdout: secret } = await webhooks(`create ${receiver.url}/revoked --name ci`)
  const { exitCode, stderr } = await webhooks('test ci')
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('404. It said no_service.')])
  const { body, headers } = got.at(-1)
  expect(new Webhook(secret).verify(body, headers)).toMatchObject({ type: 'webhook.test' })
})

test('a file of several addresses is refused, and is not joined into one', async () => {
  const { exitCode, stderr } = await webhooks('create -', `${receiver.url}/a\n${receiver.url}/b\n`)
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('one address')])
})
