import { appendFileSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { Shell } from '../support/cli.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { node, useRig } from '../support/rig.ts'

const rig = useRig()
let shell: Shell
beforeAll(() => {
  shell = new Shell({ FLIGHT_URL: rig.engine.url, FLIGHT_KEY: ADMIN_KEY })
})
afterAll(() => shell.close())

const topology = (...args: string[]) => shell.flight(['topology', ...args])
const refused = (words: string) => ({ exitCode: 2, stderr: expect.stringContaining(words) })

test('a file from `show` replaces only the version that it came from', async () => {
  const id = await rig.save({ nodes: [node('a')] })
  const { stdout } = await topology('show', id)
  const ours = shell.write('ours.yaml', `\uFEFF${stdout.replaceAll('\n', '\r\n')}`)
  const theirs = shell.write('theirs.yaml', stdout)
  for (const version of [2, 3]) {
    appendFileSync(join(shell.home, ours), `\r\n# Edit ${version}`)
    expect((await topology('push', ours)).stdout).toContain(`as version ${version}`)
  }
  expect(readFileSync(join(shell.home, ours), 'utf8')).toContain(`only version 3 of ${id}.\r\n`)
  expect(await topology('push', theirs)).toMatchObject(refused('saved as version 3'))
  expect((await topology('push', theirs, '--force')).stdout).toContain('version 4')

  await rig.client.archiveTopology(id)
  expect(await topology('push', theirs)).toMatchObject(refused('archived'))
  await topology('push', shell.write('archived.yaml', (await topology('show', id)).stdout))
  expect(await rig.client.topology(id)).toMatchObject({ version: 5, archived: false })

  const copy = shell.write('copy.yaml', stdout.replace(`id: ${id}`, 'id: copy'))
  expect((await topology('push', copy)).stdout).toBe('Saved copy as version 1.')
  expect((await topology('push', copy)).stdout).toBe('copy is unchanged at version 1.')
})

test('archive names the routes in its way, and takes a version', async () => {
  const id = await rig.save({ nodes: [node('a')] })
  await rig.client.putRoutes([{ squad: 'web', topologyId: id }])
  expect(await topology('archive', id)).toMatchObject(refused('the route for squad "web"'))
  expect(await topology('archive', id, '--force', '--if-version', '2')).toMatchObject(
    refused('version 1'),
  )
  expect((await topology('archive', id, '--force')).exitCode).toBe(0)
})

test("a first comment that names a version is the author's, unless `show` wrote it", async () => {
  const yaml = '# version 7\nid: seventh\nname: N\nkind: solo\nnodes: [{ nodeId: a, role: worker }]'
  await topology('push', shell.write('seventh.yaml', yaml))
  await topology('push', shell.write('shown.yaml', (await topology('show', 'seventh')).stdout))
  expect(await rig.client.topology('seventh')).toMatchObject({ version: 1, yaml })
})

test('comments outlive a push, a show and a push, and stay with their version', async () => {
  const yaml =
    '# Ask Ana first.\nid: noted\nname: N\nkind: solo # For now.\nnodes: [{ nodeId: a, role: worker }]'
  await topology('push', shell.write('noted.yaml', yaml))
  await topology('push', shell.write('again.yaml', (await topology('show', 'noted')).stdout))
  const second = await rig.client.topology('noted')
  expect(second).toMatchObject({ version: 1, yaml })
  const echo = shell.write('echo.json', JSON.stringify(second))
  expect((await topology('push', echo)).stdout).toContain('unchanged')
  await rig.client.updateTopology('noted', { ...second, name: '# Renamed' })
  const { items } = await rig.client.topologyVersions('noted')
  expect(items.map((version) => version.yaml)).toEqual([undefined, yaml])
  expect((await topology('show', 'noted')).stdout).toContain('Renamed')
})

const file = (id: string, fields = '', more = '') =>
  `id: ${id}\nname: N\nkind: solo\nnodes: [{ nodeId: a, role: worker, ${fields} }]\n${more}`
function folder(name: string, files: Record<string, string>) {
  mkdirSync(join(shell.home, name, 'parts'), { recursive: true })
  for (const [path, text] of Object.entries(files)) shell.write(join(name, path), text)
  return name
}
const read = (path: string) => readFileSync(join(shell.home, path), 'utf8')

test('a folder is pushed in the order of use, whole or not at all, and only where it has changed', async () => {
  const files = {
    'a.yaml': file('outer', 'use: middle'),
    'b.yml': file('middle', 'use: inner@1'),
    'parts/c.yaml': file('inner'),
    'routes.json': '{"items": []}',
    '.draft.yaml': '{',
  }
  folder('git', { ...files, 'y.yaml': file('outer'), 'z.yaml': file('z', 'modle: x') })
  const { errors } = await shell.json(['topology', 'push', 'git'])
  expect(errors).toMatchObject([
    { file: 'git/y.yaml', line: 1 },
    { file: 'git/z.yaml', line: 4 },
  ])
  folder('git', { 'y.yaml': file('y'), 'z.yaml': file('z', 'promptTemplateKey: lost') })
  expect(await topology('push', 'git')).toMatchObject(refused('git/z.yaml, line 4'))
  await expect(rig.client.topology('inner')).rejects.toMatchObject({ status: 404 })

  folder('git', { 'z.yaml': file('z') })
  expect((await topology('push', 'git', '--dry-run')).stdout).toContain('Would save inner')
  const pushed = async () =>
    (await shell.json(['topology', 'push', 'git'])).items.map((one) => `${one.id} ${one.change}`)
  expect((await pushed()).slice(0, 3)).toEqual(['inner created', 'middle created', 'outer created'])
  folder('git', {
    'a.yaml': `\uFEFF${files['a.yaml'].replaceAll('\n', '\r\n')}`,
    'z.yaml': file('z', '', '# Why.'),
  })
  expect((await pushed()).filter((line) => !line.endsWith('unchanged'))).toEqual(['z updated'])
  expect((await topology('versions', 'z')).stdout).toMatch(/^2 .* operator +N$/m)
})

test('validate needs no engine, and asks one that is at hand', async () => {
  const offline = (path: string) =>
    shell.flight(['topology', 'validate', path], { env: { FLIGHT_URL: '', FLIGHT_KEY: '' } })
  const named = shell.write(
    'named.yaml',
    file('named', 'promptTemplateKey: lost, tools: [mcp:docs]'),
  )
  expect(await offline(named)).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('without an engine'),
  })
  expect(await topology('validate', named)).toMatchObject(refused('Unknown template "lost"'))
  folder('loop', { 'a.yaml': file('a', 'use: b'), 'b.yaml': file('b', 'use: a') })
  expect(await offline('loop')).toMatchObject(refused('a → b → a'))
})

