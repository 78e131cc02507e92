import { availableParallelism, cpus, totalmem } from 'node:os'
import { Argument, Command } from 'commander'
import { Bench, type Settings, type Suite } from './harness/bench.ts'
import { startMock } from './mock/mock.ts'
import { backup } from './suites/backup.ts'
import { busy, fair, killed, outage, rate } from './suites/batch.ts'
import { bill } from './suites/bill.ts'
import { consoleLoad } from './suites/console.ts'
import { consoleLarge } from './suites/console-large.ts'
import { cost } from './suites/cost.ts'
import { council } from './suites/council.ts'
import { crowd } from './suites/crowd.ts'
import { debate, live } from './suites/debate.ts'
import { features } from './suites/features.ts'
import { files } from './suites/files.ts'
import { find } from './suites/find.ts'
import { floor } from './suites/floor.ts'
import { growth } from './suites/growth.ts'
import { heap } from './suites/heap.ts'
import { items } from './suites/items.ts'
import { moved } from './suites/moved.ts'
import { nodes } from './suites/nodes.ts'
import { paced } from './suites/paced.ts'
import { path } from './suites/path.ts'
import { profile } from './suites/profile.ts'
import { runner } from './suites/runner.ts'
import { search } from './suites/search.ts'
import { sources } from './suites/sources.ts'
import { startup } from './suites/startup.ts'
import { stored } from './suites/stored.ts'

const SUITES: Record<string, [title: string, suite: Suite]> = {
  debate: ['Debate on an instant provider', debate],
  live: ['Debate with a client reading the tokens', live],
  paced: ['CPU with tokens 5 ms apart', paced],
  path: ['Time over the critical path', path],
  council: ['A council of nine with heavy tails', council],
  busy: ['A provider with eight slots', busy],
  rate: ['Sixty requests a minute', rate],
  outage: ['An outage', outage],
  killed: ['Killed while a batch waits', killed],
  fair: ['A second tenant behind a batch', fair],
  nodes: ['Time per node', nodes],
  items: ['Time per node in a list', items],
  stored: ['A full database', stored],
  find: ['Searching the flights', find],
  backup: ['Export and import', backup],
  moved: ['Old flights in R2', moved],
  sources: ['Sources the size of a repository', sources],
  crowd: ['Many flights in the air', crowd],
  files: ['Files left behind', files],
  heap: ['Heap for the largest flights', heap],
  cost: ['Writes and cost per flight', cost],
  bill: ['Input cost with prompt caches', bill],
  features: ['Features through each door', features],
  growth: ['The newer features, small and large', growth],
  search: ['Searching the sources', search],
  runner: ['Runner pick-up', runner],
  startup: ['Start-up', startup],
  console: ['Console load', consoleLoad],
  'console-large': ['The console on large flights', consoleLarge],
  floor: ['The floor', floor],
  profile: ["The worker's profile", profile],
}

const command = new Command('npm run bench --')
  .addArgument(new Argument('[suites...]', 'by default, all').choices(Object.keys(SUITES)))
  .option('--quick', 'fewer flights and shorter warm-ups', false)
  .option('--no-peers', 'measure this engine alone')
  .parse()
const settings = command.opts<Settings>()
const chosen = Object.entries(SUITES).filter(
  ([name]) => !command.args.length || command.args.includes(name),
)

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
const hardware = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${memory}`
console.log(`${hardware}, Node ${process.version}${settings.quick ? ', quick run' : ''}.`)

const mock = await startMock()
for (const [name, [title, suite]] of chosen) {
  const bench = new Bench(settings, mock)
  const began = performance.now()
  try {
    console.log(`\n### ${title}\n\n${await suite(bench)}`)
  } catch (error) {
    // The other suites still run, but this one prints no figure.
    console.error(`\n${name} failed:`, error)
    process.exitCode = 1
  } finally {
    await bench.close()
  }
  console.error(`(${name}: ${Math.round((performance.now() - began) / 1000)} s)`)
}
mock.stop()
