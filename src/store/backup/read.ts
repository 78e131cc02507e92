import { and, eq, inArray, isNotNull, isNull, type SQL, sql } from 'drizzle-orm'
import { alias, type SQLiteColumn, type SQLiteTable } from 'drizzle-orm/sqlite-core'
import type {
  BackupHeader,
  BackupObject,
  ResultRecord,
  SettingRecord,
  TrialRecord,
  UsageRecord,
} from '../../contract/backup.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import type { FlightRef } from '../../util/ids.ts'
import { isHeld } from '../blobs.ts'
import type { Db } from '../db.ts'
import {
  blobs,
  chunks,
  flights,
  keys,
  settings,
  topologies,
  topologyVersions,
  trialResults,
  trials,
  USAGE_KEY,
  usage,
} from '../schema.ts'
import { originOf } from './usage.ts'

// What an export reads of a tenant, a bounded part at a time. Webhooks and keys are secrets, and are only counted.

const PART = { rows: 200, bytes: 4 * 1024 * 1024 }

/** A log beyond this is read as an object, by itself. */
export const LARGEST_INLINE_LOG = 512 * 1024

/** The key of a row. Empty before the first. */
export type Position = (string | number)[]

export interface Part<T> {
  rows: T[]
  /** Undefined after the last. */
  next: Position | undefined
}

interface Listing {
  table: SQLiteTable
  key: SQLiteColumn[]
  where: SQL | undefined
  bytes: SQL
}

/** Finds how many of the next rows fit in memory, and then has `read` read those. */
async function nextPart<T>(
  db: Db,
  { table, key, where, bytes }: Listing,
  after: Position,
  read: (isInPart: SQL | undefined) => Promise<T[]>,
): Promise<Part<T>> {
  const columns = sql.join(key, sql`, `)
  const compared = (operator: string, position: Position): SQL =>
    sql`(${columns}) ${sql.raw(operator)} (${sql.join(
      key.map((_, at) => sql`${position[at] ?? ''}`),
      sql`, `,
    )})`
  const isNext = and(where, after.length > 0 ? compared('>', after) : undefined)
  const sizes = await db.values<[number, ...Position]>(
    sql`select ${bytes}, ${columns} from ${table} where ${isNext} order by ${columns} limit ${PART.rows}`,
  )
  let total = 0
  const fitting = sizes.filter(([size], at) => {
    total += size
    return at === 0 || total <= PART.bytes
  })
  const last = fitting.at(-1)?.slice(1)
  if (!last) return { rows: [], next: undefined }
  const rows = await read(and(isNext, compared('<=', last)))
  return {
    rows,
    next: sizes.length === PART.rows || fitting.length < sizes.length ? last : undefined,
  }
}

const sizeOf = (column: SQLiteColumn): SQL => sql`octet_length(${column})`

export function readSettings(
  db: Db,
  tenant: string,
  after: Position,
): Promise<Part<SettingRecord>> {
  const { kind, name, value } = settings
  const where = and(eq(settings.tenant, tenant), inArray(kind, ['template', 'seat', 'routes']))
  const listing = { table: settings, key: [kind, name], where, bytes: sizeOf(value) }
  return nextPart(db, listing, after, (isInPart) =>
    db
      .select({ type: sql<SettingRecord['type']>`${kind}`, name, value })
      .from(settings)
      .where(isInPart),
  )
}

export interface VersionRow {
  document: StoredTopology
  previous: StoredTopology | null
  newest: number
  archivedAt: number | null
}

export function readVersions(db: Db, tenant: string, after: Position): Promise<Part<VersionRow>> {
  const { topologyId, version, document } = topologyVersions
  const own = db.select({ id: topologies.id }).from(topologies).where(eq(topologies.tenant, tenant))
  const where = inArray(topologyId, own)
  const listing = {
    table: topologyVersions,
    key: [topologyId, version],
    where,
    bytes: sizeOf(document),
  }
  const before = alias(topologyVersions, 'before')
  return nextPart(db, listing, after, (isInPart) =>
    db
      .select({
        document,
        previous: before.document,
        newest: topologies.version,
        archivedAt: topologies.archivedAt,
      })
      .from(topologyVersions)
      .innerJoin(topologies, eq(topologies.id, topologyId))
      .leftJoin(
        before,
        and(eq(before.topologyId, topologyId), eq(before.version, sql`${version} - 1`)),
      )
      .where(isInPart)
      .orderBy(topologyId, version),
  )
}

