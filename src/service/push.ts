import { topologyEtag } from '../contract/etags.ts'
import { parse } from '../contract/parse.ts'
import { pinned } from '../contract/pin.ts'
import { type Pushed, PushRequest } from '../contract/push.ts'
import { DryRunQuery } from '../contract/requests.ts'
import { atomically } from '../store/revisions.ts'
import * as store from '../store/topologies.ts'
import { callCounter } from '../topology/calls.ts'
import { isUnchanged } from '../topology/unchanged.ts'
import { allow, type Principal } from './access.ts'
import type { Deps } from './deps.ts'
import {
  nextVersion,
  readWithUsed,
  refuseIfMoved,
  refuseNewId,
  refusePreset,
} from './topologies.ts'

/** Saves those of the files that differ from what is stored: all of them in one write, or none. */
export async function pushTopologies(
  deps: Deps,
  principal: Principal,
  input: { body: unknown; query: unknown },
): Promise<Pushed> {
  const { dryRun } = parse(DryRunQuery, input.query)
  allow(principal, dryRun ? 'read' : 'admin')
  const { db } = deps
  const { tenant } = principal
  const request = parse(PushRequest, input.body)
  const { checkUses, forEachFile } = await import('../topology/files.ts')
  return atomically(db, tenant, async (seen) => {
    const { files, used } = await readWithUsed(deps, principal, request.files)
    const stored = await store.findNewest(
      db,
      tenant,
      files.map(({ topology }) => topology.id),
    )
    const items = forEachFile(files, (file): Pushed['items'][number] => {
      const current = stored.get(file.topology.id)
      refusePreset(current)
      if (current && !current.archived && isUnchanged(file, current))
        return { file: file.name, change: 'unchanged', topology: current }
      if (!current) refuseNewId(file.topology.id)
      else refuseIfMoved(current, { ifMatch: file.replaces && topologyEtag(file.replaces) })
      const topology = nextVersion(principal, file, current)
      return { file: file.name, change: current ? 'updated' : 'created', topology }
    })
    // A file may use another at the very version that this push gives it.
    for (const { topology } of items)
      used.set(topology.id, topology).set(pinned(topology), topology)
    checkUses(files, used)
    const changed = items.flatMap(({ change, topology }) =>
      change === 'unchanged' ? [] : topology,
    )
    if (!dryRun && changed.length > 0) await store.saveVersions(db, tenant, changed, seen)
    const count = callCounter(used)
    return {
      items: items.map((item) => ({
        ...item,
        topology: { ...item.topology, calls: count(item.topology) },
      })),
    }
  })
}
