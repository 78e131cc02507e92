import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join, resolve } from 'node:path'
import { execa } from 'execa'
import { parse, stringify } from 'smol-toml'
import { expect, onTestFinished, test, vi } from 'vitest'
import { FlightClient } from '../../src/client/client.ts'
import { fakeCloudflare } from '../support/cloudflare.ts'
import { ADMIN_KEY, newReceiptKey } from '../support/engine.ts'

// A deploy starts wrangler up to seven times.
vi.setConfig({ testTimeout: 240_000 })

/** A copy of the built project, whose real wrangler talks only to a stand-in on loopback. */
async function project() {
  const cloudflare = await fakeCloudflare()
  const cwd = mkdtempSync(join(tmpdir(), 'flight-deploy-test-'))
  onTestFinished(async () => {
    await cloudflare.close()
    rmSync(cwd, { recursive: true })
  })
  for (const folder of ['dist/worker', 'migrations'])
    cpSync(folder, join(cwd, folder), { recursive: true })
  const config = JSON.stringify(parse(readFileSync('wrangler.toml', 'utf8')))
  // The worker is built already, and an image cannot be built without Docker.
  const kept = JSON.parse(config, (key, value) =>
    ['build', 'containers'].includes(key) ? undefined : value,
  )
  writeFileSync(join(cwd, 'wrangler.toml'), stringify(kept))
  const deploy = (env = {}, args: string[] = []) =>
    execa('tsx', [resolve('scripts/deploy.ts'), '--url', cloudflare.workerUrl, ...args], {
      cwd,
      all: true,
      reject: false,
      extendEnv: false,
      env: {
        PATH: `${resolve('node_modules/.bin')}${delimiter}${process.env.PATH}`,
        HOME: cwd,
        CLOUDFLARE_API_BASE_URL: cloudflare.apiUrl,
        CLOUDFLARE_API_TOKEN: 'stand-in',
        CLOUDFLARE_ACCOUNT_ID: 'account',
        CLOUDFLARE_CF_FETCH_ENABLED: 'false',
        WRANGLER_SEND_METRICS: 'false',
        WRANGLER_HIDE_BANNER: 'true',
        ...env,
      },
    })
  return { ...cloudflare, cwd, deploy }
}

test('a deploy makes a working engine, and another changes only the secrets that it is given', async () => {
  const { state, workerUrl, cwd, deploy } = await project()
  const first = await deploy({ OPENAI_API_KEY: 'first-provider-key', ALLOWED_HOSTS: 'example.com' })
  expect(first.exitCode, first.all).toBe(0)
  expect(first.stdout).toContain(
    'Deployed flight-engine to https://flight-engine.example.workers.dev.',
  )
  const made = { ...state.secrets }
  expect(Object.keys(made).sort()).toEqual([
    'ADMIN_KEY',
    'ALLOWED_HOSTS',
    'OPENAI_API_KEY',
    'RECEIPT_KEY',
  ])
  for (const secret of [
    made.ADMIN_KEY,
    'first-provider-key',
    JSON.parse(made.RECEIPT_KEY ?? '').d,
  ]) {
    expect(first.all).not.toContain(secret)
  }
  const keyFile = join(cwd, '.flight/deploy/flight-engine/admin-key')
  expect(statSync(keyFile).mode & 0o777).toBe(0o600)
  const client = new FlightClient({ url: workerUrl, key: readFileSync(keyFile, 'utf8') })
  expect(await client.me()).toMatchObject({ simulated: false, providers: ['openai'] })
  await client.putTemplate('kept', 'Still here. {{task}}')

  // As from another machine, which has none of the kept secrets.
  rmSync(join(cwd, '.flight'), { recursive: true })
  const given = {
    OPENAI_API_KEY: 'second-provider-key',
    PUBLIC_URL: 'https://flights.example.com',
    OTEL_EXPORTER_OTLP_ENDPOINT: `${workerUrl}/otlp`,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=collector-key',
  }
  const second = await deploy(given)
  expect(second.exitCode, second.all).toBe(0)
  expect(state.secrets).toEqual({ ...made, ...given })
  expect(state.databases).toHaveLength(1)
  expect(state.buckets).toEqual(['flight-engine'])
  expect(await client.template('kept')).toMatchObject({ key: 'kept' })
  expect(readdirSync(cwd)).not.toContain('wrangler.deploy.toml')

  state.denySecrets = true
  expect(await deploy()).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Not allowed'),
  })
  expect(state.uploads).toHaveLength(2)
})