test('pull keeps comments and x- keys, and loses no edit that was never pushed', async () => {
  const { key, client } = await rig.engine.key('admin', 'ada', 'puller')
  const run = (...args: string[]) =>
    shell.flight(['topology', ...args], { env: { FLIGHT_KEY: key } })
  const noted = file('noted', '', '# Ask Ana.\n')
  await client.createTopology(noted)
  await client.createTopology(file('own', 'x-why: null', 'x-owner: { Role: Judge, size: "3" }'))
  await run('pull', 'pulled')
  expect(read('pulled/noted.yaml')).toBe(noted)
  expect(read('pulled/own.yaml')).toMatch(/x-owner:\s+Role: Judge\s+size: "3"[\s\S]*x-why: null/)
  expect((await run('push', 'pulled')).stdout).not.toContain('Saved')

  await client.updateTopology('noted', `${noted}# From the console.\n`)
  shell.write('pulled/own.yaml', file('own', '', '# Mine.'))
  expect(await run('pull', 'pulled')).toMatchObject(refused('pulled/own.yaml has changes'))
  expect(read('pulled/noted.yaml')).toBe(noted)
  await run('push', 'pulled/own.yaml')
  await run('pull', 'pulled')
  expect(read('pulled/noted.yaml')).toContain('From the console')
})
