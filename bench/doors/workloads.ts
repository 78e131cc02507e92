import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { type Flight, FlightClient, type Topology } from '../../src/client/index.ts'
import type { NodeDefinition } from '../../src/contract/topology.ts'
import type { MockProvider, Script } from '../../test/support/provider.ts'
import { codeFiles, writeSources } from '../engine/code.ts'
import type { Engine } from '../engine/engine.ts'
import { resultOf, TO_THE_END } from '../engine/fly.ts'
import { flight, stopAfterwards } from '../engine/serve.ts'
import { mapped, solo } from '../engine/shapes.ts'
import type { Bench } from '../harness/bench.ts'
import type { Door, Run } from './door.ts'
import type { Errand } from './errands.ts'

/** A feature that can be used at any size. `prepare` stores what one size needs. */
export interface Workload {
  name: string
  sizes: [small: number, large: number]
  prepare(size: number): Promise<Omit<Errand, 'name'>>
}

const DONE = 'Done.'
const range = (count: number): number[] => Array.from({ length: count }, (_, at) => at)
const listOf = (count: number, item: unknown): string => JSON.stringify(Array(count).fill(item))
const worker = (nodeId: string, more: Partial<NodeDefinition> = {}): NodeDefinition => ({
  nodeId,
  role: 'worker',
  ...more,
})

const RECORDS = {
  type: 'object',
  required: ['records'],
  properties: {
    records: {
      type: 'array',
      items: {
        type: 'object',
        required: ['name', 'total', 'tags'],
        properties: {
          name: { type: 'string', minLength: 1 },
          total: { type: 'number', minimum: 0 },
          tags: { type: 'array', items: { enum: ['paid', 'late', 'disputed'] } },
        },
      },
    },
  },
}

/** One node that every one of `nodes` feeds, and that `first` feeds them from. */
function fanned(id: string, first: NodeDefinition, nodes: NodeDefinition[]): Topology {
  const edges = nodes.flatMap(({ nodeId }) => [
    { fromNode: first.nodeId, toNode: nodeId, payloadKey: 'draft' as const },
    { fromNode: nodeId, toNode: 'last', payloadKey: 'draft' as const },
  ])
  return { id, name: id, kind: 'pipeline', nodes: [first, ...nodes, worker('last')], edges }
}

