import { diff3Merge } from 'node-diff3'
import { isMap, parseDocument } from 'yaml'
import { yamlOf } from '../../client/topology-yaml.ts'
import type { StoredTopology } from '../../contract/topology.ts'

/** As its author saved it, where the engine has kept that. */
export const textOf = (topology: StoredTopology): string => topology.yaml ?? yamlOf(topology)

/** A preset's blurbs count its voters and calls, which is the first thing that a copy changes. */
const BLURBS = ['description', 'bestFor', 'costProfile']

/** `text` under an id that is free, with its comments. Text that is not yet sound is left alone. */
export function copyOf(text: string, original: StoredTopology, takenIds: string[]): string {
  const document = parseDocument(text)
  if (document.errors.length > 0 || !isMap(document.contents)) return text
  let suffix = 'copy'
  for (let nth = 2; takenIds.includes(`${original.id}-${suffix}`); nth++) suffix = `copy-${nth}`
  document.set('id', `${original.id}-${suffix}`)
  document.set('name', `${document.get('name') ?? original.name} (${suffix.replace('-', ' ')})`)
  for (const blurb of original.preset ? BLURBS : []) document.delete(blurb)
  return document.toString({ lineWidth: 0 })
}

/** Both edits of `base` in one text, unless they touch the same lines. */
export function merged(base: string, mine: string, theirs: string): string | undefined {
  const regions = diff3Merge(mine.split('\n'), base.split('\n'), theirs.split('\n'))
  if (regions.some(({ conflict }) => conflict)) return undefined
  return regions.flatMap(({ ok = [] }) => ok).join('\n')
}
