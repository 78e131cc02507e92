import type { HeapProfiler } from 'node:inspector'
import { setTimeout as sleep } from 'node:timers/promises'
import { sum } from '../harness/stats.ts'
import type { Inspected } from './inspector.ts'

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
async function peakDuring(
  work: Promise<unknown>,
  sample: () => Promise<number>,
  everyMs = 2,
): Promise<number> {
  let peak = 0
  const done = work.then(() => true)
  do peak = Math.max(peak, await sample())
  while (!(await Promise.race([done, sleep(everyMs, false)])))
  return peak
}

export const HEAP_COLUMNS = ['Idle, MB', 'Peak live, MB', 'Peak with garbage, MB']

/** Gives the idle heap, in MB. */
async function startSampling(engine: Inspected): Promise<number> {
  await engine.inspect('HeapProfiler.startSampling', { samplingInterval: 16_384 })
  await survivors(engine)
  return heapNow(engine)
}

/** The peak live heap in MB, for work of minutes that can be done only once. */
export async function liveHeapDuring(engine: Inspected, work: Promise<unknown>): Promise<number> {
  return (await startSampling(engine)) + (await peakDuring(work, () => survivors(engine), 500))
}

/** Does `work` twice, and gives the figures of `HEAP_COLUMNS`. */
export async function heapDuring(engine: Inspected, work: () => Promise<void>): Promise<number[]> {
  const idle = await startSampling(engine)
  const live = idle + (await peakDuring(work(), () => survivors(engine)))
  return [idle, live, await peakDuring(work(), () => heapNow(engine))]
}
