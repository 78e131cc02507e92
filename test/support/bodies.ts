import { expect } from 'vitest'
import type { Engine } from './engine.ts'

export const HOUR = 3_600_000

/** Sources that are too large for the log, each with a line that no other has. */
export function largeSources(count = 4, length = 60_000) {
  const filler = 'Der Zähler “läuft” über — 計数器 😀 "quoted" \\ \t\n'
  return Array.from({ length: count }, (_, at) => ({
    id: `src/file-${at}.ts`,
    text: `This is the first line of file ${at}.\n${filler.repeat(length / filler.length)}`,
  }))
}

/** Does `start`, and resolves once a fault has struck, with what `start` gave still pending. */
export async function untilStruck<T>(engine: Engine, start: () => Promise<T>) {
  const before = engine.faultsStruck()
  const outcome = start().catch((error) => error)
  await expect.poll(engine.faultsStruck).toBeGreaterThan(before)
  return { outcome }
}

/** The bucket has the objects that flights hold and no other, and no row waits to be collected. */
export async function expectTidy(engine: Engine) {
  const rows = await engine.sql(
    'select key, expires_at, id from blobs left join flights on id = flight_id',
  )
  expect(rows.filter((row) => row.expires_at !== null || row.id === null)).toEqual([])
  expect((await engine.objects()).sort()).toEqual([...new Set(rows.map(({ key }) => key))].sort())
}
