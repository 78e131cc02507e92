import type { Command } from 'commander'
import { describeCalls } from '../../client/nodes.ts'
import { gather } from '../../contract/paging.ts'
import { Problem } from '../../contract/problem.ts'
import { clip } from '../../util/text.ts'
import { connect } from '../connect.ts'
import { wholeNumber } from '../options.ts'
import { answer, listing } from '../terminal/print.ts'
import { moment } from '../terminal/text.ts'
import { markOf } from '../topology-mark.ts'
import type { WriteOptions } from '../topology-sync.ts'

/** The YAML parser is large, and most commands never need it. */
const sync = (): Promise<typeof import('../topology-sync.ts')> => import('../topology-sync.ts')

async function list({ archived }: { archived?: boolean }): Promise<void> {
  const client = await connect()
  const page = await gather((paging) => client.topologies({ ...paging, archived }))
  const rows = page.items.map((topology) => [
    topology.id,
    topology.kind,
    describeCalls(topology, topology.calls).replace(/ calls?|calls /, ''),
    topology.preset ? 'preset' : `${topology.version}${topology.archived ? ', archived' : ''}`,
    clip(topology.bestFor ?? topology.name, 80),
  ])
  answer(page, () => listing(['ID', 'KIND', 'CALLS', 'VERSION', 'FOR'], rows, 'No topologies.'))
}

async function show(id: string): Promise<void> {
  const client = await connect()
  const topology = await client.topology(id)
  // Pushing an older version's text is how to go back to it, and that replaces the newest.
  const newest = topology.id === id ? topology : await client.topology(topology.id)
  const { yamlOf } = await import('../../client/topology-yaml.ts')
  // A preset's line stays in a copy that is pushed, so it says what remains true there.
  const origin = topology.preset ? ` of the preset ${topology.id}` : `\n${markOf(newest)}`
  answer(
    topology,
    () => `# version ${topology.version}${origin}\n${topology.yaml ?? yamlOf(topology)}`,
  )
}

async function versions(id: string): Promise<void> {
  const client = await connect()
  const page = await gather((paging) => client.topologyVersions(id, paging))
  const rows = page.items.map(({ version, updatedAt, author, name }) => [
    version,
    moment(updatedAt),
    author,
    clip(name, 80),
  ])
  answer(page, () => listing(['VERSION', 'SAVED', 'BY', 'NAME'], rows, 'No versions.'))
}

const WAYS_ON: Partial<Record<Problem['code'], string>> = {
  version_mismatch:
    '`flight topology show` prints it as it stands. To go ahead anyway, use --force and no --if-version.',
  in_use: 'Change the routes first, or add --force.',
}

/** Throws a refusal again, after saying how to get past it. */
function advise(error: unknown): never {
  const way = error instanceof Problem && WAYS_ON[error.code]
  if (!way) throw error
  throw new Problem(
    error.code,
    `Nothing was changed. ${way}`,
    error.errors.length > 0 ? error.errors : [{ path: '', message: error.message }],
  )
}

async function archive(id: string, { ifVersion, force }: WriteOptions): Promise<void> {
  const ifUnchanged = ifVersion === undefined ? undefined : { version: ifVersion }
  await (await connect()).archiveTopology(id, { ifUnchanged, force }).catch(advise)
  answer({ id, archived: true }, () => `Archived ${id}.`)
}

const IF_VERSION = [
  '--if-version <n>',
  'refuse if this is not the stored version',
  wholeNumber(1, 2 ** 31),
] as const

export function addTopology(program: Command): void {
  const topology = program
    .command('topology')
    .description('list, show, validate, push or pull topologies')
  topology
    .command('list')
    .description('list the presets and your own')
    .option('--archived', 'include archived ones')
    .action(list)
  topology
    .command('show <id>')
    .description('print one as YAML, ready to edit; ID@VERSION gives an older one')
    .action(show)
  topology
    .command('versions <id>')
    .description('list its versions, and who saved each')
    .action(versions)
  topology
    .command('validate <paths...>')
    .description('list every fault in JSON or YAML files, or folders of them; - is standard input')
    .option('--offline', 'ask no engine, even if one is at hand')
    .action(async (paths, options) => (await sync()).validate(paths, options))
  topology
    .command('push <paths...>')
    .description('save the files that have changed, all or none; a path may be a folder')
    .option(...IF_VERSION)
    .option('--force', 'save it even if the stored one has changed since `show` printed this file')
    .option('--dry-run', 'say what would change, and store nothing')
    .action(async (paths, options) => (await sync()).push(paths, options).catch(advise))
  topology
    .command('pull <folder>')
    .description('write your topologies to files')
    .option('--force', 'replace a file even if it has changes that were never pushed')
    .action(async (folder, options) => (await sync()).pull(folder, options))
  topology
    .command('archive <id>')
    .description('take one out of use')
    .option(...IF_VERSION)
    .option('--force', 'archive it even if a route leads to it')
    .action(archive)
}
