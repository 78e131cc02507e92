import { getTableColumns, sql } from 'drizzle-orm'
import {
  blob,
  check,
  index,
  integer,
  primaryKey,
  real,
  sqliteTable,
  text,
  uniqueIndex,
} from 'drizzle-orm/sqlite-core'
import type { FlightStatus, Verdict, Wait } from '../contract/flight.ts'
import { DEFAULT_TENANT, type Scope } from '../contract/keys.ts'
import type { Failure } from '../contract/node.ts'
import type { Launcher } from '../contract/plan.ts'
import type { PublicKey } from '../contract/receipt.ts'
import type { Tags } from '../contract/settings.ts'
import type {
  Edge,
  Kind,
  NodeDefinition,
  StoredTopology,
  Strategy,
  Target,
  Topology,
} from '../contract/topology.ts'
import type { Trial, TrialResult } from '../contract/trial.ts'
import type { Usage } from '../contract/usage.ts'

// Times are milliseconds since 1970. Nothing cascades: on D1 a table rebuild would fire it.

export type TopologyOptions = Pick<
  Topology,
  'bestFor' | 'costProfile' | 'quorum' | 'onSplit' | 'rounds' | 'locked'
>

/** Each topology as it now stands. `id` is `TENANT/ID`; a preset has a bare id and the tenant `*`. */
export const topologies = sqliteTable(
  'flight_topologies',
  {
    id: text('id').primaryKey(),
    tenant: text('tenant').notNull().default(DEFAULT_TENANT),
    kind: text('kind').$type<Kind>().notNull(),
    name: text('name').notNull(),
    description: text('description'),
    nodes: text('nodes_json', { mode: 'json' }).$type<NodeDefinition[]>().notNull(),
    edges: text('edges_json', { mode: 'json' }).$type<Edge[]>().notNull(),
    synthesisStrategy: text('synthesis_strategy').$type<Strategy>().notNull().default('direct'),
    executionTarget: text('execution_target').$type<Target>().notNull().default('worker_v8'),
    createdAt: integer('created_at').notNull(),
    updatedAt: integer('updated_at').notNull(),
    options: text('options_json', { mode: 'json' }).$type<TopologyOptions>().notNull().default({}),
    version: integer('version').notNull().default(1),
    archivedAt: integer('archived_at'),
  },
  (table) => [index('flight_topologies_tenant').on(table.tenant, table.id)],
)

/** Every save. */
export const topologyVersions = sqliteTable(
  'topology_versions',
  {
    topologyId: text('topology_id')
      .notNull()
      .references(() => topologies.id),
    version: integer('version').notNull(),
    document: text('document_json', { mode: 'json' }).$type<StoredTopology>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.topologyId, table.version] })],
)

/** A tenant's templates, seats, routes and webhooks. */
export const settings = sqliteTable(
  'settings',
  {
    tenant: text('tenant').notNull(),
    kind: text('kind').notNull(),
    name: text('name').notNull(),
    value: text('value_json', { mode: 'json' }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.tenant, table.kind, table.name] })],
)

/** Raised by each change to a tenant's topologies, settings or keys. See `revisions.ts`. */
export const revisions = sqliteTable('revisions', {
  tenant: text('tenant').primaryKey(),
  revision: integer('revision').notNull(),
})

export const keys = sqliteTable(
  'keys',
  {
    id: text('id').primaryKey(),
    tenant: text('tenant').notNull(),
    scope: text('scope').$type<Scope>().notNull(),
    name: text('name').notNull(),
    hash: text('hash').notNull().unique(),
    createdAt: integer('created_at').notNull(),
    /** Set only on a console sign-in: the id of the key that it stands for, and ends with. */
    issuer: text('issuer'),
    // A sign-in has none of these three, and takes its issuer's. A key's cap is in `caps`.
    models: text('models_json', { mode: 'json' }).$type<string[]>(),
    squad: text('squad'),
    expiresAt: integer('expires_at'),
    lastUsedAt: integer('last_used_at'),
  },
  (table) => [
    index('keys_tenant').on(table.tenant, table.id),
    index('keys_scope').on(table.tenant, table.scope),
  ],
)

export const tickets = sqliteTable('tickets', {
  hash: text('hash').primaryKey(),
  tenant: text('tenant').notNull(),
  /** As on the sign-in that it makes. A ticket without one is void. */
  issuer: text('issuer'),
  expiresAt: integer('expires_at').notNull(),
})

/** Every public key that has signed a receipt. */
export const receiptKeys = sqliteTable('receipt_keys', {
  kid: text('kid').primaryKey(),
  jwk: text('jwk_json', { mode: 'json' }).$type<PublicKey>().notNull(),
})

