import assert from 'node:assert/strict'
import { startProvider } from '../../test/support/provider.ts'
import type { Door } from '../doors/door.ts'
import { openDoors } from '../doors/doors.ts'
import type { Errand } from '../doors/errands.ts'
import { workloads } from '../doors/workloads.ts'
import { variablesFor } from '../engine/engine.ts'
import { type Served, serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { commandsCpuMs, cpuMs } from '../harness/cpu.ts'
import { drive } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { type Cell, figure, table } from '../harness/table.ts'

interface Measure {
  ms: number
  engineCpuMs: number
  commandCpuMs: number
}

/** At the small size and at the large. */
type Pair = [Measure | undefined, Measure | undefined]

/** Long enough for the CPU's clock, which counts in hundredths of a second. */
const LOAD = { count: 1, seconds: 0.15 }

/** Undefined if the door lacks the feature. */
async function measure(
  { pid }: Served,
  { through, expected }: Omit<Errand, 'name'>,
  door: Door,
): Promise<Measure | undefined> {
  const [engineBefore, commandsBefore] = [await cpuMs(pid), commandsCpuMs()]
  let isOffered = true
  const { each } = await drive(
    LOAD,
    async () => through(door),
    (result) => {
      isOffered = result !== undefined
      if (isOffered) assert.equal(result, expected)
    },
  )
  const commandCpuMs = (commandsCpuMs() - commandsBefore) / each.length
  const engineCpuMs = ((await cpuMs(pid)) - engineBefore) / each.length
  return isOffered ? { ms: median(each), engineCpuMs, commandCpuMs } : undefined
}

function cell(pair: Pair | undefined, field: keyof Measure): Cell {
  const [few, many] = pair ?? []
  return few && many ? `${figure(few[field])}; ${figure(many[field])}` : '–'
}

/** The newer features through every door, small and large, and whether they cost more than in proportion. */
export const growth: Suite = async (bench) => {
  const provider = await startProvider()
  bench.afterwards(provider.stop)
  const mock = { api: 'openai', baseUrl: `${provider.url}/v1` }
  const PROVIDERS = JSON.stringify({ mock, cached: { ...mock, api: 'anthropic' } })
  const engine = await serve(bench, bench.folder(), { ...variablesFor(bench), PROVIDERS })
  const doors = await openDoors(bench, engine)
  const [times, cpu]: [Cell[][], Cell[][]] = [[], []]
  for (const { name, sizes, prepare } of workloads(bench, engine, provider)) {
    const [small, large] = sizes
    const quarter = Math.round(large / 4)
    const [few, some, many] = [await prepare(small), await prepare(quarter), await prepare(large)]
    await some.through(doors.REST)
    const base = await measure(engine, some, doors.REST)
    const pairs: Pair[] = []
    for (const door of Object.values(doors))
      pairs.push([await measure(engine, few, door), await measure(engine, many, door)])
    const [rest, , , cli] = pairs
    const perUnit = (of: Measure | undefined, size: number): number => (of?.engineCpuMs ?? 0) / size
    const label = `${name}: ${figure(small)}; ${figure(large)}`
    times.push([label, ...pairs.map((pair) => cell(pair, 'ms'))])
    cpu.push([
      label,
      ...pairs.map((pair) => cell(pair, 'engineCpuMs')),
      cell(cli, 'commandCpuMs'),
      perUnit(rest?.[1], large) / perUnit(base, quarter),
    ])
  }
  const names = Object.keys(doors)
  return [
    table(['Feature and sizes, p50 in ms', ...names], times),
    table(["The engine's CPU, ms", ...names, "The CLI's own", 'Growth'], cpu),
  ].join('\n\n')
}