export function workloads(bench: Bench, engine: Engine, provider: MockProvider): Workload[] {
  const { admin, client } = engine
  const saved = async (topology: Topology): Promise<string> =>
    (await admin.createTopology(topology)).id
  const taskFor = (script: Script = ({ format }) => (format ? undefined : DONE)): string => {
    const { task, calls } = provider.scene((call) => {
      // The requests of a large flight would fill this process's memory.
      calls.length = 0
      return script(call)
    })
    return task
  }
  const run = (request: Run, expected = DONE): Omit<Errand, 'name'> => ({
    expected,
    through: (door) => door.run(request),
  })
  const flown = (request: Run): Promise<Flight> => client.launch(request, TO_THE_END)
  const eachSource = async (id: string, count: number): Promise<Run> => ({
    task: taskFor(),
    topologyId: await saved(solo(`${id}-${count}`, { forEach: 'sources' })),
    sources: codeFiles(count),
  })

  /** A repository whose files have each had every tenth line changed since its one commit. */
  async function changed(count: number): Promise<{ repository: string; diff: string }> {
    const repository = bench.folder()
    const git = execa({ cwd: repository, stripFinalNewline: false })
    const files = codeFiles(count)
    writeSources(repository, files)
    await git`git init -q -b main`
    await git`git add .`
    await git`git -c user.name=bench -c user.email=bench@example.com commit -qm Start`
    const edit = (text: string): string => text.replace(/^((?:.*\n){29}.*)$/gm, '$1 // Checked.')
    writeSources(
      repository,
      files.map(({ id, text }) => ({ id, text: edit(text) })),
    )
    return { repository, diff: (await git`git diff`).stdout }
  }

  async function patches(count: number): Promise<Omit<Errand, 'name'>> {
    const [{ repository }, made] = [await changed(1), bench.folder()]
    writeSources(made, codeFiles(count))
    const agent = (script: string): object => ({
      command: ['sh', '-c', script],
      repository,
      env: ['PATH'],
    })
    const [builder, tests] = [`build-${count}`, `test-${count}`]
    const agents = {
      [builder]: agent(`cat > /dev/null; cp -R '${made}' made; echo ${DONE}`),
      [tests]: agent(`test "$(find made -type f | wc -l)" -eq ${count}`),
    }
    const config = join(bench.folder(), 'runner.json')
    writeFileSync(config, JSON.stringify({ agents }))
    const env = { FLIGHT_URL: engine.url, FLIGHT_KEY: await engine.keyFor('runner') }
    stopAfterwards(bench, flight(['runner', config], env))
    const topologyId = await saved({
      ...solo(`patch-${count}`, {}),
      kind: 'pipeline',
      nodes: [
        worker('builder', { agent: builder }),
        worker('tests', { command: tests, output: 'vote' }),
      ],
      edges: [{ fromNode: 'builder', toNode: 'tests', payloadKey: 'draft' }],
    })
    return run({ task: taskFor(), topologyId }, 'approved')
  }

  /** An admin's key to a tenant that has flown this many debates, each for a squad of its own. */
  const tenants = new Map<number, string>()
  async function tenantWith(count: number): Promise<string> {
    const known = tenants.get(count)
    if (known) return known
    const { key } = await admin.createKey({ scope: 'admin', tenant: `of-${count}` })
    const own = new FlightClient({ url: engine.url, key })
    const task = taskFor(() => undefined)
    for (const at of range(count))
      resultOf(await own.launch({ task, topologyId: 'debate-v1', squad: `s${at}` }, TO_THE_END))
    tenants.set(count, key)
    return key
  }
  const ofTenant =
    (method: 'usage' | 'export'): Workload['prepare'] =>
    async (count) => {
      const key = await tenantWith(count)
      return { through: (door) => door[method]?.(key), expected: `${count}` }
    }

  const table: [string, Workload['sizes'], Workload['prepare']][] = [
    [
      '`schema`, records',
      [3, 4000],
      async (count) => {
        const records = range(count).map((at) => ({
          name: `Müller & Söhne, "lot ${at}"`,
          total: at + 0.25,
          tags: ['paid', 'late'],
        }))
        const text = JSON.stringify({ records })
        return run({ task: taskFor(() => text), topologyId: 'solo-v1', schema: RECORDS }, text)
      },
    ],
    [
      '`js`, sources read',
      [3, 1000],
      async (count) => {
        const js = 'sources.filter(({ text }) => text.split("\\n").length > 1).length'
        const topologyId = await saved(solo(`js-${count}`, { js }))
        return run({ task: taskFor(), topologyId, sources: codeFiles(count) }, `${count}`)
      },
    ],
    [
      '`rounds` of 100 kB each',
      [1, 10],
      async (rounds) => {
        const work = codeFiles(30)
          .map(({ text }) => text)
          .join('')
        const task = taskFor(({ format, prompt }) => {
          const round = Number(/Draft (\d+)\./.exec(prompt)?.[1] ?? 0)
          if (!format) return `Draft ${round + 1}.\n${work}`
          return { json: { reason: 'It was read.', vote: round < rounds ? 'reject' : 'approve' } }
        })
        return run({ task, topologyId: 'pair-v1', rounds }, 'approved')
      },
    ],
    [
      '`when`, branches',
      [2, 240],
      async (count) => {
        const branches = range(count).map((at) =>
          worker(`b${at}`, { when: { node: 'pick', path: '/at', equals: at } }),
        )
        const topology = fanned(`when-${count}`, worker('pick', { js: '({ at: 1 })' }), branches)
        return run({ task: taskFor(), topologyId: await saved(topology) })
      },
    ],
    [
      '`forEach`, sources',
      [3, 1000],
      async (count) => run(await eachSource('each', count), listOf(count, DONE)),
    ],
    [
      '`forEach`, items that share 20 kB',
      [3, 1000],
      async (count) => {
        const topologyId = await saved(mapped(`cached-${count}`, count, { model: 'cached/m' }))
        return run({ task: taskFor(), topologyId, sources: codeFiles(6) }, listOf(count, DONE))
      },
    ],
    [
      '`use`, pairs',
      [2, 240],
      async (count) => {
        const pairs = range(count).map((at) => worker(`u${at}`, { use: 'pair-v1' }))
        const topologyId = await saved(fanned(`use-${count}`, worker('first'), pairs))
        return run({ task: taskFor(), topologyId }, 'approved')
      },
    ],
    ['A patch and its tests, files', [3, 1000], patches],
    [
      'Review, files',
      [2, 200],
      async (count) => {
        const change = await changed(count)
        const findings = codeFiles(count).map(({ id: file }, at) => ({
          file,
          line: 30,
          severity: 'low',
          finding: `Comment ${at} says nothing of ${file}.`,
        }))
        const task = taskFor(() => ({ json: { findings } }))
        const sources = [{ id: 'change.diff', text: change.diff }]
        const through = (door: Door): Promise<string> =>
          door.review?.({ task, ...change }) ?? door.run({ task, topologyId: 'review-v1', sources })
        return { through, expected: 'approved' }
      },
    ],
    [
      'A folder read whole, files',
      [3, 1500],
      async (count) => run({ task: taskFor(), topologyId: 'solo-v1', sources: codeFiles(count) }),
    ],
    [
      'A folder searched, files',
      [8, 5000],
      async (count) => {
        const call = { name: 'search_sources', arguments: { query: 'findThisOne' } }
        const task = taskFor(({ body }) => {
          const { role, content } = body.messages.at(-1)
          return role === 'tool' && content.includes('file-7.ts') ? DONE : { toolCalls: [call] }
        })
        return run({ task, topologyId: 'solo-v1', sources: codeFiles(count), sourceMode: 'search' })
      },
    ],
    [
      'Follow-up, files taken over',
      [3, 1500],
      async (count) => {
        const request = { task: taskFor(), topologyId: 'solo-v1' }
        const { id } = await flown({ ...request, sources: codeFiles(count) })
        return run({ ...request, continues: id })
      },
    ],
    [
      'Trial of two arms, tasks',
      [2, 100],
      async (count) => {
        const task = taskFor()
        const tasks = range(count).map((at) => ({ task: `${task} Part ${at}.`, expected: DONE }))
        const arms = [{ topologyId: 'solo-v1' }, { topologyId: 'pair-v1' }]
        return { through: (door) => door.trial?.({ tasks, arms }), expected: `${count},${count}` }
      },
    ],
    // The trials have just left enough of them.
    [
      'Flight search, flights found',
      [2, 100],
      async (count) => ({
        through: (door) => door.search?.('work part', count),
        expected: `${count}`,
      }),
    ],
    [
      'One prompt of a list, items',
      [3, 1000],
      async (count) => {
        const { id, status } = await flown(await eachSource('prompted', count))
        assert.equal(status, 'landed')
        return { through: (door) => door.prompt?.(id, 'worker[2]'), expected: 'true' }
      },
    ],
    ['Usage, squads', [2, 100], ofTenant('usage')],
    ['Export, debates', [2, 100], ofTenant('export')],
  ]
  return table.map(([name, sizes, prepare]) => ({ name, sizes, prepare }))
}
