// `flight topology validate`, `push` and `pull`: topologies that are kept in files.
import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { FlightClient } from '../client/client.ts'
import { describeCalls } from '../client/nodes.ts'
import { yamlOf } from '../client/topology-yaml.ts'
import { everyPage } from '../contract/paging.ts'
import { Problem } from '../contract/problem.ts'
import type { Pushed } from '../contract/push.ts'
import { type StoredTopology, type Validation, writtenOf } from '../contract/topology.ts'
import { callCounter } from '../topology/calls.ts'
import { checkUses, type ReadFile, readFiles } from '../topology/files.ts'
import { shapeOf } from '../topology/shape.ts'
import { isUnchanged } from '../topology/unchanged.ts'
import { usedBy } from '../topology/uses.ts'
import { messageOf } from '../util/text.ts'
import { connect } from './connect.ts'
import { CliError, explain } from './errors.ts'
import { isFolder, isThere, STDIN } from './input.ts'
import { answer, note, warn } from './terminal/print.ts'
import { line } from './terminal/text.ts'
import { filesIn, gatherFiles } from './topology-files.ts'
import { markedState, moveMark, unmarked } from './topology-mark.ts'

export interface WriteOptions {
  ifVersion?: number
  force?: boolean
}

/** With every check that needs no engine. A topology that no file holds is taken to be stored. */
async function readLocally(paths: string[]): Promise<ReadFile[]> {
  const files = readFiles(await gatherFiles(paths), {})
  const used = files.flatMap(({ topology }) => usedBy(topology))
  checkUses(files, new Map(used.map((id) => [id, { id, nodes: [] }])))
  return files
}

/** The files go as they are on disk, so that a fault's line is right. */
function checkOnEngine(client: FlightClient, files: ReadFile[]): Promise<Pushed> {
  return client.pushTopologies(
    files.map(({ name, text }) => ({ name, text })),
    { dryRun: true },
  )
}

/** One file gives one result, and a folder a list, however few files it has. */
async function show<T>(
  paths: string[],
  items: T[],
  json: (item: T) => unknown,
  describe: (item: T) => string,
): Promise<void> {
  const isOne = paths.length === 1 && !isFolder(paths[0] as string)
  answer(isOne ? json(items[0] as T) : { items: items.map(json) }, () =>
    items.map(describe).join('\n'),
  )
}

/** A file that is a copy of a preset is valid, though it cannot be pushed under that id. */
const NO_VERDICT = ['no_engine', 'no_key', 'unreachable', 'reserved_id']

export async function validate(paths: string[], { offline }: { offline?: boolean }): Promise<void> {
  const files = await readLocally(paths)
  const checked = offline
    ? undefined
    : await connect()
        .then((client) => checkOnEngine(client, files))
        .catch((error) =>
          NO_VERDICT.includes(explain(error).code) ? undefined : Promise.reject(error),
        )
  if (!checked)
    note(
      'Checked without an engine. A push also checks the stored templates, topologies and MCP servers that a file names.',
    )
  const count = callCounter(new Map(files.map(({ topology }) => [topology.id, topology])))
  const results = files.map(
    ({ topology }, at): Validation => ({
      valid: true,
      topology,
      calls: checked?.items[at]?.topology.calls ?? count(topology),
      rule: shapeOf({ ...topology, edges: topology.edges ?? [] }).rule,
    }),
  )
  await show(
    paths,
    results,
    (result) => result,
    ({ topology, calls }) =>
      `${topology.id} is valid: ${describeCalls(topology, calls, ' a flight')}.`,
  )
}

