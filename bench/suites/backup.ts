import assert from 'node:assert/strict'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { type FlightClient, verifyReceipt } from '../../src/client/index.ts'
import { everyPage } from '../../src/contract/paging.ts'
import { embed } from '../engine/embed.ts'
import { type Engine, ROOT } from '../engine/engine.ts'
import { resultOf, TASK, TO_THE_END } from '../engine/fly.ts'
import { liveHeapDuring } from '../engine/heap-usage.ts'
import { embedInspected } from '../engine/inspector.ts'
import type { Bench, Suite } from '../harness/bench.ts'
import { drive } from '../harness/load.ts'
import { type Cell, table } from '../harness/table.ts'

const MB = 1e6

/** Makes the CLI end its standard error with the most memory that it has had, in KiB. */
const REPORT_PEAK = `data:text/javascript,process.on('exit', () => console.error(process.resourceUsage().maxRSS))`

/** Runs `flight`, and gives its seconds and its peak in MB. */
async function flight({ url, adminKey }: Engine, ...args: string[]): Promise<number[]> {
  const { stderr, durationMs } = await execa(
    process.execPath,
    ['--import', REPORT_PEAK, join(ROOT, 'dist/cli/main.js'), ...args],
    { env: { FLIGHT_URL: url, FLIGHT_KEY: adminKey } },
  )
  return [durationMs / 1000, (Number(stderr.split('\n').at(-1)) * 1024) / MB]
}

async function assertSame(from: FlightClient, to: FlightClient, count: number): Promise<void> {
  const [before, after] = await Promise.all(
    [from, to].map(async (client) => ({
      flights: await everyPage((page) => client.flights(page)),
      usage: await client.usage({ by: 'day,squad,topology,model,key' }),
    })),
  )
  assert.deepEqual(after, before)
  assert.equal(after?.flights.length, count)
  const jwks = await to.jwks()
  const verify = async (at: number): Promise<string[]> => {
    const id = after.flights[at]?.id as string
    const [signed, flight, plan] = await Promise.all([to.receipt(id), to.flight(id), to.plan(id)])
    return (await verifyReceipt({ ...signed, jwks, flight, plan })).faults
  }
  await drive({ count, concurrency: 4 }, verify, (faults) => assert.deepEqual(faults, []))
}

async function moveAll(bench: Bench, source: Engine, count: number): Promise<Cell[]> {
  const file = join(bench.folder(), 'export.jsonl')
  const exporting = await flight(source, 'export', file)
  const target = await embedInspected(bench)
  const importing = flight(target, 'import', file)
  const heap = await liveHeapDuring(target, importing)
  await assertSame(source.admin, target.admin, count)
  await target.stop()
  return [count, statSync(file).size / MB, ...exporting, ...(await importing), heap]
}

/** Real flights, exported as they pass each size, and imported into an empty engine with another signing key. */
export const backup: Suite = async (bench) => {
  const source = await embed(bench)
  const rows: Cell[][] = []
  let flown = 0
  for (const count of [bench.size(1000, 50), bench.size(10_000, 250)]) {
    // With a key, the client sends a launch again if a busy workerd closes its connection.
    const fly = (at: number): ReturnType<FlightClient['launch']> =>
      source.client.launch(
        { task: `${TASK} ${flown + at}`, squad: `squad-${at % 10}` },
        { ...TO_THE_END, idempotencyKey: `${flown + at}` },
      )
    await drive({ count: count - flown, concurrency: 16 }, fly, resultOf)
    flown = count
    // A flight's viewer hears of its end just before D1 does.
    for (const { id } of (await source.client.flights({ status: 'running' })).items)
      await source.client.receipt(id)
    rows.push(await moveAll(bench, source, count))
  }
  const ofCli = (name: string): string[] => [`${name}, s`, `${name}, CLI peak MB`]
  return table(
    ['Flights', 'File, MB', ...ofCli('Export'), ...ofCli('Import'), 'Worker, peak live MB'],
    rows,
  )
}
