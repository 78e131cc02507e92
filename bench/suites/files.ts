import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { graphOf, timeFlights } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import type { Suite } from '../harness/bench.ts'
import { table } from '../harness/table.ts'

const AT_ONCE = 16

/** How many databases the flights' objects have left in the data folder of `flight serve`. */
export const files: Suite = async (bench) => {
  const dir = bench.folder()
  const engine = await serve(bench, dir)
  const count = bench.size(10_000, 500)
  await timeFlights(engine, await graphOf(engine, 'solo-v1'), { count, concurrency: AT_ONCE })
  const names = readdirSync(join(dir, 'do', 'flight-engine-FlightObject'))
  const left = names.filter((name) => /^[\da-f]+\.sqlite$/.test(name)).length
  return table(['Flights', 'In the air at once', 'Databases left'], [[count, AT_ONCE, left]])
}
