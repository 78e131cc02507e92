import type { Adjustment, Busy, Outcome, ToolCall, ToolSpec } from '../contract/node.ts'
import type { Effort } from '../contract/topology.ts'

/** What the engine asks of a model provider. `providers/` has a file for each wire. */
export interface Provider {
  /** True only of the `demo` simulator. */
  readonly simulated: boolean
  /** Makes exactly one request, with no retry. It never rejects: a failure is a `Reply`. */
  call(request: ModelRequest): Promise<Reply>
  /** In US dollars, or null if the model has no known price. */
  cost(model: string, tokens: Tokens): number | null
  /** The token limit of a call that sets none: what the model allows, up to the default. */
  outputLimit(model: string): number
  /** The most tokens that the model can read, where that is known. */
  contextTokens?(model: string): number | undefined
  /** False where the provider is known to refuse a temperature. The wire then leaves it out. */
  takesTemperature(model: string, effort: Effort | null): boolean
  /** The schema that it would have its server enforce for this request, and the wire's name. */
  enforced?(
    request: Pick<ModelRequest, 'format' | 'tools' | 'needsTools'>,
  ): Pick<ModelRequest, 'format'> & { wire: string }
  /** Undefined where the model has no prompt cache that is known to cut the bill. */
  cacheRules?(model: string): CacheRules | undefined
  readonly limits: ProviderLimits
}

/** How a request asks for a cache: with one of two kinds of mark, with a key alone, or not at all. */
export const CACHE_STYLES = ['cache_control', 'breakpoints', 'key', 'automatic'] as const
export type CacheStyle = (typeof CACHE_STYLES)[number]

export interface CacheRules {
  style: CacheStyle
  /** How long an entry lasts after each use. */
  lifeMs: number
  chargesForWrites: boolean
  /** A request that forbids its tools cannot read what was cached while they were allowed. */
  isLostToToolChoice: boolean
}

/** What the operator has said of a provider's capacity. It holds across all flights and tenants. */
export interface ProviderLimits {
  patienceMs?: number
  maxConcurrency?: number
  requestsPerMinute?: number
  tokensPerMinute?: number
}

export type JsonSchema = Record<string, unknown>

export type { ToolSpec }

export type Message =
  | {
      role: 'user'
      text: string
      /** Where its shared parts end, and whether the provider is asked to cache up to there. */
      cuts?: { at: number; isMarked: boolean }[]
    }
  | {
      role: 'assistant'
      text: string
      toolCalls?: ToolCall[]
      echo?: string
      /** Another model wrote it, and the wire must make it fit for this one. */
      inherited?: boolean
    }
  | {
      role: 'tool'
      results: { callId: string; text: string; isError: boolean }[]
      isMarked?: boolean
    }

export interface ModelRequest {
  /** Without the provider's name. */
  model: string
  system: string | null
  /** Built when asked for, so that a prompt of megabytes is not held while its reply streams. */
  messages(): Message[]
  temperature: number | null
  effort: Effort | null
  /** Null leaves it to the server or, where the wire needs a limit, to `outputLimit`. */
  maxOutputTokens: number | null
  /** Under a budget: the most input that its reservation allows for. */
  reservedInputTokens?: number
  /** A structured reply: the contract's name, and a schema that strict modes accept. */
  format: { name: string; schema: JsonSchema } | null
  /** What the server has demanded on earlier turns that came without it. */
  standIn?: Adjustment['standIn']
  tools: ToolSpec[]
  /** The last turn: the tools stay declared, and the model is told not to call them. */
  mustAnswer: boolean
  /** Its tools matter more than its schema, which on some servers leaves no way to call one. */
  needsTools?: boolean
  /** The key sends requests that open alike to the same machine. */
  cache?: { style: CacheStyle; key: string }
  /** Aborting closes the connection, and the call resolves as `aborted` with the tokens so far. */
  signal: AbortSignal
  /** The response's headers have come. */
  onOpen(): void
  /** The model has read the prompt, and is thinking or writing. It may be called again. */
  onBegin?(): void
  /** Text has come. It is called once for each read from the network, not once for each token. */
  onText(text: string): void
}

export interface Tokens {
  /** Leaves out cache reads and writes. */
  inputTokens: number
  /** Includes reasoning. */
  outputTokens: number
  cacheReadTokens: number
  cacheWriteTokens: number
}

export const NO_TOKENS: Tokens = {
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
}

export interface Reply {
  outcome: Exclude<
    Outcome,
    'invalid' | 'timeout' | 'interrupted' | 'agent_failed' | 'lease_expired' | 'runner_timeout'
  >
  /** Meaningful only when `outcome` is `ok` or `tool_use`. */
  text: string
  toolCalls?: ToolCall[]
  /** What must go back with this reply in the next turn, such as signed reasoning. */
  echo?: string
  /** The last count reported; zeros if the request was turned away unread; null if unknown. */
  tokens: Tokens | null
  /** False if the call ended before its final count could come, so that more may be billed. */
  settled: boolean
  reportedModel?: string
  /** Why it failed, in the provider's words. The engine removes secrets from it and shortens it. */
  message?: string
  retryAfterMs?: number
  /** Only for a refusal that cost nothing and will pass. The engine then waits, and does not fail. */
  busy?: Busy
  /** The server refused a part of the request that the call can do without. */
  adjust?: Adjustment
  /** The provider's own price for the call, where it reports one. */
  costUsd?: number
  /** Reasoning that came apart from the text. */
  thought?: string
}
