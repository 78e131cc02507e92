// Installs the package as its users do, outside the checkout, and uses it. It needs the npm registry.
import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { execa } from 'execa'
import { Shell } from '../support/cli.ts'

const CONSUMER = `
import { type Flight, FlightClient, verifyReceipt } from 'flight-engine'

export async function check(url: string, key: string, id: string): Promise<boolean> {
  const client = new FlightClient({ url, key })
  const flight: Flight = await client.flight(id)
  // @ts-expect-error The declarations are real ones, and not \`any\`.
  flight.status satisfies number
  const jwks = await client.jwks()
  return (await verifyReceipt({ ...(await client.receipt(id)), jwks, flight })).valid
}
`

// What `npm run` adds to the environment would make the installs part of this project.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|config_local)/.test(name),
  ),
)
const run = (cwd: string) => execa({ cwd, env, extendEnv: false })

/** The working tree as a new repository, so that what is checked is what would be committed. */
async function snapshot(folder: string): Promise<void> {
  const { stdout } = await execa`git ls-files -z --cached --others --exclude-standard`
  for (const file of stdout.split('\0').filter((name) => existsSync(name))) {
    await cp(file, join(folder, file))
  }
  const git = run(folder)
  await git`git init --quiet`
  await git`git add --all`
  await git`git -c user.name=check -c user.email=check@example.com -c commit.gpgSign=false commit --quiet -m snapshot`
}

async function use(app: string, spec: string): Promise<void> {
  await mkdir(app)
  await writeFile(join(app, 'package.json'), '{"type":"module"}')
  await run(app)`npm install --no-audit --no-fund ${spec}`
  const installed = join(app, 'node_modules/flight-engine')
  const schema = JSON.parse(await readFile(join(installed, 'dist/topology.schema.json'), 'utf8'))
  assert.ok(schema.properties.nodes)

  const shell = new Shell({ FLIGHT_DIR: undefined }, [join(app, 'node_modules/.bin/flight')])
  try {
    const first = await shell.serve()
    assert.ok(first.dir.startsWith(shell.home), `The data belongs at home, not in ${first.dir}.`)
    assert.match(await (await fetch(first.url)).text(), /<html/)
    const flown = await shell.json(['run', '-t', 'debate-v1', 'Plan a move to a new database.'])
    assert.equal(flown.status, 'landed')
    first.child.kill()
    assert.equal((await first.child).exitCode, 0)

    const { url, keyFile } = await shell.serve()
    assert.deepEqual(await shell.json(['show', flown.id]), flown)
    const example = join(installed, 'examples/runner/script.yaml')
    assert.equal((await shell.flight(['runner', example, '--check'])).exitCode, 0)

    await writeFile(join(app, 'consumer.ts'), CONSUMER)
    await run(app)`${resolve('node_modules/.bin/tsc')} --strict --module nodenext consumer.ts`
    const { check } = await import(pathToFileURL(join(app, 'consumer.js')).href)
    assert.equal(await check(url, await readFile(keyFile, 'utf8'), flown.id), true)
  } finally {
    await shell.close()
  }
  console.log(`ok: ${spec} serves, flies, restarts and reads the flight back`)
}

const scratch = await mkdtemp(join(tmpdir(), 'flight-package-'))
try {
  await execa`npm pack --pack-destination ${scratch}`
  const { name, version } = JSON.parse(await readFile('package.json', 'utf8'))
  await use(join(scratch, 'from-tarball'), join(scratch, `${name}-${version}.tgz`))
  await snapshot(join(scratch, 'repository'))
  await use(join(scratch, 'from-git'), `git+${pathToFileURL(join(scratch, 'repository'))}`)
} finally {
  await rm(scratch, { recursive: true, force: true })
}
