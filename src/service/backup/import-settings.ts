import type { ImportOutcome, SettingRecord, VersionRecord } from '../../contract/backup.ts'
import { LIMITS } from '../../contract/limits.ts'
import { parse } from '../../contract/parse.ts'
import { Problem } from '../../contract/problem.ts'
import { Routes } from '../../contract/settings.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { atomically } from '../../store/revisions.ts'
import { getSetting, putSetting, type Settings } from '../../store/settings.ts'
import * as store from '../../store/topologies.ts'
import { rowOf, topologyOf } from '../../store/topology-row.ts'
import { versionHash } from '../../topology/unchanged.ts'
import { validate } from '../../topology/validate.ts'
import { canonicalJson } from '../../util/hash.ts'
import { iso } from '../../util/ids.ts'
import { byteLength } from '../../util/text.ts'
import { ownerOf, type Principal } from '../access.ts'
import type { Deps } from '../deps.ts'
import { readSeat, readTemplate } from '../settings.ts'
import { refusePreset } from '../topologies.ts'

export type Verdict = Pick<ImportOutcome, 'outcome' | 'reason'>

/** Who imports, with the tenant that is imported into. */
export interface Importer extends Principal {
  overwrite: boolean
}

const READERS: Record<
  SettingRecord['type'],
  (name: string, value: unknown) => Settings[SettingRecord['type']]
> = {
  template: readTemplate,
  seat: readSeat,
  routes: (_, items) => parse(Routes, { items }).items,
}

/** Settings have no dates, so one that differs here may be the newer, and stays. */
export function importSetting(
  { db }: Deps,
  { tenant, overwrite }: Importer,
  record: SettingRecord,
): Promise<Verdict> {
  const { type } = record
  const name = type === 'routes' ? '' : record.name
  const value = READERS[type](name, record.value)
  return atomically(db, tenant, async (seen): Promise<Verdict> => {
    const here = await getSetting(db, tenant, type, name)
    if (here && [value, record.value].map(canonicalJson).includes(canonicalJson(here)))
      return { outcome: 'unchanged' }
    if (here && !overwrite) return { outcome: 'kept', reason: 'It is different here.' }
    await putSetting(db, tenant, type, name, value, seen)
    return { outcome: 'imported' }
  })
}

/** JSON spells out what YAML's aliases and layout leave short. */
const LARGEST_VERSION = 3 * LIMITS.topologyBytes

function readVersion(tenant: string, { topology: given }: VersionRecord): StoredTopology {
  if (byteLength(JSON.stringify(given)) > LARGEST_VERSION)
    throw new Problem('too_large', 'It is larger than a topology may be.')
  const topology = validate({ value: given, issues: [], lineOf: () => undefined }, {})
  const { version, yaml, author, authorKeyId } = given
  const stamps = {
    version,
    createdAt: Date.parse(given.createdAt),
    updatedAt: Date.parse(given.updatedAt),
  }
  return { ...topologyOf(rowOf(tenant, topology, stamps)), yaml, author, authorKeyId }
}

/** A version is added only on top of the one that it followed, so a history that has gone its own way here stays. */
export function importVersion(
  { db }: Deps,
  importer: Importer,
  record: VersionRecord,
): Promise<Verdict> {
  const { tenant, overwrite } = importer
  const given = readVersion(tenant, record)
  const { id } = given
  const isArchived = record.newest === 'archived'
  return atomically(db, tenant, async (seen): Promise<Verdict> => {
    const found = (await store.findNewest(db, tenant, [id])).get(id)
    // A tenant may have had the id before a preset took it, but no tenant can be let to hide a preset.
    if (!importer.isOperator) refusePreset(found)
    const here = found?.preset ? undefined : found
    const hash = here ? await versionHash(here) : null
    if (given.version === (here?.version ?? 0) + 1 && record.follows === hash) {
      const staysArchived = Boolean(here?.archived) && !overwrite
      await store.saveVersions(
        db,
        tenant,
        [{ ...given, archived: isArchived || staysArchived }],
        seen,
      )
      return { outcome: 'imported' }
    }
    if (!here) return { outcome: 'refused', reason: 'The versions before it are missing.' }
    // The newest version speaks for its topology.
    if (!record.newest) return { outcome: 'unchanged' }
    const isSame = hash === (await versionHash(given))
    if (isSame && here.archived === isArchived) return { outcome: 'unchanged' }
    if (!overwrite) {
      const state = isSame
        ? here.archived
          ? 'archived'
          : 'in use'
        : `different, at version ${here.version},`
      return { outcome: 'kept', reason: `It is ${state} here.` }
    }
    const stamps = {
      version: here.version + 1,
      createdAt: here.createdAt,
      updatedAt: iso(Date.now()),
    }
    const author = { author: importer.name, authorKeyId: ownerOf(importer) }
    await store.saveVersions(
      db,
      tenant,
      [{ ...given, ...stamps, ...author, archived: isArchived }],
      seen,
    )
    return { outcome: 'imported' }
  })
}
