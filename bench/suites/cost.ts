import assert from 'node:assert/strict'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { buildWorker } from '../../scripts/build-worker.ts'
import { embed } from '../engine/embed.ts'
import { ROOT } from '../engine/engine.ts'
import { resultOf, TASK, TO_THE_END } from '../engine/fly.ts'
import type { Suite } from '../harness/bench.ts'
import { typical } from '../harness/load.ts'
import { table } from '../harness/table.ts'
import { COUNTS_PATH, type Counts } from '../meter/counts.ts'
import { fixedUsd, MINUTE_USD, storageUsd } from '../meter/prices.ts'
import { prose } from '../mock/replies.ts'

const TOPOLOGIES = { 'solo-v1': prose(), 'pair-v1': 'approved', 'debate-v1': prose() }

interface Bill extends Counts {
  /** In D1, for its first hour. */
  newBytes: number
  /** Once it has moved. */
  d1Bytes: number
  r2Bytes: number
  /** A whole instant flight, which is more than the CPU time of its worker. */
  ms: number
}

type Lines = Record<string, (bill: Bill) => number>

const DATABASE_BYTES = 1e10
const A_DAY = 1e6
const A_SECOND = A_DAY / 86_400
const KEPT_DAYS = 30

const PER_FLIGHT: Lines = {
  'D1 round trips': (bill) => bill.d1Queries,
  'D1 round trips that write': (bill) => bill.d1Writes,
  'D1 rows read': (bill) => bill.d1RowsRead,
  'D1 rows written, indexes included': (bill) => bill.d1RowsWritten,
  'In D1 for its first hour, kB': (bill) => bill.newBytes / 1000,
  'In D1 afterwards, kB': (bill) => bill.d1Bytes / 1000,
  'In R2 afterwards, kB': (bill) => bill.r2Bytes / 1000,
  'Object requests': (bill) => bill.objectRequests,
  'Object rows written, alarms included': (bill) => bill.objectRowsWritten,
  'Object rows deleted at the end': (bill) => bill.objectRowsDeleted,
  'USD per million flights: requests, CPU and rows': (bill) => fixedUsd(bill, bill.ms),
  'USD per million flights: each minute in the air': () => MINUTE_USD,
  'USD per million flights: each month stored': (bill) => storageUsd(bill),
}

const AT_SCALE: Lines = {
  'D1 round trips a second': (bill) => A_SECOND * bill.d1Queries,
  'D1 rows written a second': (bill) => A_SECOND * bill.d1RowsWritten,
  'Mean query time that saturates one database, ms': (bill) => 1000 / (A_SECOND * bill.d1Queries),
  'D1 growth a day, GB': (bill) => (A_DAY * bill.d1Bytes) / 1e9,
  'Days until 10 GB is full': (bill) =>
    (DATABASE_BYTES - (A_DAY / 24) * bill.newBytes) / (A_DAY * bill.d1Bytes),
  [`Databases to keep ${KEPT_DAYS} days`]: (bill) =>
    Math.ceil((KEPT_DAYS * A_DAY * bill.d1Bytes) / DATABASE_BYTES),
  [`USD a day, for flights of one minute kept ${KEPT_DAYS} days`]: (bill) =>
    fixedUsd(bill, bill.ms) + MINUTE_USD + storageUsd(bill),
}

/** What a flight asks of Cloudflare's storage, and what that comes to at list prices. */
export const cost: Suite = async (bench) => {
  const built = bench.folder()
  await buildWorker(join(ROOT, 'bench/meter/worker.ts'), built, {})
  const { url, client, database, moveLogs } = await embed(bench, {
    scriptPath: join(built, 'index.js'),
  })
  const counted = async (): Promise<Counts> => {
    // An object empties itself a second after its last flight.
    await sleep(1500)
    return (await fetch(url + COUNTS_PATH)).json() as Promise<Counts>
  }
  const size = async (): Promise<number> =>
    (await database.prepare('select 1').run()).meta.size_after
  const movedSize = async (): Promise<number> =>
    (await database.prepare('select sum(bytes) as bytes from blobs').first('bytes')) as number

  const count = bench.size(100, 20)
  const bills: Bill[] = []
  for (const [topologyId, expected] of Object.entries(TOPOLOGIES)) {
    const fly = async (): Promise<string> =>
      resultOf(await client.launch({ task: TASK, topologyId }, TO_THE_END))
    await fly()
    await moveLogs()
    await counted()
    const [before, movedBefore] = [await size(), await movedSize()]
    const ms = await typical({ count }, fly, expected)
    const newBytes = (await size()) - before
    await moveLogs()
    const [d1Bytes, r2Bytes] = [(await size()) - before, (await movedSize()) - movedBefore]
    const totals = Object.entries({ ...(await counted()), newBytes, d1Bytes, r2Bytes })
    for (const [name, total] of totals) assert(total > 0, `the meter has lost sight of ${name}`)
    bills.push({
      ...Object.fromEntries(totals.map(([name, total]) => [name, total / count])),
      ms,
    } as Bill)
  }
  const tableOf = (title: string, lines: Lines): string =>
    table(
      [title, ...Object.keys(TOPOLOGIES).map((id) => `\`${id}\``)],
      Object.entries(lines).map(([name, read]) => [name, ...bills.map(read)]),
    )
  return `${tableOf('Per flight', PER_FLIGHT)}\n\n${tableOf('A million flights a day', AT_SCALE)}`
}
