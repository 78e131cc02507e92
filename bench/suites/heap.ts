import assert from 'node:assert/strict'
import type { HeapProfiler } from 'node:inspector'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Topology } from '../../src/client/index.ts'
import { LIMITS } from '../../src/contract/limits.ts'
import { mockModel } from '../engine/engine.ts'
import { resultOf, sourcesOf, TO_THE_END } from '../engine/fly.ts'
import { embedInspected, type Inspected } from '../engine/inspector.ts'
import { tree } from '../engine/shapes.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { sum } from '../harness/stats.ts'
import { type Cell, table } from '../harness/table.ts'
import { dashedProse, prose } from '../mock/replies.ts'

const MB = 1e6

interface HeapUsage {
  usedSize: number
  /** Array buffers, which count against an isolate's limit too. */
  backingStorageSize?: number
}

async function heapNow({ inspect }: Inspected): Promise<number> {
  const { usedSize, backingStorageSize = 0 } = await inspect<HeapUsage>('Runtime.getHeapUsage')
  return (usedSize + backingStorageSize) / MB
}

function bytesUnder({ selfSize, children }: HeapProfiler.SamplingHeapProfileNode): number {
  return selfSize + sum(children.map(bytesUnder))
}

/**
 * What is alive of all that was allocated since sampling began. V8 collects and counts in one step
 * here, whereas the worker would make more garbage between a collection and `getHeapUsage`.
 */
async function survivors({ inspect }: Inspected): Promise<number> {
  const [{ profile }, { backingStorageSize = 0 }] = await Promise.all([
    inspect<HeapProfiler.GetSamplingProfileReturnType>('HeapProfiler.getSamplingProfile'),
    inspect<HeapUsage>('Runtime.getHeapUsage'),
  ])
  return (bytesUnder(profile.head) + backingStorageSize) / MB
}

/** The most that `sample` shows while `work` runs. */
async function peakDuring(work: Promise<void>, sample: () => Promise<number>): Promise<number> {
  let peak = 0
  const done = work.then(() => true)
  do peak = Math.max(peak, await sample())
  while (!(await Promise.race([done, sleep(2, false)])))
  return peak
}

/** Only the first nodes read the sources: with inputs too, a prompt would pass its limit. */
function largest(count: number): Topology {
  const topology = tree(count)
  const fed = new Set(topology.edges?.map(({ toNode }) => toNode))
  const nodes = topology.nodes.map((node) => ({ ...node, sources: !fed.has(node.nodeId) }))
  return { ...topology, nodes }
}

async function measure(bench: Bench, count: number, dashed: boolean): Promise<Cell[]> {
  const text = dashed ? dashedProse : prose
  const engine = await embedInspected(bench)
  const { id: topologyId } = await engine.admin.createTopology(largest(count))
  const size = LIMITS.allOutputsBytes / count
  const request = {
    topologyId,
    task: text(LIMITS.taskBytes),
    sources: sourcesOf(4, LIMITS.allSourcesBytes / 4, text),
    model: mockModel({ size, dashed, wait: 50 }),
  }
  const flyAndRead = async (): Promise<void> => {
    const flight = await engine.client.launch(request, TO_THE_END)
    assert.equal(resultOf(flight), text(size))
    assert.deepEqual(await engine.client.flight(flight.id), flight)
  }
  await engine.inspect('HeapProfiler.startSampling', { samplingInterval: 16_384 })
  await survivors(engine)
  const idle = await heapNow(engine)
  const live = idle + (await peakDuring(flyAndRead(), () => survivors(engine)))
  const withGarbage = await peakDuring(flyAndRead(), () => heapNow(engine))
  await engine.stop()
  const name = `${count} nodes of ${size / 1024} KiB, ${dashed ? 'two-byte text' : 'ASCII'}`
  return [name, idle, live, withGarbage]
}

/** The task, the sources and the outputs all at their limits, flown and then read back. */
export const heap: Suite = async (bench) => {
  const fewest = LIMITS.allOutputsBytes / LIMITS.outputBytes
  const rows: Cell[][] = []
  for (const count of bench.settings.quick ? [fewest] : [fewest, LIMITS.nodes]) {
    for (const dashed of [false, true]) rows.push(await measure(bench, count, dashed))
  }
  return table(['Flight', 'Idle, MB', 'Peak live, MB', 'Peak with garbage, MB'], rows)
}
