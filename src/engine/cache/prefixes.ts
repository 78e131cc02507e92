import type { Flight } from '../../contract/flight.ts'
import type { Plan } from '../../contract/plan.ts'
import { type ModelNode, parentsOf } from '../../contract/plan-node.ts'
import type { Slot } from '../../contract/terms.ts'
import { findNode } from '../../flight-log/node-index.ts'
import { fingerprint } from '../../util/fingerprint.ts'
import { slotOrder } from '../layout.ts'
import { hasOwnSchema } from '../outputs/index.ts'

// Tells which nodes will open their requests with the same bytes, before their inputs exist.

// A name is kept for each of a thousand items, so it holds neither their instructions nor their schema.
const instructionNumbers = new WeakMap<Plan, Map<string | null, number>>()
const schemaPrints = new WeakMap<object, string>()

function numberOf(plan: Plan, instructions: string | null): number {
  const numbers = instructionNumbers.get(plan) ?? new Map<string | null, number>()
  const number = numbers.get(instructions) ?? numbers.size
  instructionNumbers.set(plan, numbers.set(instructions, number))
  return number
}

function printOf(schema: object): string {
  const print = schemaPrints.get(schema) ?? fingerprint([JSON.stringify(schema)])
  schemaPrints.set(schema, print)
  return print
}

/** What decides the text of each slot. The task is the same for all. */
function identityOf(plan: Plan, node: ModelNode, slot: Slot): unknown {
  const { sources, onlySource, inputs, remark, rotation, nodeId } = node
  if (slot === 'task') return null
  if (slot === 'inputs') return rotation ? nodeId : [inputs, remark]
  const isGiven = sources === true && plan.sources.length > 0
  return [isGiven && (onlySource ?? true), plan.earlier && sources && (onlySource ?? true)]
}

/** Passages follow the sources, and come from the evidence of a node's parents. */
function passagesOf(flight: Flight, node: ModelNode): unknown {
  const researchers = parentsOf(node).filter((nodeId) => {
    const parent = findNode(flight, nodeId)
    return !parent || parent.contract === 'evidence' || parent.actor === 'group'
  })
  return node.sources && researchers.length > 0 && [node.sources, node.onlySource, researchers]
}

/**
 * For each slot, a name for all that `model` would read up to its end. Providers put the tools and
 * the system text before the messages, and keep a cache for each effort.
 */
export function prefixesOf(
  plan: Plan,
  flight: Flight,
  node: ModelNode,
  model: string,
): Record<Slot, string> {
  const { effort, instructions, tools, sources, onlySource, maxToolTurns } = node
  const search = sources === 'search' && (onlySource ?? true)
  const system = numberOf(plan, instructions)
  const parts: unknown[] = [model, effort, system, tools, search, maxToolTurns === 0]
  const names = slotOrder(plan, node).map((slot) => {
    parts.push(slot, identityOf(plan, node, slot))
    const name = JSON.stringify(parts)
    if (slot === 'sources') parts.push(passagesOf(flight, node))
    return [slot, name]
  })
  return Object.fromEntries(names)
}

/** An enforced schema is part of the prefix too. */
export const NO_SCHEMA = ''

/** The same for two nodes only if the server would be sent the same schema for both. */
export function schemaNameOf(node: ModelNode): string {
  if (node.contract === 'text') return NO_SCHEMA
  return JSON.stringify([
    node.contract,
    node.schema && printOf(node.schema),
    hasOwnSchema(node) && node.nodeId,
  ])
}