/** The keys of receipts that a tenant has imported. They are not published. */
export const importedKeys = sqliteTable(
  'imported_keys',
  {
    tenant: text('tenant').notNull(),
    kid: text('kid').notNull(),
    jwk: text('jwk_json', { mode: 'json' }).$type<PublicKey>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.tenant, table.kid] })],
)

/** One row, made by the first export or import. */
export const engine = sqliteTable('engine', {
  only: integer('only').primaryKey(),
  id: text('id').notNull(),
})

export const RATE_CHECK = 'within_launch_rate'

/** The launches left to a tenant this minute. The check fails the batch that would take one too many. */
export const launchWindows = sqliteTable(
  'launch_windows',
  {
    tenant: text('tenant').primaryKey(),
    minute: integer('minute').notNull(),
    remaining: integer('remaining').notNull(),
  },
  () => [check(RATE_CHECK, sql`remaining >= 0`)],
)

const FLIGHT_TAGS = ['topologyId', 'squadKey', 'projectKey', 'priority', 'labelKey'] as const
export const FLIGHT_FILTERS = [...FLIGHT_TAGS, 'status', 'verdict', 'continues', 'trial'] as const

export const SEARCH = { unread: 0, read: 1 } as const

/** What lists show and filter on. All else about a flight is in its chunks or its blobs. */
/** Of the few flights that usage counts on another day than that of their launch, and so of their id. */
export const ENDED_ON_A_LATER_DAY = sql`ended_at / 86400000 > created_at / 86400000`

export const flights = sqliteTable(
  'flights',
  {
    id: text('id').primaryKey(),
    tenant: text('tenant').notNull(),
    topologyKey: text('topology_id').references(() => topologies.id),
    topologyId: text('topology').notNull(),
    topologyVersion: integer('topology_version').notNull(),
    idempotencyKey: text('idempotency_key'),
    requestHash: text('request_hash'),
    title: text('title').notNull(),
    squad: text('squad'),
    project: text('project'),
    priority: text('priority').$type<NonNullable<Tags['priority']>>(),
    label: text('label'),
    simulated: integer('simulated', { mode: 'boolean' }).notNull(),
    status: text('status').$type<FlightStatus>().notNull(),
    verdict: text('verdict').$type<Verdict>(),
    winner: text('winner'),
    error: text('error_json', { mode: 'json' }).$type<Failure>(),
    usage: text('usage_json', { mode: 'json' }).$type<Usage>(),
    createdAt: integer('created_at').notNull(),
    endedAt: integer('ended_at'),
    /** When the sweep next makes sure that its object is awake. Null once it has ended. */
    checkAt: integer('check_at'),
    // What filters compare: the `tagKey` of each tag. SQLite's own NOCASE knows only A to Z.
    squadKey: text('squad_key'),
    projectKey: text('project_key'),
    labelKey: text('label_key'),
    /** The link back from a follow-up. The earlier flight's own record is signed, and never changes. */
    continues: text('continues'),
    // What tells flights apart in a list. Each is null where it does not hold.
    forkedFrom: text('forked_from'),
    ultra: integer('ultra', { mode: 'boolean' }),
    unchecked: integer('unchecked', { mode: 'boolean' }),
    trial: text('trial'),
    launchedBy: text('launched_by_json', { mode: 'json' }).$type<Launcher>(),
    /** One of `SEARCH`, or null once it is in a block. See `search/blocks.ts`. */
    searchState: integer('search_state').default(SEARCH.unread),
    /** While it is `read`: the terms of its task, each after a space. */
    searchTerms: text('search_terms'),
  },
  (table) => [
    index('flights_tenant').on(table.tenant, table.id),
    ...FLIGHT_FILTERS.map((name) => {
      // With the tags in each index, a second filter passes over flights without reading their rows.
      const others = FLIGHT_TAGS.filter((tag) => tag !== name).map((tag) => table[tag])
      const { name: column, notNull } = table[name]
      const byFilter = index(`flights_${column}`).on(table.tenant, table[name], table.id, ...others)
      // D1 bills each index entry as a row written, so what is mostly null is indexed only when set.
      return notNull ? byFilter : byFilter.where(sql.raw(`${column} is not null`))
    }),
    uniqueIndex('flights_idempotency')
      .on(table.tenant, table.idempotencyKey)
      .where(sql`idempotency_key is not null`),
    index('flights_overnight')
      .on(table.tenant, table.endedAt, table.id)
      .where(ENDED_ON_A_LATER_DAY),
    index('flights_unfinished').on(table.checkAt).where(sql`check_at is not null`),
    index('flights_search')
      .on(table.searchState, table.tenant, table.id)
      .where(sql`search_state is not null`),
  ],
)

