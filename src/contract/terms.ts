import * as z from 'zod'
import { boundedList, filledText, ModelName, Name } from './fields.ts'
import { LIMITS } from './limits.ts'

// The terms that topologies, plans and settings share. They stand apart from a topology's own schema,
// which checks JSON Schemas: that code would add a third to the console's first load.

export const Kind = z.enum(['solo', 'pair', 'dialectic', 'arena', 'pipeline', 'council'])
export type Kind = z.infer<typeof Kind>

export const Role = z.enum(['proposer', 'reviewer', 'synthesizer', 'judge', 'worker'])
export type Role = z.infer<typeof Role>

export const PayloadKey = z.enum(['draft', 'critique', 'candidate', 'verdict', 'evidence'])
export type PayloadKey = z.infer<typeof PayloadKey>

export const Strategy = z.enum(['direct', 'llm_reconciled', 'highest_score', 'unanimous', 'quorum'])
export type Strategy = z.infer<typeof Strategy>

export const Target = z.enum(['worker_v8', 'cloudflare_sandbox', 'host_seat'])
export type Target = z.infer<typeof Target>

export const OutputName = z.enum(['text', 'vote', 'scores', 'critique', 'revision', 'evidence'])
export type OutputName = z.infer<typeof OutputName>

/** How a node's reply is checked: as one of the above, or against the user's own `schema`. */
export const Contract = z.enum([...OutputName.options, 'schema'])
export type Contract = z.infer<typeof Contract>

/** The `provider` of a node that a person fills. */
export const HUMAN = 'human'

export const WORKER_TOOLS: readonly string[] = ['run_js', 'fetch_url']
export const SANDBOX_TOOLS: readonly string[] = ['exec', 'read_file', 'write_file']

/** Splits `mcp:SERVER` (all of its tools) or `mcp:SERVER/TOOL`; null for any other name. */
export function mcpToolName(name: string): { server: string; tool: string | null } | null {
  const [, server, tool] = /^mcp:([^/]+)(?:\/(.+))?$/.exec(name) ?? []
  return server ? { server, tool: tool ?? null } : null
}

export const ToolNames = boundedList('tools', Name, LIMITS.tools).describe(
  '`run_js`, `fetch_url`, `mcp:SERVER` or `mcp:SERVER/TOOL`.',
)

export const Effort = z.enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
export type Effort = z.infer<typeof Effort>

/** What a seat, a node or a whole launch may say about how long a model thinks and writes. */
export const lengthFields = {
  effort: Effort.nullish().describe('How hard a model that reasons should think.'),
  maxOutputTokens: z.int().min(1).max(1_000_000).nullish().describe('Includes its thinking.'),
}

export const SourceMode = z.enum(['whole', 'search'])
export type SourceMode = z.infer<typeof SourceMode>

export const SourceAccess = z.union(
  [z.boolean(), z.enum(['search', 'passages'])],
  'Use true, false, "search" or "passages".',
)
export type SourceAccess = z.infer<typeof SourceAccess>

/** What a template can place. Those that it leaves out are appended in this order. */
export const Slot = z.enum(['sources', 'task', 'inputs'])
export type Slot = z.infer<typeof Slot>

export const TemplateText = filledText('A template', LIMITS.templateBytes)

/** What both a seat's binding and a node may say about who fills it. */
export const seatFields = {
  agent: Name.nullish().describe("An agent in a runner's config. The node runs on `host_seat`."),
  instructions: filledText('The instructions', LIMITS.templateBytes)
    .nullish()
    .describe('Sent as the system message.'),
  temperature: z.number().min(0).max(2).nullish(),
  ...lengthFields,
  fallbacks: boundedList('fallbacks', ModelName, LIMITS.fallbacks)
    .nullish()
    .describe('Models tried in order after a failure. Nothing else is ever substituted.'),
}

export const Binding = z
  .strictObject({ model: ModelName.nullish(), ...seatFields })
  .meta({ id: 'Binding' })
export type Binding = z.infer<typeof Binding>

/** A binding, or just its model. */
export const BindingInput = z
  .union([ModelName, Binding], 'A seat is a "provider/model" string or an object.')
  .transform((given): Binding => (typeof given === 'string' ? { model: given } : given))