export async function push(
  paths: string[],
  { ifVersion, force, dryRun }: WriteOptions & { dryRun?: boolean },
): Promise<void> {
  const files = await readLocally(paths)
  if (ifVersion !== undefined && files.length > 1)
    throw new CliError('usage', '--if-version is for one file.')
  const marks = new Map(
    files.map(({ name, text, topology }) => [name, markedState(text, topology.id)]),
  )
  const sent = files.map(({ name, text }) => ({
    name,
    text: unmarked(text),
    replaces: ifVersion ? { version: ifVersion } : force ? undefined : marks.get(name),
  }))
  const client = await connect()
  const [first] = (await checkOnEngine(client, files)).items
  // The engine checks `replaces` only where a file would replace something.
  if (
    ifVersion &&
    first &&
    first.change !== 'updated' &&
    (first.change === 'created' || first.topology.version !== ifVersion)
  )
    throw new Problem('version_mismatch', `${first.topology.id} is not at version ${ifVersion}.`)
  const { items } = await client.pushTopologies(sent, { dryRun })
  for (const { file, topology } of items) {
    const mark = marks.get(file)
    if (!mark || !file || file === STDIN || dryRun) continue
    if (mark.version === topology.version) continue
    await moveMark(file, topology).catch((error) =>
      warn(
        `${file} still names version ${mark.version}, so its next push will be refused. ${messageOf(error)}`,
      ),
    )
  }
  await show(
    paths,
    items,
    ({ topology, change }) => ({ ...topology, change }),
    ({ topology: { id, version }, change }) =>
      change === 'unchanged'
        ? `${id} is unchanged at version ${version}.`
        : `${dryRun ? 'Would save' : 'Saved'} ${id} as version ${version}.`,
  )
}

/** An id may hold what a file's name cannot, and two ids may differ only in case. */
function newPath(folder: string, id: string, taken: Set<string>): string {
  const stem = Array.from(id.replace(/^\.|[<>:"|?*]/g, '_'))
    .slice(0, 60)
    .join('')
  for (let copy = 1; ; copy++) {
    const path = join(folder, `${stem}${copy > 1 ? `-${copy}` : ''}.yaml`)
    if (isThere(path) || taken.has(path.toLowerCase())) continue
    taken.add(path.toLowerCase())
    return path
  }
}

async function wasPushed(client: FlightClient, file: ReadFile): Promise<boolean> {
  const versions = await everyPage((page) => client.topologyVersions(file.topology.id, page))
  return versions.some((version) => isUnchanged(file, version))
}

function textFor(path: string, topology: StoredTopology): string {
  if (!/\.json$/i.test(path)) return `${(topology.yaml ?? yamlOf(topology)).replace(/\n$/, '')}\n`
  return `${JSON.stringify({ ...writtenOf(topology), yaml: topology.yaml }, null, 2)}\n`
}

/** Writes nothing if that would lose an edit that was never pushed. */
export async function pull(folder: string, { force }: WriteOptions): Promise<void> {
  const client = await connect()
  const found = isThere(folder) ? await filesIn(folder) : []
  const local = readFiles(
    found.map((file) => ({ ...file, text: unmarked(file.text) })),
    {},
  )
  const listed = await everyPage((page) => client.topologies(page))
  const taken = new Set<string>()
  const items: { file: string; change: string; topology: StoredTopology }[] = []
  for (const { id } of listed.filter(({ preset }) => !preset)) {
    const topology = await client.topology(id)
    const file = local.find((one) => one.topology.id === id)
    const change = !file ? 'created' : isUnchanged(file, topology) ? 'unchanged' : 'updated'
    if (file && change === 'updated' && !force && !(await wasPushed(client, file))) {
      const detail = `Nothing was written: ${file.name} has changes that were never pushed. Push them, or add --force to lose them.`
      throw new CliError('edit_conflict', detail)
    }
    items.push({ file: file?.name ?? newPath(folder, id, taken), change, topology })
  }
  await mkdir(folder, { recursive: true })
  for (const { file, change, topology } of items)
    if (change !== 'unchanged') await writeFile(file, textFor(file, topology))
  for (const { name, topology } of local.filter(
    (one) => !items.some(({ file }) => file === one.name),
  ))
    note(line(`${name} is left as it is: the engine has no ${topology.id} in use.`))
  if (items.length === 0) note('No topologies of your own.')
  answer({ items }, () =>
    items
      .map(({ file, change, topology: { version } }) =>
        change === 'unchanged' ? `${file} is unchanged.` : `Wrote ${file}, at version ${version}.`,
      )
      .join('\n'),
  )
}