test('--env sandbox deploys the same worker and database with the sandbox bound, and JSON unindented', async () => {
  const { state, deploy } = await project()
  const PROVIDERS = JSON.stringify({ lab: { api: 'openai', baseUrl: 'http://127.0.0.1:1/v1' } })
  const indented = PROVIDERS.replace('{', `{${' '.repeat(6000)}`)
  const result = await deploy({ PROVIDERS: indented }, ['--env', 'sandbox'])
  expect(state.secrets.PROVIDERS).toBe(PROVIDERS)
  expect(result.exitCode, result.all).toBe(0)
  expect(state.uploads).toMatchObject([{ worker: 'flight-engine' }])
  expect(state.uploads[0]?.bindings).toContainEqual(expect.objectContaining({ name: 'SANDBOX' }))
  expect(state.uploads[0]?.bindings).toContainEqual(expect.objectContaining({ name: 'BUCKET' }))
  expect(state.uploads[0]?.bindings).toContainEqual(
    expect.objectContaining({ name: 'DB', id: state.databases[0]?.uuid }),
  )
})

test('a deployment from before the bucket gets one, or is left as it was if its account lacks R2', async () => {
  const { state, workerUrl, deploy } = await project()
  state.databases.push({ name: 'flight-engine', uuid: crypto.randomUUID() })
  state.uploads.push({ worker: 'flight-engine', bindings: [] })
  state.secrets = { ADMIN_KEY, RECEIPT_KEY: newReceiptKey() }
  state.hasR2 = false
  const refused = await deploy()
  expect(refused.stderr).toContain('The engine needs R2')
  expect(refused.all).not.toContain('0000_schema.sql')
  expect(state.uploads).toHaveLength(1)

  state.hasR2 = true
  const PROVIDERS = JSON.stringify({ lab: { api: 'openai', baseUrl: `${workerUrl}/nowhere` } })
  const upgraded = await deploy({ PROVIDERS })
  expect(upgraded.exitCode, upgraded.all).toBe(0)
  expect(upgraded.stdout).toContain('Created the bucket flight-engine.')
  const client = new FlightClient({ url: workerUrl, key: ADMIN_KEY })
  const sources = [{ id: 'large', text: 'word '.repeat(100_000) }]
  const { id } = await client.launch({ task: 'Read.', model: 'lab/m', sources })
  expect((await client.plan(id)).sources).toEqual(sources)
})

test('a bad variable or an unknown environment stops it before anything is made', async () => {
  const { state, deploy } = await project()
  expect((await deploy({ PROVIDERS: '{oops' })).stderr).toContain(
    'PROVIDERS: It is not valid JSON.',
  )
  const hosts = Array.from({ length: 400 }, (_, at) => `host-${at}.example.com`).join()
  expect((await deploy({ ALLOWED_HOSTS: hosts })).stderr).toMatch(/ALLOWED_HOSTS has \d+ bytes/)
  expect((await deploy({}, ['--env', 'sandbx'])).stderr).toContain('has no [env.sandbx]')
  expect(state).toMatchObject({ databases: [], buckets: [], uploads: [] })
})

test('a deploy that adds the sandbox to any earlier one still creates the container class', () => {
  const { migrations, env } = parse(readFileSync('wrangler.toml', 'utf8'))
  const [{ class_name: className, scheduling_policy: policy }] = env.sandbox.containers
  const created = env.sandbox.migrations.findIndex((step) =>
    step.new_sqlite_classes?.includes(className),
  )
  expect(env.sandbox.migrations.slice(0, created)).toEqual(expect.arrayContaining(migrations))
  expect(policy).toBe('durable_object')
})
