import { formatBytes, LIMITS } from '../contract/limits.ts'
import { Problem } from '../contract/problem.ts'
import type { RecentFlights, TrialTask } from '../contract/trial-request.ts'
import { hashLargeJson } from '../store/json-hash.ts'
import { loadPlan } from '../store/sources.ts'
import { listFirstFlights } from '../store/trials.ts'
import { byteLength } from '../util/text.ts'
import type { Deps } from './deps.ts'
import { loggedPlan } from './flights.ts'

/** Each flight costs a few of the 1,000 queries that a request may make. */
const MOST_READ = 250

const refuse = (code: 'invalid' | 'too_large', message: string): Problem =>
  Problem.of(code, [{ path: 'recent', message }])

/** The tasks of the newest flights that match. One that was flown twice would count as two. */
export async function recentTasks(
  deps: Deps,
  tenant: string,
  { limit, ...filter }: RecentFlights,
): Promise<TrialTask[]> {
  const tasks = new Map<string, TrialTask>()
  let bytes = 0
  for (const id of await listFirstFlights(deps.db, tenant, filter, MOST_READ)) {
    const { task, sources } = await loadPlan(deps, await loggedPlan(deps, { tenant, id }))
    const hash = await hashLargeJson({ task, sources })
    if (tasks.has(hash)) continue
    bytes += sources.reduce((sum, { text }) => sum + byteLength(text), byteLength(task))
    if (bytes > LIMITS.requestBytes) {
      const message = `A trial's tasks and sources are limited to ${formatBytes(LIMITS.requestBytes)}, which the newest ${tasks.size} fit. Lower the limit to that.`
      throw refuse('too_large', message)
    }
    if (tasks.set(hash, { id, task, sources }).size === limit) break
  }
  if (tasks.size > 0) return [...tasks.values()]
  throw refuse(
    'invalid',
    "No flight matches. Forks, follow-ups and trials' own flights are passed over.",
  )
}
