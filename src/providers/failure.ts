import type { Busy } from '../contract/node.ts'
import { type ModelRequest, NO_TOKENS, type Reply } from '../engine/provider.ts'
import { messageOf } from '../util/text.ts'
import { adjustmentFor, WANTS_RESPONSES } from './adjustment.ts'
import { retryAfterMs } from './retry-after.ts'
import { readServerError, type ServerError } from './server-error.ts'
import { NotSent, Refused } from './transport.ts'

/** How a call ended. Only an ending that is known to be free has `tokens` and `settled`. */
export type Ending = Pick<Reply, 'outcome'> &
  Partial<Pick<Reply, 'message' | 'retryAfterMs' | 'busy' | 'adjust' | 'tokens' | 'settled'>>

const FREE = { tokens: NO_TOKENS, settled: true }

/** No wait mends these, though most of them come as 429. `PerDay` is in Gemini's quota ids. */
const OUT_OF_CREDIT =
  /insufficient[_ ](quota|balance|credits)|exceeded_current_quota|spend_limit_reached|budget has been exceeded|spending (cap|limit)|API usage limits|billing_(error|hard_limit|not_active)|credit balance is too|credits are depleted|[a-z]PerDay|\blimit: 0\b/i

/** Too big for a whole minute's allowance, so it would be refused after any wait. */
const NEVER_FITS = /request too large/i

/** The model ran, and its server could not read what it wrote. Another try may go better. */
const BAD_GENERATION = /tool_use_failed|json_validate_failed|output_parse_failed/

const FILTERED = /content_filter|content_policy|invalid_prompt|bio_policy|cyber_policy/

/** An error inside a stream has no status of its own, so its type or code stands for one. */
const STATUS_BY_NAME: [RegExp, number][] = [
  [/rate_limit|too_many_requests|RESOURCE_EXHAUSTED/, 429],
  [/overloaded|unavailable|slow_down/i, 503],
  [
    /invalid_(request|argument)|authentication|permission|not_found|too_large|context_(length|size)/i,
    400,
  ],
]

/** 498 is Groq's, for no capacity. Cloudflare gives 521, 523 and 530 for a host that it cannot reach. */
const BUSY: Record<number, Busy> = {
  429: 'throttled',
  498: 'overloaded',
  503: 'overloaded',
  529: 'overloaded',
  521: 'unreachable',
  523: 'unreachable',
  530: 'unreachable',
}

/** A proxy such as LiteLLM may pass on Anthropic's 529 as a 500, with the error that it got. */
function busyOf(status: number, { json }: ServerError): Busy | undefined {
  return BUSY[status === 500 && json.includes('overloaded_error') ? 529 : status]
}

/** A gateway that gave up cannot know whether the model behind it ran. */
const MAY_HAVE_RUN = [502, 504, 520, 522, 524, 525, 526, 527]

/** A server's own words, such as "File Not Found", seldom say which setting here is wrong. */
const ADVICE: [RegExp, string][] = [
  [/^401/, "Check the provider's key."],
  [WANTS_RESPONSES, 'Set the provider\'s `api` to "openai-responses".'],
  [/^404/, "Check the model's name, and the provider's `baseUrl` and `api`."],
  [
    /Use 'max_completion_tokens'/,
    'Set the provider\'s `tokenLimitField` to "max_completion_tokens".',
  ],
  [/stream_options/, "Set the provider's `streamUsage` to false."],
  [NEVER_FITS, "Send less, lower the node's maxOutputTokens, or raise the account's limit."],
  [
    /context.(length|size|window|limit)|prompt is too long/i,
    "Send less, lower the node's maxOutputTokens, or raise the server's context size.",
  ],
  [/max_\w*tokens/, "Set the node's or the provider's maxOutputTokens."],
]

function outcomeOf(status: number, { words, names, json }: ServerError): Reply['outcome'] {
  if (BAD_GENERATION.test(names)) return 'provider_error'
  if (NEVER_FITS.test(words)) return 'bad_request'
  if (status === 402 || OUT_OF_CREDIT.test(json)) return 'quota_exhausted'
  if (status === 429) return 'rate_limited'
  if (FILTERED.test(names)) return 'refused'
  return status >= 500 || status === 408 || status in BUSY ? 'provider_error' : 'bad_request'
}

/** What an error means, and what the engine can do about it if the model had not begun. */
function judge(
  status: number,
  error: ServerError,
  request: ModelRequest,
  headers?: Headers,
): Ending {
  const outcome = outcomeOf(status, error)
  const { words } = error
  if (outcome === 'rate_limited' || outcome === 'provider_error') {
    const wait = retryAfterMs(error, outcome === 'rate_limited', headers)
    return { outcome, message: words, retryAfterMs: wait, busy: busyOf(status, error) }
  }
  if (outcome === 'refused') return { outcome, message: words }
  const advice = ADVICE.find(([pattern]) => pattern.test(`${status} ${words}`))?.[1]
  const message = advice ? `${words} (${advice})` : words
  return { outcome, message, adjust: adjustmentFor(words, request) }
}

/** An error that came after HTTP 200. Once the model has begun, the call may be billed. */
export function streamError(body: unknown, request: ModelRequest, hasBegun: boolean): Ending {
  const error = readServerError(body)
  const named = [error.names, error.words].flatMap(
    (text) => STATUS_BY_NAME.find(([pattern]) => pattern.test(text))?.[1] ?? [],
  )
  const { busy, adjust, ...ending } = judge(error.status ?? named[0] ?? 500, error, request)
  return (busy || adjust) && !hasBegun ? { ...ending, busy, adjust, ...FREE } : ending
}

/** A request that got no stream. */
export function requestError(provider: string, thrown: unknown, request: ModelRequest): Reply {
  const unknown = { text: '', tokens: null, settled: false }
  if (thrown instanceof NotSent) {
    const message = `The provider "${provider}" could not be reached: ${thrown.message} (Check that it is running, and its \`baseUrl\`.)`
    return { outcome: 'provider_error', message, busy: 'unreachable', text: '', ...FREE }
  }
  if (!(thrown instanceof Refused)) {
    const message = `The provider "${provider}" gave no answer: ${messageOf(thrown)}`
    return { outcome: 'provider_error', message, ...unknown }
  }
  const { status, headers, body } = thrown
  const error = readServerError(body)
  const ending = judge(status, error, request, headers)
  const words = status < 400 ? 'Redirects are not followed. Correct `baseUrl`.' : ending.message
  const mayHaveRun = MAY_HAVE_RUN.includes(status) || BAD_GENERATION.test(error.names)
  const message = `HTTP ${status}${words && `: ${words}`}`
  return { ...ending, message, ...unknown, ...(!mayHaveRun && FREE) }
}
