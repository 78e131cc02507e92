import assert from 'node:assert/strict'
import { startProvider } from '../../test/support/provider.ts'
import type { Door } from '../doors/door.ts'
import { openDoors } from '../doors/doors.ts'
import type { Errand } from '../doors/errands.ts'
import { workloads } from '../doors/workloads.ts'
import { variablesFor } from '../engine/engine.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { cpuMs } from '../harness/cpu.ts'
import { drive } from '../harness/load.ts'
import { median } from '../harness/stats.ts'
import { type Cell, figure, table } from '../harness/table.ts'

interface Measure {
  ms: number
  engineCpuMs: number
}

/** The newer features through every door, small and large, and whether they cost more than in proportion. */
export const growth: Suite = async (bench) => {
  const provider = await startProvider()
  bench.afterwards(provider.stop)
  const mock = { api: 'openai', baseUrl: `${provider.url}/v1`, countsWholePrompt: false }
  const PROVIDERS = JSON.stringify({ mock, cached: { ...mock, api: 'anthropic' } })
  const engine = await serve(bench, bench.folder(), { ...variablesFor(bench), PROVIDERS })
  const doors = await openDoors(bench, engine)

  async function measure(
    errand: Omit<Errand, 'name'>,
    door: Door,
    seconds: number,
  ): Promise<Measure | undefined> {
    const before = await cpuMs(engine.pid)
    let isOffered = true
    const { each } = await drive(
      { count: 1, seconds },
      async () => errand.through(door),
      (result) => {
        isOffered = result !== undefined
        if (isOffered) assert.equal(result, errand.expected)
      },
    )
    if (!isOffered) return undefined
    return { ms: median(each), engineCpuMs: ((await cpuMs(engine.pid)) - before) / each.length }
  }

  const times: Cell[][] = []
  const cpu: Cell[][] = []
  for (const { name, sizes, prepare } of workloads(bench, engine, provider)) {
    if (process.env.ONLY && !new RegExp(process.env.ONLY).test(name)) continue
    const [small, large] = sizes
    const quarter = Math.round(large / 4)
    const errands = [await prepare(small), await prepare(quarter), await prepare(large)] as const
    await errands[1].through(doors.REST)
    const base = (await measure(errands[1], doors.REST, 0.3)) as Measure
    const byDoor: (Measure | undefined)[][] = []
    for (const door of Object.values(doors))
      byDoor.push([
        await measure(errands[0], door, 0.1),
        await measure(errands[2], door, door === doors.REST ? 0.3 : 0.1),
      ])
    const cells = (field: keyof Measure): Cell[] =>
      byDoor.map(([few, many]) =>
        few && many ? `${figure(few[field])}; ${figure(many[field])}` : '–',
      )
    const label = `${name}: ${figure(small)}; ${figure(large)}`
    const perUnit = (byDoor[0]?.[1]?.engineCpuMs ?? 0) / large / (base.engineCpuMs / quarter)
    times.push([label, ...cells('ms')])
    cpu.push([label, ...cells('engineCpuMs'), perUnit])
    console.error(times.at(-1).join(' | '), '\n   CPU', cpu.at(-1).join(' | '))
  }
  const names = Object.keys(doors)
  return [
    table(['Feature, ms when small; large', ...names], times),
    table(["The engine's CPU, ms", ...names, 'For each unit, against a quarter of the size'], cpu),
  ].join('\n\n')
}
