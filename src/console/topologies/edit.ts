import type { TopologyState } from '../../contract/etags.ts'

/** An unsaved edit. It remembers what it began on, however long ago, and that guards its save. */
export interface Edit {
  text: string
  base: TopologyState
  baseText: string
}

/** The name of its draft. */
export const editName = (id: string): string => `topology ${id}`
