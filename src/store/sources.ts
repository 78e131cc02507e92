import { eq, sql } from 'drizzle-orm'
import { LIMITS } from '../contract/limits.ts'
import type { Plan, StoredPlan } from '../contract/plan.ts'
import type { Source } from '../contract/requests.ts'
import {
  type LoggedPlan,
  type SourceBlob,
  type SourcePlace,
  storedLength,
} from '../flight-log/chunks.ts'
import { joined } from '../util/joined.ts'
import { byteLength } from '../util/text.ts'
import { Throttle } from '../util/throttle.ts'
import { holdBlobs, openBlob, reserveBlob, type Stores } from './blobs.ts'
import { putObject, textOf } from './bucket.ts'
import type { Db, Statement } from './db.ts'
import { hashLargeJson } from './json-hash.ts'
import { blobs } from './schema.ts'

// Large sources are kept in blobs, a line of JSON for each, and the log says which line is which.

/** New sources stay in the log up to this length in all, so that a small flight never waits for R2. */
const LONGEST_IN_LOG = 128 * 1024

const lengthOf = (sources: Source[]): number =>
  sources.reduce((sum, { text }) => sum + text.length, 0)

/** An earlier flight of the same tenant, whose blobs a new one may share. */
export interface Lender {
  logged: LoggedPlan
  /** Its sources, with their text. */
  sources: Source[]
}

/** The lines that the lender already has, by the index of the source that can use each. */
function borrow(sources: Source[], lender: Lender | undefined): Map<number, SourcePlace> {
  const borrowed = new Map<number, SourcePlace>()
  if (!lender?.logged.stored) return borrowed
  const { blobs: lent, places } = lender.logged.stored
  const indexes = new Map(lender.sources.map(({ id }, at) => [id, at]))
  const uses = lent.map(() => ({ length: 0, line: -1 }))
  for (const [at, { id, text }] of sources.entries()) {
    const index = indexes.get(id) ?? -1
    const place = places[index]
    const use = place && uses[place[0]]
    // A blob is read once, from start to end, so its lines can be used only in their order.
    if (!place || !use || place[1] <= use.line || lender.sources[index]?.text !== text) continue
    use.line = place[1]
    use.length += text.length
    borrowed.set(at, place)
  }
  // Or a chain of flights could come to read, and to keep, many times the text that it uses.
  const isWorthIt = lent.map(({ length }, blob) => 2 * (uses[blob]?.length ?? 0) >= length)
  return new Map([...borrowed].filter(([, [blob]]) => isWorthIt[blob]))
}

async function putSources(stores: Stores, plan: Plan, sources: Source[]): Promise<SourceBlob> {
  function* lines(): Generator<string> {
    for (const { id, text } of sources) yield `${JSON.stringify({ id, text })}\n`
  }
  // R2 needs the length first. Making each line twice saves holding a second copy of them all.
  let bytes = 0
  for (const line of lines()) bytes += byteLength(line)
  const key = await reserveBlob(stores.db, plan, 'sources', bytes)
  await putObject(stores.bucket, key, joined(lines()), bytes)
  return { key, length: lengthOf(sources) }
}

/**
 * The plan as its log will have it. `written` is the key of a new blob, which is pending: the
 * launch must hold it, with `holdSources`, or discard it.
 */
export async function storeSources(
  stores: Stores,
  plan: Plan,
  lender?: Lender,
): Promise<{ logged: LoggedPlan; written?: string }> {
  const borrowed = borrow(plan.sources, lender)
  const fresh = plan.sources.filter((_, at) => !borrowed.has(at))
  const isLarge = lengthOf(fresh) > LONGEST_IN_LOG
  if (!isLarge && borrowed.size === 0) return { logged: { outline: plan } }

  const planHash = await hashLargeJson(plan)
  const own = isLarge ? await putSources(stores, plan, fresh) : undefined
  const used = [...new Set(Array.from(borrowed.values(), ([blob]) => blob))]
  const shared = used.map((blob) => lender?.logged.stored?.blobs[blob] as SourceBlob)
  let line = 0
  const places = plan.sources.map((_, at): SourcePlace | null => {
    const place = borrowed.get(at)
    if (place) return [used.indexOf(place[0]), place[1]]
    return own ? [shared.length, line++] : null
  })
  const sources = plan.sources.map(({ id, text }, at) => ({ id, text: places[at] ? '' : text }))
  const stored = { planHash, blobs: own ? [...shared, own] : shared, places }
  return { logged: { outline: { ...plan, sources }, stored }, written: own?.key }
}

/** Part of the write that launches the flight. It fails if a lender has been erased meanwhile. */
export function holdSources(db: Db, { outline, stored }: LoggedPlan): Statement[] {
  const keys = stored?.blobs.map(({ key }) => key) ?? []
  return holdBlobs(db, outline.id, keys, eq(blobs.key, sql`wanted.value`))
}

async function* numberedLines(stores: Stores, key: string): AsyncGenerator<[number, string]> {
  let number = 0
  let rest = ''
  for await (const piece of textOf(await openBlob(stores, key))) {
    const lines = piece.split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() as string
    for (const line of lines) yield [number++, line]
  }
}

/** A flight's sources in their order, one in memory at a time. */
export async function* readSources(
  stores: Stores,
  { outline, stored }: LoggedPlan,
): AsyncGenerator<Source> {
  const readers = stored?.blobs.map(({ key }) => numberedLines(stores, key)) ?? []
  try {
    for (const [at, source] of outline.sources.entries()) {
      const [blob, line] = stored?.places[at] ?? []
      if (blob === undefined) {
        yield source
        continue
      }
      let next = await readers[blob]?.next()
      while (next?.value && next.value[0] !== line) next = await readers[blob]?.next()
      const { id, text } = JSON.parse(next?.value?.[1] ?? '{}')
      if (id !== source.id) throw new Error(`${stored?.blobs[blob]?.key} lacks a source.`)
      yield { id: source.id, text }
    }
  } finally {
    for (const reader of readers) await reader.return(undefined)
  }
}

/** The plan whole, as it was launched and as its receipt hashes it. */
export async function loadPlan(stores: Stores, logged: LoggedPlan): Promise<StoredPlan> {
  if (!logged.stored) return logged.outline
  return { ...logged.outline, sources: await Array.fromAsync(readSources(stores, logged)) }
}

/** A few of the largest plans would fill an isolate. */
const plansInMemory = new Throttle(LIMITS.allSourcesBytes, 10_000)

/** For a reader that no flight's own share of memory allows for. It waits until the plan fits. */
export async function withPlan<T>(
  stores: Stores,
  logged: LoggedPlan,
  use: (plan: StoredPlan) => T | Promise<T>,
): Promise<T> {
  const leave = await plansInMemory.enter(storedLength(logged))
  try {
    return await use(await loadPlan(stores, logged))
  } finally {
    leave()
  }
}
