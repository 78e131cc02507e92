import * as z from 'zod'
import { CACHE_STYLES } from '../engine/provider.ts'

const Rate = z.number().nonnegative()

/** US dollars per million tokens. */
const Price = z.strictObject({
  input: Rate,
  output: Rate,
  cacheRead: Rate.optional(),
  cacheWrite: Rate.optional(),
})
export type Price = z.infer<typeof Price>

const Api = z.enum(['openai', 'openai-responses', 'anthropic'])
export type Api = z.infer<typeof Api>

// Checked here because `Headers` would quote a bad value, which may be a secret, in its error.
const HeaderValue = z
  .string()
  .trim()
  .regex(/^[ -~]*$/, 'Use printable ASCII, on one line.')

/** Budgets, contracts and the stream reader rest on these, so `body` may not set them. */
const OWN_FIELDS = [
  'model',
  'messages',
  'system',
  'stream',
  'n',
  'tools',
  'tool_choice',
  'response_format',
  'max_tokens',
  'max_completion_tokens',
]

const OWN_RESPONSES_FIELDS = [
  'input',
  'instructions',
  'max_output_tokens',
  'store',
  'background',
  'conversation',
  'previous_response_id',
]

/** Chat Completions fields that the Responses API would refuse on every call, and their new form. */
const MOVED_IN_RESPONSES = {
  reasoning_effort: '{"reasoning": {"effort": …}}',
  verbosity: '{"text": {"verbosity": …}}',
}

function bodyFault(api: Api, body: Record<string, unknown> = {}): string | undefined {
  const isResponses = api === 'openai-responses'
  const own = isResponses ? [...OWN_FIELDS, ...OWN_RESPONSES_FIELDS] : OWN_FIELDS
  const taken = own.filter((field) => field in body)
  if (taken.length > 0) return `The engine sets these itself: ${taken.join(', ')}.`
  const moved = Object.entries(MOVED_IN_RESPONSES).find(([field]) => isResponses && field in body)
  return moved && `On "openai-responses", write ${moved[0]} as ${moved[1]}.`
}

/** One entry of the `PROVIDERS` variable. `docs/providers.md` explains each field. */
export const ProviderSettings = z
  .strictObject({
    api: Api,
    baseUrl: z
      .url({
        protocol: /^https?$/,
        error: 'Write an address such as "http://127.0.0.1:8080/v1".',
        abort: true,
      })
      .regex(/^\w+:\/\/[^/@?#]+(\/[^?#]*)?$/, 'Leave out any user, password, query and fragment.'),
    apiKey: HeaderValue.optional(),
    headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), HeaderValue).optional(),
    body: z.record(z.string(), z.unknown()).optional(),

    prices: z.record(z.string(), Price).optional(),
    priceCatalog: z.string().min(1).optional(),

    patienceMs: z.int().min(0).optional(),
    maxConcurrency: z.int().min(1).optional(),
    requestsPerMinute: z.int().min(1).optional(),
    tokensPerMinute: z.int().min(1).optional(),
    idleMs: z.int().min(1).optional(),
    maxOutputTokens: z.int().min(1).optional(),
    contextTokens: z
      .union(
        [z.int().min(1), z.record(z.string(), z.int().min(1))],
        'Give a number of tokens, or one for each model: {"NAME": 32768, "*": 8192}.',
      )
      .optional(),

    promptCache: z.literal([false, ...CACHE_STYLES]).optional(),
    structuredOutput: z.literal([true, false, 'withoutTools']).optional(),
    tokenLimitField: z.enum(['max_tokens', 'max_completion_tokens']).optional(),
    streamUsage: z.boolean().optional(),
    takesTemperature: z.boolean().optional(),
    countsWholePrompt: z.boolean().optional(),
  })
  .superRefine(({ api, body }, context) => {
    const message = bodyFault(api, body)
    if (message) context.addIssue({ code: 'custom', path: ['body'], message })
  })
export type ProviderSettings = z.infer<typeof ProviderSettings>
