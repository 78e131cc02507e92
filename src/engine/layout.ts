import { LIMITS } from '../contract/limits.ts'
import type { Plan } from '../contract/plan.ts'
import type { PlanNode } from '../contract/plan-node.ts'
import type { Slot } from '../contract/terms.ts'
import { SLOTS, type TemplatePart } from '../topology/template.ts'

// Nodes that share a large text must open their prompts with it, whatever their templates say.

export const HEADINGS: Record<Slot, string> = { sources: '', task: '# Task\n', inputs: '' }

/** What stands where a template had put a slot that has moved. */
const POINTERS: Record<Slot, string> = {
  sources: '(the sources above)',
  task: '(the task above)',
  inputs: '(the inputs above)',
}

/** From the most widely shared to the least. The runs of a list of sources share only the task. */
export function slotOrder(
  { task }: Pick<Plan, 'task'>,
  { onlySource }: Pick<PlanNode, 'onlySource'>,
): Slot[] {
  const isTaskFirst = onlySource !== undefined && task.length >= LIMITS.sharedPromptBytes
  return isTaskFirst ? ['task', 'sources', 'inputs'] : SLOTS
}

/** A template that opens with these slots. One that does so already, as the presets do, is unchanged. */
export function withFirst(
  first: Slot[],
  parts: TemplatePart[],
  isEmpty: (slot: Slot) => boolean,
): TemplatePart[] {
  const opening = first.flatMap((slot, at) => [
    { text: `${at > 0 ? '\n\n' : ''}${HEADINGS[slot]}` },
    { slot },
  ])
  const isInPlace = JSON.stringify(parts.slice(0, opening.length)) === JSON.stringify(opening)
  const rest = (isInPlace ? parts.slice(opening.length) : [{ text: '\n\n' }, ...parts]).map(
    (part) =>
      'slot' in part && first.includes(part.slot) && !isEmpty(part.slot)
        ? { text: POINTERS[part.slot] }
        : part,
  )
  return [...opening, ...rest]
}
