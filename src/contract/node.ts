import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { DataByContract, Verdict, Vote } from './outputs.ts'
import { Patch } from './patch.ts'
import { GroupHead, nodeFields, Place } from './plan-node.ts'
import { Slot } from './terms.ts'
import { Usage } from './usage.ts'

export const Failure = z.object({ code: z.string(), message: z.string() }).meta({ id: 'Failure' })
export type Failure = z.infer<typeof Failure>

/** How one call ended. `docs/guarantees.md` says what follows each. */
export const Outcome = z.enum([
  'ok',
  'tool_use',
  'invalid',
  'empty',
  'truncated',
  'refused',
  'too_large',
  'prompt_cut',
  'cut_off',
  'timeout',
  'rate_limited',
  'quota_exhausted',
  'provider_error',
  'bad_request',
  'agent_failed',
  'patch_failed',
  'lease_expired',
  'runner_timeout',
  'interrupted',
  'aborted',
])
export type Outcome = z.infer<typeof Outcome>

export const ToolResult = z.object({
  output: z.string(),
  isError: z.boolean(),
  source: z.string().optional().describe('The id under which `output` may be quoted as evidence.'),
})
export type ToolResult = z.infer<typeof ToolResult>

export const ToolCall = z
  .object({
    id: z.string(),
    name: z.string(),
    arguments: z.string().describe('As the model wrote them, which may not be JSON.'),
    result: ToolResult.optional(),
  })
  .meta({ id: 'ToolCall' })
export type ToolCall = z.infer<typeof ToolCall>

export const ToolSpec = z
  .object({
    name: z.string(),
    description: z.string(),
    parameters: z.record(z.string(), z.unknown()),
  })
  .meta({ id: 'ToolSpec' })
export type ToolSpec = z.infer<typeof ToolSpec>

/** What reading an attempt's prompt back needs, beside the rest of the log. */
export const PromptRecord = z
  .object({
    fingerprint: z.string().describe('Of all that the model or agent was sent.'),
    schemaFor: z.string().optional().describe('The wire on which a schema was enforced.'),
    mustAnswer: z.literal(true).optional(),
    toolset: z.string().optional().describe('The fingerprint of its tools.'),
    tools: z.array(ToolSpec).optional().describe('Only on the first attempt with this `toolset`.'),
  })
  .meta({ id: 'PromptRecord' })
export type PromptRecord = z.infer<typeof PromptRecord>

/** How a call was laid out for its provider's prompt cache. */
export const CacheUse = z
  .object({
    shared: z.array(Slot).optional().describe('Where the large parts that come first end.'),
    marked: z
      .array(z.enum([...Slot.options, 'turns']))
      .optional()
      .describe('What it was to read from the cache or write to it.'),
    withoutSchema: z.literal(true).optional().describe('Only the prompt asked for its contract.'),
    askedToAnswer: z.literal(true).optional().describe('Only a message forbade more tool calls.'),
  })
  .meta({ id: 'CacheUse' })
export type CacheUse = z.infer<typeof CacheUse>

/** How a provider turned a call away at no cost, for a reason that will pass. */
export const Busy = z.enum(['throttled', 'overloaded', 'unreachable'])
export type Busy = z.infer<typeof Busy>

/** How a request that a server refused must change for it to be taken. `false` leaves a field out. */
export const Adjustment = z.object({
  cache: z.literal(false).optional(),
  format: z.literal(false).optional(),
  temperature: z.literal(false).optional(),
  effort: z.literal(false).optional(),
  maxOutputTokens: z.int().optional(),
  standIn: z
    .enum(['thought_signature', 'reasoning_content'])
    .optional()
    .describe('A field to fill with a placeholder, on earlier turns that lack it.'),
})
export type Adjustment = z.infer<typeof Adjustment>

/** Why a running node has no call open. It is live state, like a draft, and is never stored. */
export const Delay = z
  .object({
    reason: z.enum(['queued', 'cap', ...Busy.options]),
    model: z.string(),
    message: z.string().describe('The reason as a sentence.'),
    until: Timestamp.nullable().describe(
      'When it will next try. Null while it waits for its turn.',
    ),
  })
  .meta({ id: 'Delay' })
export type Delay = z.infer<typeof Delay>

