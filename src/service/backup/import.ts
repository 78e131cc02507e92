import {
  type BackupRecord,
  type Imported,
  type ImportOutcome,
  ImportQuery,
  ImportRequest,
  type ResultRecord,
  type TrialRecord,
  UploadQuery,
} from '../../contract/backup.ts'
import { formatBytes, LIMITS } from '../../contract/limits.ts'
import { parse } from '../../contract/parse.ts'
import { pinned } from '../../contract/pin.ts'
import { Problem } from '../../contract/problem.ts'
import { putUpload } from '../../store/backup/flights.ts'
import { insertTrialRecord } from '../../store/backup/trials.ts'
import { mergeUsage } from '../../store/backup/usage.ts'
import type { Upload } from '../../store/patches.ts'
import { idAt } from '../../util/ids.ts'
import { byteLength } from '../../util/text.ts'
import { DAY_MS } from '../../util/time.ts'
import { allow, type Principal, tenantFor } from '../access.ts'
import type { Deps } from '../deps.ts'
import { requireDiskSpace } from '../health.ts'
import { importFlights } from './import-flights.ts'
import { type Importer, importSetting, importVersion, type Verdict } from './import-settings.ts'
import { importKeys } from './receipt-keys.ts'

/** Under what a row of D1 holds. */
const LARGEST_TRIAL_RECORD = 1_900_000

async function importTrial(
  { db }: Deps,
  tenant: string,
  record: TrialRecord | ResultRecord,
): Promise<Verdict> {
  if (record.type === 'trial' && (record.trial.status === 'running' || !record.trial.endedAt))
    return { outcome: 'refused', reason: 'It has not ended.' }
  if (byteLength(JSON.stringify(record)) > LARGEST_TRIAL_RECORD)
    return { outcome: 'refused', reason: 'It is too large.' }
  const placed = await insertTrialRecord(db, tenant, record)
  if (placed !== 'foreign') return { outcome: placed }
  return {
    outcome: 'refused',
    reason: record.type === 'trial' ? 'Its id is in use on this engine.' : 'Its trial is not here.',
  }
}

/** A record's name, and the way to import it. Flights and usage go in bulk. */
function taskFor(
  deps: Deps,
  importer: Importer,
  record: BackupRecord,
): [string, () => Promise<Verdict>] | undefined {
  switch (record.type) {
    case 'flight':
    case 'usage':
      return undefined
    case 'topology':
      return [pinned(record.topology), () => importVersion(deps, importer, record)]
    case 'trial':
      return [record.trial.id, () => importTrial(deps, importer.tenant, record)]
    case 'result':
      return [
        `${record.trialId} ${record.result.taskId}`,
        () => importTrial(deps, importer.tenant, record),
      ]
    default:
      return [record.name, () => importSetting(deps, importer, record)]
  }
}

/** Safe to repeat. A record that is unsound is refused alone, and the rest go on. */
export async function importRecords(
  deps: Deps,
  principal: Principal,
  input: { body: unknown; query: unknown },
): Promise<Imported> {
  allow(principal, 'admin')
  const query = parse(ImportQuery, input.query)
  const tenant = tenantFor(principal, query.tenant)
  if (query.trustKeys && !principal.isOperator)
    throw new Problem('forbidden', "Only ADMIN_KEY may have another engine's keys published.")
  const { header, items: records } = parse(ImportRequest, input.body)
  await requireDiskSpace(deps.env)
  const isOperatorsOwn =
    principal.isOperator && tenant === principal.tenant && header.tenant === tenant
  const { jwks, published } = await importKeys(
    deps,
    tenant,
    header,
    query.trustKeys ?? isOperatorsOwn,
  )
  const warnings = published.map(
    (kid) => `This engine now publishes the receipt key ${kid} as one of its own.`,
  )

  const importer = { ...principal, tenant, overwrite: query.overwrite ?? false }
  const items: ImportOutcome[] = []
  for (const record of records) {
    const [name, run] = taskFor(deps, importer, record) ?? []
    if (name === undefined || !run) continue
    try {
      items.push({ type: record.type, name, ...(await run()) })
    } catch (error) {
      if (!(error instanceof Problem) || error.status >= 500 || error.code === 'edit_conflict')
        throw error
      items.push({ type: record.type, name, outcome: 'refused', reason: error.message })
    }
  }
  const flights = records.filter((record) => record.type === 'flight')
  if (flights.length > 0) items.push(...(await importFlights(deps, tenant, flights, jwks)))
  const { retentionDays } = deps.config
  if (
    retentionDays !== undefined &&
    flights.some(({ id }) => id < idAt('fl', Date.now() - retentionDays * DAY_MS))
  )
    warnings.push(
      `RETENTION_DAYS is ${retentionDays} here, so flights older than that will be erased within minutes.`,
    )
  const lines = records.filter((record) => record.type === 'usage')
  if (lines.length > 0) {
    const changed = await mergeUsage(deps.db, tenant, lines)
    // D1 says only how many rows changed.
    items.push(
      ...lines.map(
        (_, at): ImportOutcome => ({
          type: 'usage',
          name: '',
          outcome: at < changed ? 'imported' : 'unchanged',
        }),
      ),
    )
  }
  return { items, warnings }
}

export async function uploadObject(
  deps: Deps,
  principal: Principal,
  query: unknown,
  read: () => Promise<Upload>,
): Promise<{ upload: string }> {
  allow(principal, 'admin')
  const { tenant, flightId } = parse(UploadQuery, query)
  const ref = { tenant: tenantFor(principal, tenant), id: flightId }
  await requireDiskSpace(deps.env)
  const upload = await read()
  if (upload.bytes > LIMITS.importedObjectBytes)
    throw new Problem(
      'too_large',
      `An object is limited to ${formatBytes(LIMITS.importedObjectBytes)}.`,
    )
  return { upload: await putUpload(deps, ref, upload) }
}
