import type { Tags } from './settings.ts'
import { tagKey } from './tags.ts'

/** In the order in which they break a tie between routes with equally many. */
export const CONDITIONS = ['priority', 'label', 'project', 'squad'] as const

export function conditionsOf(route: Tags): (typeof CONDITIONS)[number][] {
  return CONDITIONS.filter((name) => route[name] != null)
}

/** Equal for two routes that match exactly the same requests. */
export function conditionsKey(route: Tags): string {
  return JSON.stringify(CONDITIONS.map((name) => tagKey(route[name] ?? '')))
}

export function describeConditions(route: Tags): string {
  const conditions = conditionsOf(route).map((name) => `${name} ${JSON.stringify(route[name])}`)
  return conditions.join(', ') || 'every flight'
}