/** What is known of a call once it has ended. */
export const AttemptEnd = z.object({
  outcome: Outcome,
  usage: Usage,
  cacheSavedUsd: z
    .number()
    .optional()
    .describe('Against the input price. A write saves less than 0.'),
  reportedModel: z.string().optional().describe('The model that the provider says answered.'),
  message: z.string().optional().describe('Why it was not accepted.'),
  retryAfterMs: z.number().optional(),
  busy: Busy.optional(),
  gaveUp: z.boolean().optional().describe('The provider was still busy when patience ran out.'),
  adjust: Adjustment.optional().describe('What later calls to this model do differently.'),
  thought: z.string().optional().describe('Thinking that was dropped from the reply.'),
  reply: z.string().optional().describe('Kept only where the conversation goes on from it.'),
  toolCalls: z.array(ToolCall).optional(),
  patch: Patch.optional().describe('What an agent changed, even if its reply was not accepted.'),
  echo: z.string().optional().describe('Opaque data that the provider wants back with the reply.'),
})
export type AttemptEnd = z.infer<typeof AttemptEnd>

/** One call to a model, or one lease to a runner. */
export const Attempt = z
  .object({
    ...AttemptEnd.shape,
    model: z.string().describe('The model asked for, or `agent:NAME`.'),
    outcome: Outcome.nullable().describe('Null while the call is open.'),
    reservedUsd: z.number().nullable().describe('Its worst case, under a budget or a cap.'),
    prompt: PromptRecord.optional(),
    cache: CacheUse.optional(),
    startedAt: Timestamp,
    endedAt: Timestamp.nullable(),
    toolRestarts: z.int().optional().describe('How often a crash has cut its tool calls off.'),
  })
  .meta({ id: 'Attempt' })
export type Attempt = z.infer<typeof Attempt>

export const Decision = z
  .object({
    nodeId: z
      .string()
      .nullable()
      .describe('For a split vote: null, or the `use` node that it is in.'),
    round: z.int().optional().describe('For a split vote after the first round.'),
    vote: Vote,
    reason: z.string(),
    keyId: z.string(),
    by: z.string().describe("The key's name."),
    at: Timestamp,
  })
  .meta({ id: 'Decision' })
export type Decision = z.infer<typeof Decision>

export const NodeResult = z.object({
  status: z.enum(['done', 'failed', 'skipped']),
  output: z.string().nullable(),
  data: z.unknown(),
  verdict: Verdict.optional().describe('For a group: what its own voters and gates decided.'),
  reason: z.string().optional().describe('Their reasons.'),
  patch: Patch.optional(),
  error: Failure.nullable().describe('Why it failed or was skipped.'),
})
export type NodeResult = z.infer<typeof NodeResult>

export const NodeStatus = z.enum(['pending', 'running', 'waiting', 'done', 'failed', 'skipped'])
export type NodeStatus = z.infer<typeof NodeStatus>

const { contract: _, ...placeFields } = nodeFields
const { data: __, ...resultFields } = NodeResult.shape

export const FlightNode = z
  .intersection(
    z.object({
      ...placeFields,
      ...resultFields,
      use: GroupHead.shape.use.unwrap().optional().describe('For a `use` node: what it flies.'),
      forEach: GroupHead.shape.forEach.unwrap().optional(),
      onlySource: Place.shape.onlySource,
      status: NodeStatus,
      attempts: z.array(Attempt),
      usage: Usage,
      shown: z.array(z.string()).nullable().describe('For a judge: the nodes it saw as A, B, ….'),
      note: z.string().optional().describe('For a chair: what it was told of the verdict.'),
      reusedFrom: z.string().nullable().describe('The flight that paid for this result.'),
      startedAt: Timestamp.nullable(),
      endedAt: Timestamp.nullable(),
      delay: Delay.optional(),
      draft: z.string().optional().describe('The open call so far, folded from `token` events.'),
    }),
    DataByContract,
  )
  .meta({ id: 'FlightNode' })
export type FlightNode = z.infer<typeof FlightNode>

/** Only the result, of a node that has ended or of the event that ended it. */
export function resultOf(ended: Omit<NodeResult, 'status'> & { status: NodeStatus }): NodeResult {
  const fields = Object.keys(NodeResult.shape).filter(
    (field) => Reflect.get(ended, field) !== undefined,
  )
  return Object.fromEntries(fields.map((field) => [field, Reflect.get(ended, field)])) as NodeResult
}

export function hasEnded(node: { status: NodeStatus }): boolean {
  return node.status === 'done' || node.status === 'failed' || node.status === 'skipped'
}

/** What a judge calls the candidate in this place: A, B, … Z, AA, AB, … */
export function labelAt(index: number): string {
  const letter = String.fromCharCode(65 + (index % 26))
  return index < 26 ? letter : labelAt(Math.floor(index / 26) - 1) + letter
}
