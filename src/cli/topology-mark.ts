// `flight topology show` marks its YAML with the version that it came from, and `push` reads the
// mark, so that an edit cannot replace a version that its author never saw.
import { readFile, writeFile } from 'node:fs/promises'
import type { TopologyState } from '../contract/etags.ts'
import type { StoredTopology } from '../contract/topology.ts'

const MARK = /^# `flight topology push` replaces only (archived )?version (\d+) of (.+)\.(?=\r?$)/m

export function markOf({ id, version, archived }: StoredTopology): string {
  return `# \`flight topology push\` replaces only ${archived ? 'archived ' : ''}version ${version} of ${id}.`
}

/** What the document says that it replaces. A copy under another id replaces nothing. */
export function markedState(document: string, id: string): TopologyState | undefined {
  const [, archived, version, marked] = MARK.exec(document) ?? []
  return marked === id ? { version: Number(version), archived: archived !== undefined } : undefined
}

/** The engine keeps comments, and the two that `show` adds would be stale in the next version. Without the mark, a "# version 2" is the author's. */
export function unmarked(document: string): string {
  return document.replace(new RegExp(`(?:^# version \\d+\\r?\\n)?${MARK.source}\\r?\\n`, 'm'), '')
}

/** Moves the file's mark to the version that it has just become, so that it can be pushed again. */
export async function moveMark(file: string, saved: StoredTopology): Promise<void> {
  const text = await readFile(file, 'utf8')
  if (!MARK.test(text)) throw new Error('It is not UTF-8.')
  const moved = text.replace(MARK, () => markOf(saved))
  await writeFile(file, moved.replace(/^# version \d+/, `# version ${saved.version}`))
}