export interface FlightParts {
  id: string
  /** Of its receipt and log while they are in D1. */
  bytesInD1: number | null
  /** What it holds in R2, its log too once that has moved. */
  held: BackupObject[]
}

const BYTES_IN_D1 = sql<
  number | null
>`(select sum(octet_length(body)) from ${chunks} where flight_id = ${flights}.id)`
const IS_HELD_BY_FLIGHT = sql`flight_id = ${flights}.id and ${isHeld}`

export function readFlights(db: Db, tenant: string, after: Position): Promise<Part<FlightParts>> {
  const where = and(eq(flights.tenant, tenant), isNotNull(flights.endedAt))
  const moved = sql`(select bytes from ${blobs} where ${IS_HELD_BY_FLIGHT} and name = 'log')`
  const bytes = sql`min(coalesce(${BYTES_IN_D1}, ${moved}, 0), ${LARGEST_INLINE_LOG})`
  const held = sql`(select json_group_array(json_object('name', name, 'key', key, 'bytes', bytes))
    from ${blobs} where ${IS_HELD_BY_FLIGHT})`.mapWith((json): BackupObject[] => JSON.parse(json))
  return nextPart(db, { table: flights, key: [flights.id], where, bytes }, after, (isInPart) =>
    db
      .select({ id: flights.id, bytesInD1: BYTES_IN_D1, held })
      .from(flights)
      .where(isInPart)
      .orderBy(flights.id),
  )
}

/** Whether the tenant's flight holds this object. */
export async function holdsObject(
  db: Db,
  { tenant, id }: FlightRef,
  key: string,
): Promise<boolean> {
  const row = await db
    .select({ key: blobs.key })
    .from(blobs)
    .innerJoin(flights, eq(flights.id, blobs.flightId))
    .where(and(eq(blobs.flightId, id), eq(blobs.key, key), isHeld, eq(flights.tenant, tenant)))
    .get()
  return row !== undefined
}

export async function readUsage(
  db: Db,
  tenant: string,
  after: Position,
): Promise<Part<UsageRecord>> {
  const key = USAGE_KEY.slice(1).map((field) => usage[field])
  const listing = { table: usage, key, where: eq(usage.tenant, tenant), bytes: sql`0` }
  const own = await originOf(db, tenant)
  return nextPart(db, listing, after, async (isInPart) =>
    (await db.select().from(usage).where(isInPart)).map(
      ({ tenant: _t, squadKey: _s, projectKey: _p, labelKey: _l, ...line }) => ({
        type: 'usage',
        line: { ...line, origin: line.origin || own },
      }),
    ),
  )
}

const isEndedTrial = (tenant: string): SQL | undefined =>
  and(eq(trials.tenant, tenant), isNotNull(trials.endedAt))

export function readTrials(db: Db, tenant: string, after: Position): Promise<Part<TrialRecord>> {
  const { id, trial, armHashes } = trials
  const listing = { table: trials, key: [id], where: isEndedTrial(tenant), bytes: sizeOf(trial) }
  return nextPart(db, listing, after, (isInPart) =>
    db.select({ type: sql<'trial'>`'trial'`, trial, armHashes }).from(trials).where(isInPart),
  )
}

export function readResults(db: Db, tenant: string, after: Position): Promise<Part<ResultRecord>> {
  const { trialId, task, bytes, result } = trialResults
  const where = inArray(
    trialId,
    db.select({ id: trials.id }).from(trials).where(isEndedTrial(tenant)),
  )
  const listing = { table: trialResults, key: [trialId, task], where, bytes: sql`${bytes}` }
  return nextPart(db, listing, after, (isInPart) =>
    db
      .select({ type: sql<'result'>`'result'`, trialId, result })
      .from(trialResults)
      .where(isInPart),
  )
}

export async function countLeftOut(db: Db, tenant: string): Promise<BackupHeader['leftOut']> {
  const [keyCount, webhooks, unfinishedFlights] = await Promise.all([
    db.$count(keys, and(eq(keys.tenant, tenant), isNull(keys.issuer))),
    db.$count(settings, and(eq(settings.tenant, tenant), eq(settings.kind, 'webhook'))),
    db.$count(
      flights,
      and(eq(flights.tenant, tenant), inArray(flights.status, ['running', 'waiting'])),
    ),
  ])
  return { keys: keyCount, webhooks, unfinishedFlights }
}
