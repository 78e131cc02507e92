import * as z from 'zod'
import { FLIGHT_ID } from '../util/ids.ts'
import { boundedList, Name, Timestamp } from './fields.ts'
import { Tenant } from './keys.ts'
import { LIMITS } from './limits.ts'
import { PublicKey } from './receipt.ts'
import { Flag } from './requests.ts'
import { Trial, TrialResult } from './trial.ts'

// What moves between engines. `client/backup-file.ts` says how a file holds it.

const FlightId = z.string().regex(FLIGHT_ID)
const Count = z.int().min(0)
const Text = z.string().max(400)

export const BACKUP_FORMAT = 1

export const BackupHeader = z
  .object({
    type: z.literal('header'),
    format: z.literal(BACKUP_FORMAT, 'A newer engine made this export. Upgrade this one.'),
    tenant: z.string(),
    exportedAt: Timestamp,
    keys: boundedList('keys', PublicKey, 2 * LIMITS.importedKeys).describe(
      'Those that the engine publishes, and those that the tenant had imported.',
    ),
    leftOut: z.object({ keys: Count, webhooks: Count, unfinishedFlights: Count }),
  })
  .meta({ id: 'BackupHeader' })
export type BackupHeader = z.infer<typeof BackupHeader>

/** The name, among a flight's objects, of a log that is too large to stand in its record. */
export const LOG_OBJECT = 'log'

export const BackupObject = z.object({
  name: z.string().regex(/^(log|sources|patch [\da-f]{64})$/),
  key: z.string().max(1024).describe('Its key on the engine that it came from.'),
  bytes: Count,
  upload: z.string().max(1024).optional().describe('For an import: what its upload answered.'),
})
export type BackupObject = z.infer<typeof BackupObject>

export const FlightRecord = z.object({
  type: z.literal('flight'),
  id: FlightId,
  log: z
    .string()
    .nullable()
    .describe('Lines: its receipt, its plan, and its events. Null if that is one of its objects.'),
  objects: z.array(BackupObject).max(2 * LIMITS.flightNodes),
})
export type FlightRecord = z.infer<typeof FlightRecord>

export const SettingRecord = z.object({
  type: z.enum(['template', 'seat', 'routes']),
  name: z.string().max(128),
  value: z.unknown(),
})
export type SettingRecord = z.infer<typeof SettingRecord>

export const VersionRecord = z.object({
  type: z.literal('topology'),
  topology: z.looseObject({
    id: z.string(),
    version: z.int().min(1),
    createdAt: Timestamp,
    updatedAt: Timestamp,
    yaml: z.string().max(LIMITS.topologyBytes).optional(),
    author: Name.optional(),
    authorKeyId: Text.optional(),
  }),
  follows: z.string().nullable().describe('A hash of the version before it.'),
  newest: z.enum(['live', 'archived']).nullable().describe('Null on an older version.'),
})
export type VersionRecord = z.infer<typeof VersionRecord>

export const UsageRecord = z.object({
  type: z.literal('usage'),
  line: z.object({
    origin: z.string().min(1).max(200).describe('The engine and the tenant that spent it.'),
    day: z.iso.date(),
    ...{ squad: Text, project: Text, label: Text, priority: Text },
    ...{ topologyId: Text, model: Text, keyId: Text, keyName: Text },
    ...{ flights: Count, distinctFlights: Count, calls: Count },
    ...{ inputTokens: Count, outputTokens: Count, cacheReadTokens: Count, cacheWriteTokens: Count },
    ...{ uncountedCalls: Count, unpricedCalls: Count, estimatedCalls: Count, partialCalls: Count },
    costUsd: z.number().min(0).max(1e12),
  }),
})
export type UsageRecord = z.infer<typeof UsageRecord>

export const TrialRecord = z.object({
  type: z.literal('trial'),
  trial: Trial,
  armHashes: z.array(Text).max(100),
})
export type TrialRecord = z.infer<typeof TrialRecord>

export const ResultRecord = z.object({
  type: z.literal('result'),
  trialId: Text,
  result: TrialResult,
})
export type ResultRecord = z.infer<typeof ResultRecord>

export const BackupRecord = z
  .discriminatedUnion('type', [
    SettingRecord,
    VersionRecord,
    FlightRecord,
    UsageRecord,
    TrialRecord,
    ResultRecord,
  ])
  .meta({ id: 'BackupRecord' })
export type BackupRecord = z.infer<typeof BackupRecord>

const tenant = Tenant.optional().describe('For `ADMIN_KEY`: the tenant. By default, its own.')

export const ExportQuery = z.strictObject({
  tenant,
  cursor: z.string().max(8000).optional().describe('The `nextCursor` of the page before.'),
})

export const LostFlight = z.object({ id: z.string(), reason: z.string() })
export type LostFlight = z.infer<typeof LostFlight>

export const ExportPage = z
  .object({
    header: BackupHeader.optional().describe('On the first page.'),
    items: z.array(BackupRecord),
    lost: z.array(LostFlight).optional().describe('Flights whose logs the bucket lacks.'),
    nextCursor: z.string().nullable(),
  })
  .meta({ id: 'ExportPage' })
export type ExportPage = z.infer<typeof ExportPage>

export const UploadQuery = z.strictObject({ tenant, flightId: FlightId })
export const ObjectQuery = UploadQuery.extend({ key: BackupObject.shape.key })

export const Uploaded = z.object({ upload: z.string() }).meta({ id: 'Uploaded' })

export const ImportQuery = z.strictObject({
  tenant,
  overwrite: Flag.optional().describe(
    'Replace settings that differ here. By default they are kept.',
  ),
  trustKeys: Flag.optional().describe(
    "For `ADMIN_KEY`: publish the other engine's keys as this one's. By default, only for an export of its own tenant.",
  ),
})
export type ImportQuery = z.output<typeof ImportQuery>

export const ImportRequest = z
  .strictObject({
    header: BackupHeader,
    items: boundedList('records', BackupRecord, LIMITS.importedAtOnce),
  })
  .meta({ id: 'ImportRequest' })
export type ImportRequest = z.input<typeof ImportRequest>

export const ImportOutcome = z.object({
  type: z.string(),
  name: z.string(),
  outcome: z
    .enum(['imported', 'unchanged', 'kept', 'refused'])
    .describe('`kept`: this engine has another, which stays. `refused`: it is unsound.'),
  reason: z.string().optional(),
})
export type ImportOutcome = z.infer<typeof ImportOutcome>

export const Imported = z
  .object({ items: z.array(ImportOutcome), warnings: z.array(z.string()) })
  .meta({ id: 'Imported' })
export type Imported = z.infer<typeof Imported>
