import type { Issue } from '../contract/parse.ts'
import {
  actorOf,
  type Edge,
  mcpToolName,
  type NodeDefinition,
  type Topology,
} from '../contract/topology.ts'
import { quote, suggest } from '../util/suggest.ts'
import { targetOf } from './seats.ts'
import { templateFaults } from './template.ts'
import { toolFault } from './tool-names.ts'

/** What a topology may refer to. Where there is no engine to ask, any name passes. */
export interface Known {
  templates?: string[]
  mcpServers?: string[]
}

type Node = Partial<NodeDefinition>
type Field = keyof NodeDefinition
type Report = (field: Field, message: string) => void

const MODEL: Field[] = [
  'model',
  'agent',
  'fallbacks',
  'temperature',
  'effort',
  'tools',
  'maxOutputTokens',
]
const PROMPT: Field[] = ['provider', 'prompt', 'promptTemplateKey', 'instructions', 'maxToolTurns']
const PEOPLE: Field[] = ['deciders', 'required']

/** For each kind of node, the fields that would be ignored on it, and what to tell their author. */
const UNUSED: Record<ReturnType<typeof actorOf>, [Field[], string]> = {
  prompted: [PEOPLE, 'This field needs provider "human".'],
  person: [[...MODEL, 'schema'], 'A person fills this node. Remove this field.'],
  script: [
    [...MODEL, ...PROMPT, ...PEOPLE, 'command', 'use', 'seat', 'timeoutMs', 'executionTarget'],
    'Its "js" fills this node. Remove this field.',
  ],
  command: [
    [...MODEL, ...PROMPT, ...PEOPLE, 'use', 'schema', 'sources', 'executionTarget'],
    'Its "command" fills this node. Remove this field.',
  ],
  use: [
    [...MODEL, ...PROMPT, ...PEOPLE, 'seat', 'output', 'sources', 'timeoutMs', 'executionTarget'],
    'The topology that it uses fills this node. Set this field there, or on a seat.',
  ],
}

function checkPrompt({ promptTemplateKey: key, prompt }: Node, known: Known, fault: Report): void {
  if (key && known.templates && !known.templates.includes(key)) {
    fault(
      'promptTemplateKey',
      `Unknown template ${quote(key)}. ${suggest(key, known.templates)} Save one with PUT /v1/templates/KEY, or write it here as "prompt".`,
    )
  }
  if (key && prompt) fault('prompt', 'Give either prompt or promptTemplateKey.')
  for (const message of templateFaults(prompt ?? '')) fault('prompt', message)
}

function checkControl(node: Node, edges: Partial<Edge>[], fault: Report): void {
  const parents = edges.flatMap(
    ({ fromNode, toNode }) => (toNode === node.nodeId && fromNode) || [],
  )
  for (const field of ['when', 'forEach'] as const) {
    const read = node[field]
    if (!read || read === 'sources' || parents.includes(read.node)) continue
    fault(
      field,
      `${quote(read.node)} has no edge to this node. Add one, or name a parent. ${suggest(read.node, parents)}`,
    )
  }
  for (const field of node.forEach ? [] : (['maxItems', 'maxFailures'] as const))
    if (node[field] != null) fault(field, 'This field needs forEach.')
  if (node.forEach === 'sources' && node.sources === false)
    fault('sources', 'Each run is there to read its source. Remove this field.')
}

/** The faults of one node, by its fields. */
export function nodeIssues(
  node: Node,
  top: Partial<Topology>,
  edges: Partial<Edge>[],
  known: Known,
): Issue[] {
  const issues: Issue[] = []
  const fault: Report = (field, message) => void issues.push({ path: [field], message })
  checkPrompt(node, known, fault)
  const [unused, why] = UNUSED[actorOf(node)]
  for (const field of unused) if (node[field] != null) fault(field, why)
  if (node.deciders?.length === 0)
    fault('deciders', 'Name a key, or remove this field to allow any.')
  if (node.schema && node.output) fault('output', 'Give either output or schema.')
  if (node.js && typeof node.sources === 'string')
    fault('sources', 'A script gets the sources whole, or with false not at all.')
  checkControl(node, edges, fault)
  const target = targetOf(node.executionTarget ?? top.executionTarget, Boolean(node.agent))
  for (const [at, name] of (node.tools ?? []).entries()) {
    const message = toolFault(
      name,
      target,
      known.mcpServers ?? [mcpToolName(name)?.server ?? []].flat(),
    )
    if (message) issues.push({ path: ['tools', at], message })
  }
  return issues
}
