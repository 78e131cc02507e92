import { type StoredTopology, type Topology, writtenOf } from '../contract/topology.ts'
import { canonicalJson, hashJson } from '../util/hash.ts'
import type { ReadFile } from './files.ts'

/** As JSON holds it, with the defaults that a save writes in. */
function contentOf(topology: Topology): string {
  const defaults = { synthesisStrategy: 'direct', executionTarget: 'worker_v8' }
  return canonicalJson(JSON.parse(JSON.stringify({ ...defaults, ...writtenOf(topology) })))
}

/** Equal for two versions that say the same, whoever saved them and when. */
export function versionHash(version: StoredTopology): Promise<string> {
  return hashJson([contentOf(version), version.yaml?.trimEnd() ?? null])
}

/** Whether a file says just what this version does, comments included. Line ends and a last blank line do not count. */
export function isUnchanged({ topology, document }: ReadFile, stored: StoredTopology): boolean {
  // A version that is sent back as JSON has its text in a field.
  const { yaml } = document.value as { yaml?: unknown }
  const text = document.text ?? (typeof yaml === 'string' ? yaml : undefined)
  return text?.trimEnd() === stored.yaml?.trimEnd() && contentOf(topology) === contentOf(stored)
}
