import type { Flight } from '../contract/flight.ts'
import type { FlightNode } from '../contract/node.ts'
import type { Plan } from '../contract/plan.ts'
import { isPrompted, type PromptedNode } from '../contract/plan-node.ts'
import { findNode } from '../flight-log/node-index.ts'
import { mapNodes, pathOf } from '../topology/runs.ts'
import { briefOf, verdictNote } from './brief.ts'
import { historyAsSent } from './cache/request.ts'
import { turnsSoFar } from './conversation.ts'
import { outputOf } from './outputs/index.ts'
import { givenDecision } from './person.ts'
import { promptWriter } from './prompt.ts'
import { fingerprintOf, type Sent, sentToAgent, toolsetsOf } from './prompt-record.ts'
import type { ModelRequest } from './provider.ts'

/** A schema as the wire of this name sends it. */
type FormatOn<Wire> = (wire: Wire, format: ModelRequest['format']) => ModelRequest['format']

function promptedByPath(plan: Plan): Map<string, PromptedNode> {
  const definitions = new Map<string, PromptedNode>()
  mapNodes(plan, (node, path) => {
    if (isPrompted(node)) definitions.set(path, node)
    return node
  })
  return definitions
}

/** The node as it flew: its definition in the plan, with what its own run added. */
function asFlown(
  definitions: Map<string, PromptedNode>,
  flight: Flight,
  run: FlightNode,
): PromptedNode {
  const { nodeId, inputs, onlySource, group, round = 1 } = run
  const wanted = pathOf(nodeId, (id) => findNode(flight, id))
  const definition = definitions.get(wanted)
  if (!definition) throw new Error(`The plan of ${flight.id} has no prompted node ${wanted}.`)
  // The nodes within a group that is made again get its last work, but only it is told the remark.
  const isMaker = inputs.some(
    ({ fromNode, lastRound }) =>
      lastRound === 'work' && findNode(flight, fromNode)?.group === group,
  )
  const split = isMaker
    ? givenDecision({ flight: () => flight }, group ?? null, round - 1)
    : undefined
  return { ...definition, nodeId, inputs, onlySource, remark: split?.reason }
}

/**
 * Gives what a node's attempt at an index was sent, in today's wording. A node starts only once its parents
 * have ended, so any later state of the flight gives the same.
 */
export function promptRebuilder<Wire extends string>(
  plan: Plan,
  flight: Flight,
  formatOn: FormatOn<Wire>,
): (run: FlightNode, index: number) => Sent & { isExact: boolean } {
  const [definitions, toolsets, write] = [
    promptedByPath(plan),
    toolsetsOf(flight),
    promptWriter(plan),
  ]
  return (run, index) => {
    const node = asFlown(definitions, flight, run)
    const { model = '', prompt: record, cache } = run.attempts[index] ?? {}
    // Format 1 did not record what a chair was told.
    const told =
      node.afterVerdict && flight.tally ? verdictNote(flight.verdict, flight.tally) : undefined
    const brief = briefOf({ plan, flight: () => flight }, node, run.note ?? told)
    const { asks, format } = outputOf(node, {
      ...brief,
      sources: () => brief.citable,
      search: brief.searchable.length > 0 ? { isUnused: () => false } : undefined,
      hasTools: record?.toolset !== undefined,
    })
    const prompt = write(node, brief, asks).sharing(cache?.shared ?? [])
    const history = historyAsSent(turnsSoFar(run.attempts.slice(0, index), model), cache)
    const enforced =
      record?.schemaFor === undefined ? null : formatOn(record.schemaFor as Wire, format)
    const sent: Sent =
      node.actor === 'agent'
        ? sentToAgent(node.instructions, prompt, history)
        : {
            system: node.instructions,
            prompt,
            history,
            format: record ? enforced : format,
            tools: toolsets.get(record?.toolset ?? '') ?? [],
            mustAnswer: record?.mustAnswer ?? false,
          }
    return { ...sent, isExact: fingerprintOf(plan, sent) === record?.fingerprint }
  }
}
