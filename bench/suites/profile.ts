import { writeFile } from 'node:fs/promises'
import type { Profiler } from 'node:inspector'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { graphOf, timeFlights } from '../engine/fly.ts'
import { embedInspected } from '../engine/inspector.ts'
import type { Suite } from '../harness/bench.ts'
import { sum } from '../harness/stats.ts'
import { table } from '../harness/table.ts'

/** Where the worker's isolate spends an instant debate. */
export const profile: Suite = async (bench) => {
  const engine = await embedInspected(bench)
  const graph = await graphOf(engine, 'debate-v1')
  const load = { count: 1, seconds: bench.size(4, 2), concurrency: 4 }
  await timeFlights(engine, graph, load)
  await engine.inspect('Profiler.enable')
  await engine.inspect('Profiler.setSamplingInterval', { interval: 200 })
  await engine.inspect('Profiler.start')
  const { perSecond } = await timeFlights(engine, graph, load)
  const { profile: recorded } = await engine.inspect<Profiler.StopReturnType>('Profiler.stop')
  const file = join(tmpdir(), 'flight-debate.cpuprofile')
  await writeFile(file, JSON.stringify(recorded))

  const hits = new Map<string, number>()
  for (const { callFrame, hitCount = 0 } of recorded.nodes) {
    const name = `\`${callFrame.functionName || '(anonymous)'}\``
    hits.set(name, (hits.get(name) ?? 0) + hitCount)
  }
  const total = sum([...hits.values()])
  const rows = [...hits]
    .sort(([, a], [, b]) => b - a)
    .slice(0, 20)
    .map(([name, count]) => [name, (100 * count) / total, (count / total) * (1000 / perSecond)])
  return `${table(['Function', 'Own time, %', 'ms per flight'], rows)}\n\nThe whole profile: ${file}`
}