const { searchState: _state, searchTerms: _terms, ...rowColumns } = getTableColumns(flights)

/** A flight's columns without those of search, which can be large. */
export const FLIGHT_ROW = rowColumns
export type FlightRow = Pick<typeof flights.$inferSelect, keyof typeof FLIGHT_ROW>

export const searchBlocks = sqliteTable(
  'search_blocks',
  {
    id: text('id').primaryKey(),
    tenant: text('tenant').notNull(),
    /** The highest and the lowest id of its flights. Blocks may overlap. */
    newest: text('newest').notNull(),
    oldest: text('oldest').notNull(),
    weight: real('weight').notNull(),
    /** When it is next written again, if it holds a flight that has been deleted. */
    purgeAt: integer('purge_at'),
    /** The 16 bytes of each flight's id, from the newest. */
    ids: blob('ids').notNull(),
  },
  (table) => [
    index('search_blocks_tenant').on(table.tenant, table.newest, table.id),
    index('search_blocks_weight').on(table.weight),
    index('search_blocks_purge').on(table.purgeAt).where(sql`purge_at is not null`),
  ],
)

export const searchPages = sqliteTable(
  'search_pages',
  {
    block: text('block').notNull(),
    last: text('last').notNull(),
    body: text('body').notNull(),
  },
  (table) => [primaryKey({ columns: [table.block, table.last] })],
)

/** The flights' Durable Objects, and the flight that each now has. See `objects.ts`. */
export const objects = sqliteTable(
  'objects',
  {
    name: text('name').primaryKey(),
    tenant: text('tenant').notNull(),
    /** Null while it is free. */
    flightId: text('flight_id'),
  },
  (table) => [index('objects_flight').on(table.flightId, table.tenant)],
)

/** The opening is written at launch, and the other two when the flight ends. Later all move to R2. */
export const PARTS = { opening: 0, events: 1, receipt: 2 } as const

export const chunks = sqliteTable(
  'flight_pages',
  {
    flightId: text('flight_id').notNull(),
    part: integer('part').notNull(),
    chunk: integer('page').notNull(),
    body: text('body').notNull(),
  },
  (table) => [primaryKey({ columns: [table.flightId, table.part, table.chunk] })],
)

/** Each flight's claims on objects in R2. `blobs.ts` explains their states. */
export const blobs = sqliteTable(
  'blobs',
  {
    flightId: text('flight_id').notNull(),
    key: text('key').notNull(),
    /** What it is to the flight: `sources`, `log`, or `patch` and its hash. */
    name: text('name').notNull(),
    bytes: integer('bytes').notNull(),
    expiresAt: integer('expires_at'),
  },
  (table) => [
    primaryKey({ columns: [table.flightId, table.key] }),
    index('blobs_key').on(table.key),
    index('blobs_expiry').on(table.expiresAt).where(sql`expires_at is not null`),
  ],
)

/** People who have decided, by their keys and, where a topology lists them, by their names. */
export interface Seated {
  keyIds: string[]
  names: string[]
}

/** Lets people and runners find open waits. Only the flight's object can grant or close one. */
export const waits = sqliteTable(
  'waits',
  {
    flightId: text('flight_id').notNull(),
    id: text('id').notNull(),
    tenant: text('tenant').notNull(),
    kind: text('kind').$type<Wait['kind']>().notNull(),
    agent: text('agent'),
    wait: text('wait_json', { mode: 'json' }).$type<Wait>().notNull(),
    openedAt: integer('opened_at').notNull(),
    /** When a runner was last sent to claim it, so that runners that race take different work. */
    offeredAt: integer('offered_at').notNull(),
    /** Who may not decide it, having filled a seat beside it. */
    seated: text('seated_json', { mode: 'json' }).$type<Seated>(),
  },
  (table) => [
    primaryKey({ columns: [table.flightId, table.id] }),
    index('waits_tenant').on(table.tenant, table.kind, table.flightId, table.id),
  ],
)

export const USAGE_KEY = [
  'tenant',
  'day',
  'squad',
  'project',
  'topologyId',
  'model',
  'keyId',
  'label',
  'priority',
  'origin',
] as const

