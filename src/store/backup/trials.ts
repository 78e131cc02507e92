import { and, eq, isNotNull, type SQL, type SQLWrapper, sql } from 'drizzle-orm'
import type { ResultRecord, TrialRecord } from '../../contract/backup.ts'
import { byteLength } from '../../util/text.ts'
import type { Db } from '../db.ts'
import { trialResults, trials } from '../schema.ts'

export type Placed = 'imported' | 'unchanged' | 'foreign'

function rowOf(tenant: string, { trial, armHashes }: TrialRecord): typeof trials.$inferInsert {
  const { id, status, endedAt } = trial
  return { id, tenant, status, endedAt: Date.parse(endedAt as string), armHashes, trial }
}

function resultOf({ result }: ResultRecord, trial: SQLWrapper): SQL {
  const json = JSON.stringify(result)
  return sql`select id, ${result.index}, ${byteLength(json)}, ${json} from ${trial} where true`
}

/** `foreign` where the tenant has no ended trial of that id afterwards. */
export async function insertTrialRecord(
  db: Db,
  tenant: string,
  record: TrialRecord | ResultRecord,
): Promise<Placed> {
  const id = record.type === 'trial' ? record.trial.id : record.trialId
  const own = db
    .select({ id: trials.id })
    .from(trials)
    .where(and(eq(trials.id, id), eq(trials.tenant, tenant), isNotNull(trials.endedAt)))
  const insert =
    record.type === 'trial'
      ? db.insert(trials).values(rowOf(tenant, record))
      : db.insert(trialResults).select(resultOf(record, own))
  const [{ meta }, owned] = await db.batch([insert.onConflictDoNothing(), own])
  if (owned.length === 0) return 'foreign'
  return meta.changes > 0 ? 'imported' : 'unchanged'
}
