import * as z from 'zod'
import { schemaIssues } from '../json-schema/normalize.ts'
import { Condition, ItemList, Rounds } from './control.ts'
import {
  boundedList,
  filledText,
  Id,
  jsonObject,
  MAX_JSON_DEPTH,
  Name,
  Timestamp,
} from './fields.ts'
import { LIMITS } from './limits.ts'
import { Rule } from './rule.ts'
import {
  type Contract,
  HUMAN,
  Kind,
  OutputName,
  PayloadKey,
  Role,
  SourceAccess,
  Strategy,
  seatFields,
  Target,
  TemplateText,
  ToolNames,
} from './terms.ts'

export * from './terms.ts'

export const UserSchema = jsonObject('A schema', LIMITS.schemaBytes, MAX_JSON_DEPTH).superRefine(
  (schema, context) => {
    // One that is too large is not read any further.
    if (context.issues.length > 0) return
    for (const issue of schemaIssues(schema)) context.addIssue({ code: 'custom', ...issue })
  },
)

export const NodeDefinition = z
  .strictObject({
    nodeId: Name,
    role: Role,
    provider: Name.nullish().describe('A configured provider, or `human`.'),
    model: z.string().max(200).regex(/^\S+$/, 'A model name has no spaces.').nullish(),
    seat: Name.nullish().describe('A name bound at launch. By default, the `nodeId`.'),
    ...seatFields,
    promptTemplateKey: Id.nullish().describe('A stored template.'),
    prompt: TemplateText.nullish().describe('May place {{task}}, {{sources}} and {{inputs}}.'),
    output: OutputName.nullish().describe('The output contract, where the default is not wanted.'),
    schema: UserSchema.nullish().describe('A JSON Schema that the reply must fit.'),
    js: filledText('A script', LIMITS.scriptBytes)
      .nullish()
      .describe('JavaScript in place of a model.'),
    command: Name.nullish().describe("A runner's agent, whose exit code is the vote."),
    use: Id.nullish().describe(
      'A stored topology, as `ID` or `ID@VERSION`, flown as this one node.',
    ),
    when: Condition.nullish().describe('The node is skipped unless this is true.'),
    forEach: ItemList.nullish().describe('The node runs once for each item, side by side.'),
    maxItems: z.int().min(1).max(LIMITS.items).nullish().describe('A longer list fails the node.'),
    maxFailures: z.int().min(0).max(LIMITS.items).nullish().describe('How many items may be null.'),
    deciders: boundedList('deciders', Name, 100)
      .nullish()
      .describe('For a human node: the key names that may fill it.'),
    required: z.boolean().nullish().describe('For a human node: false makes it an ordinary voter.'),
    tools: ToolNames.nullish(),
    maxToolTurns: z.int().min(1).max(LIMITS.modelCalls).nullish(),
    sources: SourceAccess.nullish().describe(
      '`true` puts the sources in its prompt, and `false` hides them. `search` gives it tools for them. `passages` shows the lines round the quotes of the evidence that it receives.',
    ),
    timeoutMs: z.int().min(1).max(LIMITS.timeoutMs).nullish(),
    executionTarget: Target.nullish(),
  })
  .meta({ id: 'NodeDefinition' })
export type NodeDefinition = z.infer<typeof NodeDefinition>

export function seatOf({ seat, nodeId }: NodeDefinition): string {
  return seat ?? nodeId
}

/** What fills a node. Whether a prompt goes to a model or to an agent is only known at launch. */
export function actorOf(
  node: Partial<NodeDefinition>,
): 'script' | 'command' | 'use' | 'person' | 'prompted' {
  if (node.js) return 'script'
  if (node.command) return 'command'
  if (node.use) return 'use'
  return node.provider === HUMAN ? 'person' : 'prompted'
}

/** Whether its approval is needed, and its rejection rejects: true of people, commands and voting code. */
export function isGate(node: Partial<NodeDefinition>, contract: Contract | undefined): boolean {
  const actor = actorOf(node)
  if (actor === 'person') return node.required !== false
  return actor === 'command' || (actor === 'script' && contract === 'vote')
}

export const Edge = z
  .strictObject({ fromNode: Name, toNode: Name, payloadKey: PayloadKey })
  .meta({ id: 'Edge' })
export type Edge = z.infer<typeof Edge>

export const Topology = z
  .strictObject({
    id: Id,
    name: z.string().max(200).regex(/\S/, 'A name cannot be blank.'),
    kind: Kind,
    description: z.string().max(4000).nullish(),
    bestFor: z.string().max(400).nullish(),
    costProfile: z.string().max(100).nullish(),
    nodes: boundedList('nodes', NodeDefinition, LIMITS.nodes),
    edges: boundedList('edges', Edge, LIMITS.edges).nullish(),
    synthesisStrategy: Strategy.nullish().describe("By default, the kind's own."),
    executionTarget: Target.nullish(),
    quorum: z.int().min(1, 'A quorum is at least 1.').nullish(),
    onSplit: z.enum([HUMAN]).nullish().describe('Wait for a person when the voters disagree.'),
    rounds: Rounds.nullish(),
    locked: z.boolean().nullish().describe('Requests may not rebind seats, add tools or fork.'),
  })
  .meta({ id: 'Topology' })
export type Topology = z.infer<typeof Topology>

/** Its own calls, without those of the topologies that it uses. */
export function callsOf({ nodes }: Pick<Topology, 'nodes'>): number {
  return nodes.filter((node) => actorOf(node) === 'prompted').length
}

/** A key of the user's own, on a topology, a node or an edge. It is kept, and means nothing to the engine. */
export const EXTENSION = /^x-/

/** What the engine adds to a topology. These are ignored when a document is sent back. */
export const storedFields = {
  version: z.int(),
  preset: z.boolean(),
  archived: z.boolean(),
  calls: z
    .int()
    .describe(
      'Model calls in one pass with one item, those of used topologies too. A dry run gives the most.',
    ),
  yaml: z
    .string()
    .optional()
    .describe('The text as saved, if it has comments or anchors. Not in the list.'),
  author: z
    .string()
    .optional()
    .describe('The name of the key that saved this version. Not in the list.'),
  authorKeyId: z.string().optional(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
}

/** A topology as its author wrote it, without the fields that the engine adds. */
export function writtenOf(topology: Topology): Topology {
  const fields = Object.entries(topology).filter(([name]) => !Object.hasOwn(storedFields, name))
  return Object.fromEntries(fields) as Topology
}

export const StoredTopology = z
  .object({ ...Topology.shape, edges: z.array(Edge), ...storedFields })
  .meta({ id: 'StoredTopology' })
export type StoredTopology = z.infer<typeof StoredTopology>

export const Validation = z
  .object({ valid: z.literal(true), topology: Topology, calls: storedFields.calls, rule: Rule })
  .meta({ id: 'Validation' })
export type Validation = z.infer<typeof Validation>