/** Totals by day, which outlive their flights. An empty text stands for "none" in the key. */
export const usage = sqliteTable(
  'usage',
  {
    tenant: text('tenant').notNull(),
    day: text('day').notNull(),
    squad: text('squad').notNull(),
    project: text('project').notNull(),
    topologyId: text('topology').notNull(),
    model: text('model').notNull(),
    /** Flights that used this model. */
    flights: integer('flights').notNull(),
    /** Counts each flight under just one of its models, for totals across models. */
    distinctFlights: integer('distinct_flights').notNull(),
    calls: integer('calls').notNull(),
    inputTokens: integer('input_tokens').notNull(),
    outputTokens: integer('output_tokens').notNull(),
    cacheReadTokens: integer('cache_read_tokens').notNull(),
    cacheWriteTokens: integer('cache_write_tokens').notNull(),
    costUsd: real('cost_usd').notNull(),
    uncountedCalls: integer('uncounted_calls').notNull(),
    unpricedCalls: integer('unpriced_calls').notNull(),
    estimatedCalls: integer('estimated_calls').notNull(),
    partialCalls: integer('partial_calls').notNull(),
    // What filters and groups compare, as in `flights`.
    squadKey: text('squad_key').notNull().default(''),
    projectKey: text('project_key').notNull().default(''),
    label: text('label').notNull().default(''),
    labelKey: text('label_key').notNull().default(''),
    priority: text('priority').notNull().default(''),
    keyId: text('key_id').notNull().default(''),
    /** Kept here, since a revoked key has no row. */
    keyName: text('key_name').notNull().default(''),
    /** The engine on which it was spent, if it was imported. See `backup/usage.ts`. */
    origin: text('origin').notNull().default(''),
  },
  (table) => [
    primaryKey({ columns: [table.tenant, ...USAGE_KEY.slice(1).map((field) => table[field])] }),
  ],
)

/** Monthly caps. That of a whole tenant has the key id `*`. */
export const caps = sqliteTable(
  'caps',
  {
    tenant: text('tenant').notNull(),
    keyId: text('key_id').notNull(),
    monthlyUsd: real('monthly_usd').notNull(),
  },
  (table) => [primaryKey({ columns: [table.tenant, table.keyId] })],
)

/** The cost in `usage`, by month and key, so that checking a cap reads few rows. */
export const spend = sqliteTable(
  'spend',
  {
    tenant: text('tenant').notNull(),
    month: text('month').notNull(),
    keyId: text('key_id').notNull(),
    spentUsd: real('spent_usd').notNull(),
  },
  (table) => [primaryKey({ columns: [table.tenant, table.month, table.keyId] })],
)

export const RESERVED_CHECK = 'reserved_within_cap'

/** What unfinished flights have spent and reserved, as far as they have said. */
export const openSpend = sqliteTable(
  'open_spend',
  {
    flightId: text('flight_id').primaryKey(),
    tenant: text('tenant').notNull(),
    keyId: text('key_id').notNull(),
    /** The month of `spent_usd`. What it spent in earlier ones is only in its lines. */
    month: text('month').notNull(),
    spentUsd: real('spent_usd').notNull(),
    reservedUsd: real('reserved_usd').notNull(),
    /** Its rows of `usage`. */
    lines: text('lines_json').notNull(),
  },
  (table) => [
    index('open_spend_key').on(table.tenant, table.keyId),
    check(RESERVED_CHECK, sql`reserved_usd >= 0`),
  ],
)

/** A trial as it stood when its latest task ended. Until it ends, its object knows more. */
export const trials = sqliteTable(
  'trials',
  {
    id: text('id').primaryKey(),
    tenant: text('tenant').notNull(),
    idempotencyKey: text('idempotency_key'),
    requestHash: text('request_hash'),
    status: text('status').$type<Trial['status']>().notNull(),
    endedAt: integer('ended_at'),
    /** A hash of each arm's nodes as they flew, against which an adopted arm is checked. */
    armHashes: text('arm_hashes_json', { mode: 'json' }).$type<string[]>().notNull(),
    trial: text('trial_json', { mode: 'json' }).$type<Trial>().notNull(),
  },
  (table) => [
    index('trials_tenant').on(table.tenant, table.id),
    index('trials_ended').on(table.endedAt),
    uniqueIndex('trials_idempotency')
      .on(table.tenant, table.idempotencyKey)
      .where(sql`idempotency_key is not null`),
  ],
)

export const trialResults = sqliteTable(
  'trial_results',
  {
    trialId: text('trial_id').notNull(),
    task: integer('task').notNull(),
    /** The size of the result, so that a page can be bounded before it is read. */
    bytes: integer('bytes').notNull(),
    result: text('result_json', { mode: 'json' }).$type<TrialResult>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.trialId, table.task] })],
)
