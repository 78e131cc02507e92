import type { CacheUse } from '../../contract/node.ts'
import type { Slot } from '../../contract/terms.ts'
import type { Prompt } from '../prompt.ts'
import type { Message } from '../provider.ts'

const LAST_TURN: Message = {
  role: 'user',
  text: 'You have no tool calls left. Give your reply now, from what you have.',
}

/** Where a request asks the provider to cache. */
export interface Marks {
  slots: Slot[]
  /** Places in the history, each of a turn of tool results. */
  turns: number[]
}

export const NO_MARKS: Marks = { slots: [], turns: [] }

/** The turns after the prompt, as an attempt sent them. */
export function historyAsSent(history: Message[], use: CacheUse | undefined): Message[] {
  return use?.askedToAnswer ? [...history, LAST_TURN] : history
}

export function markedMessages(prompt: Prompt, history: Message[], marks: Marks): Message[] {
  const cuts = prompt.cuts.map(({ slot, at }) => ({ at, isMarked: marks.slots.includes(slot) }))
  return [
    { role: 'user', text: prompt.text(), ...(cuts.length > 0 && { cuts }) },
    ...history.map((turn, at) => (marks.turns.includes(at) ? { ...turn, isMarked: true } : turn)),
  ]
}
