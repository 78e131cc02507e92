import assert from 'node:assert/strict'
import type { Door } from '../doors/door.ts'
import { openDoors } from '../doors/doors.ts'
import { type Errand, prepareErrands } from '../doors/errands.ts'
import { graphOf, timeFlights } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { type Load, typical } from '../harness/load.ts'
import { type Cell, table } from '../harness/table.ts'

async function time({ name, expected, through }: Errand, door: Door, load: Load): Promise<Cell> {
  const warmUp = through(door)
  if (!warmUp) return '–'
  assert.equal(await warmUp, expected, name)
  return typical(load, async () => through(door), expected)
}

/** Every feature through every door, with an instant provider. */
export const features: Suite = async (bench) => {
  const engine = await serve(bench)
  const doors = await openDoors(bench, engine)
  // Or else the first door's first rows would pay for warming the worker up.
  await timeFlights(engine, await graphOf(engine, 'debate-v1'), { count: 1, seconds: 3 })
  const load = { count: bench.size(3, 1), seconds: bench.size(0.3, 0.1) }
  const rows: Cell[][] = []
  for (const errand of await prepareErrands(engine)) {
    const row: Cell[] = [errand.name]
    for (const door of Object.values(doors)) row.push(await time(errand, door, load))
    rows.push(row)
  }
  return table(['Feature, p50 in ms', ...Object.keys(doors)], rows)
}
