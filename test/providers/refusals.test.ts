import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { type ModelRequest, NO_TOKENS } from '../../src/engine/provider.ts'
import { requestError, streamError } from '../../src/providers/failure.ts'
import { Refused } from '../../src/providers/transport.ts'

/** How each server's way of saying no is read. `recovery.test.ts` flies what follows from it. */

const PLAIN = {
  temperature: null,
  effort: null,
  maxOutputTokens: null,
  format: null,
} as ModelRequest
const FULL = {
  temperature: 0.3,
  effort: 'xhigh',
  maxOutputTokens: 64_000,
  format: { name: 'vote', schema: {} },
} as ModelRequest

function refused(status: number, body: string | object, headers = {}, request = PLAIN) {
  const error = typeof body === 'string' ? { message: body } : body
  return requestError('lab', new Refused(status, new Headers(headers), error), request)
}

const gemini = (quotaId: string, message = 'You exceeded your current quota.') => ({
  status: 'RESOURCE_EXHAUSTED',
  message,
  details: [{ violations: [{ quotaId }] }, { retryDelay: '8s' }],
})

describe('a refusal is waited out only if it cost nothing and will pass', () => {
  test.each<[number, string | object, string]>([
    [429, '', 'throttled'],
    [429, 'Rate limit reached: Limit 30000, Used 29000, Requested 2000.', 'throttled'],
    [429, gemini('GenerateRequestsPerMinutePerProject'), 'throttled'],
    [503, 'Loading model', 'overloaded'],
    [529, { type: 'overloaded_error' }, 'overloaded'],
    [500, 'AnthropicError - {"type":"overloaded_error","message":"Overloaded"}', 'overloaded'],
    [498, { code: 'capacity_exceeded' }, 'overloaded'],
    [521, '', 'unreachable'],
  ])('%i %j is', (status, body, busy) => {
    expect(refused(status, body)).toMatchObject({ busy, tokens: NO_TOKENS, settled: true })
  })

  test.each<[number, string | object, string]>([
    [429, { code: 'insufficient_quota' }, 'quota_exhausted'],
    [429, { type: 'exceeded_current_quota_error' }, 'quota_exhausted'],
    [429, 'Insufficient balance. Please recharge.', 'quota_exhausted'],
    [429, 'Budget has been exceeded! Current cost: 10.1, Max budget: 10.0', 'quota_exhausted'],
    [429, 'Your prepayment credits are depleted.', 'quota_exhausted'],
    [429, gemini('GenerateRequestsPerDayPerProject'), 'quota_exhausted'],
    [429, gemini('RequestsPerMinute', 'Quota exceeded, limit: 0, model: pro'), 'quota_exhausted'],
    [
      429,
      'Request too large for m on tokens per min: Limit 30000, Requested 45000.',
      'bad_request',
    ],
    [500, 'Overloaded', 'provider_error'],
    [502, '', 'provider_error'],
    [504, '', 'provider_error'],
  ])('%i %j is not', (status, body, outcome) => {
    const reply = refused(status, body)
    expect([reply.outcome, reply.busy]).toEqual([outcome, undefined])
  })

  test.each([
    [{ type: 'overloaded_error' }, 'overloaded'],
    [{ type: 'service_unavailable_error', code: 'server_is_overloaded' }, 'overloaded'],
    [{ code: 503 }, 'overloaded'],
    [{ message: 'Our servers are overloaded.' }, 'overloaded'],
    [{ code: 'rate_limit_exceeded' }, 'throttled'],
  ])('%j in a stream is, until the model has begun', (error, busy) => {
    expect(streamError({ error }, PLAIN, false)).toMatchObject({ busy, tokens: NO_TOKENS })
    expect(Object.keys(streamError({ error }, PLAIN, true))).not.toContain('busy')
    expect(Object.keys(streamError({ error }, PLAIN, true))).not.toContain('tokens')
  })

  test("what a model wrote is not taken for its server's words", () => {
    const failed_generation = 'insufficient_quota, try again in 9h'
    const reply = refused(503, { message: 'Busy.', failed_generation })
    expect([reply.busy, reply.retryAfterMs]).toEqual(['overloaded', undefined])
  })
})

test('any body at all is read, and none makes a call that may be billed free', () => {
  const key = fc.constantFrom(
    ...[
      'error',
      'errors',
      'detail',
      'message',
      'code',
      'type',
      'loc',
      'metadata',
      'raw',
      'toString',
    ],
  )
  const words = fc.constantFrom('overloaded', 'try again in 1.2.3s', 'max_tokens is too large', 429)
  const body = fc.anything({ key, values: [words, fc.string(), fc.constant(null)], maxDepth: 4 })
  const holds = fc.property(body, (error) => {
    expect(Object.keys(streamError(error, FULL, true))).not.toContain('tokens')
    const { busy, tokens, retryAfterMs = 0 } = refused(504, { error }, {}, FULL)
    expect([busy, tokens, retryAfterMs >= 0]).toEqual([undefined, null, true])
  })
  fc.assert(holds, { seed: 1, numRuns: 2000 })
})

describe('a wait is read', () => {
  const limits = {
    'x-ratelimit-remaining-requests': '41',
    'x-ratelimit-reset-requests': '6m0s',
    'x-ratelimit-remaining-tokens': '0',
    'x-ratelimit-reset-tokens': '7.66s',
  }
  test.each<[string | object, object, number | undefined]>([
    ['Please try again in 1.2s. Visit us.', {}, 1200],
    ['Please try again in 799ms.', {}, 799],
    ['Please try again in 7m12.5s.', {}, 432_500],
    ['Please retry after 20 seconds.', {}, 20_000],
    ['Wait 2 minutes before trying again.', {}, 120_000],
    [gemini('PerMinute'), {}, 8000],
    [gemini('PerMinute', 'Please retry in 8.75s.'), {}, 8750],
    [{ metadata: { raw: JSON.stringify({ error: gemini('PerMinute') }) } }, {}, 8000],
    [{ retry_after: 3 }, {}, 3000],
    ['Try again in 9s.', { 'retry-after': '61' }, 61_000],
    ['Try again in 9s.', { 'retry-after': 'soon' }, 9000],
    ['Try again in 2s.', limits, 2000],
    ['', limits, 7660],
    ['', { 'ratelimit-reset': '12' }, 12_000],
    ['', { 'retry-after': '-5' }, 0],
    ['Try again in a while, with 5 samples.', {}, undefined],
  ])('from %j with %j', (body, headers, wait) => {
    expect(refused(429, body, headers).retryAfterMs).toBe(wait)
  })

  const hour = 3_600_000
  test.each<[string, (at: number) => [object, object]]>([
    ['a date', (at) => [{}, { 'anthropic-ratelimit-tokens-reset': new Date(at).toISOString() }]],
    ['seconds since 1970', (at) => [{}, { 'x-ratelimit-reset': `${Math.round(at / 1000)}` }]],
    ['the body', (at) => [{ metadata: { headers: { 'X-RateLimit-Reset': `${at}` } } }, {}]],
  ])('from a time of reset in %s', (_, make) => {
    expect(Number(refused(429, ...make(Date.now() + hour)).retryAfterMs) / hour).toBeCloseTo(1, 1)
  })

  test("not from a rate limit's headers when the fault is another", () => {
    expect(refused(500, '', limits).retryAfterMs).toBeUndefined()
  })
})

describe('a request is changed', () => {
  test.each([
    ['This response_format type is unavailable now', 'format'],
    ["Invalid parameter: 'text.format' of type 'json_schema' is not supported.", 'format'],
    ['output_config.format: Extra inputs are not permitted', 'format'],
    ['json mode cannot be combined with tool/function calling', 'format'],
    ["Unsupported parameter: 'temperature' is not supported with this model.", 'temperature'],
    ['temperature: Extra inputs are not permitted', 'temperature'],
    ['invalid temperature: only 1 is allowed for this model', 'temperature'],
    ["This model does not support effort level 'xhigh'.", 'effort'],
    ["Unsupported parameter: 'reasoning.effort' is not supported with this model.", 'effort'],
    ['"small" does not support thinking', 'effort'],
  ])('after "%s", if it had that part', (words, field) => {
    expect(refused(400, words, {}, FULL).adjust).toEqual({ [field]: false })
    expect(refused(400, words).adjust).toBeUndefined()
  })

  const context = "This model's maximum context length is"
  test.each<[number, string, number]>([
    [
      400,
      'max_tokens is too large: 64000. This model supports at most 16384 completion tokens',
      16_384,
    ],
    [400, 'max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens', 8192],
    [400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', 8192],
    [400, '`max_tokens` must be less than or equal to `32768`', 32_768],
    [400, 'maxOutputTokens is 64000 but the range is from 1 (inclusive) to 8193 (exclusive)', 8192],
    [
      400,
      `${context} 8192 tokens. However, you requested 64500 tokens (500 in the messages)`,
      7692,
    ],
    [400, `${context} 8192 tokens and your request has 500 input tokens`, 7692],
    [
      400,
      `${context} 128000 tokens. However, you requested 64000 output tokens and your prompt contains at least 64001 input tokens`,
      32_000,
    ],
    [400, 'max_tokens=64000 cannot be greater than max_model_len=max_total_tokens=8192.', 4096],
    [400, 'input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000', 10_000],
    [422, '`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 96 `inputs` tokens', 4000],
    [413, 'Request too large on tokens per minute: Limit 8000, Requested 64500.', 7500],
    [402, 'You requested up to 64000 tokens, but can only afford 9590.', 9590],
    [400, 'max_tokens is too high.', 16_000],
  ])('to a lower token limit after %i "%s"', (status, words, maxOutputTokens) => {
    expect(refused(status, words, {}, FULL).adjust).toEqual({ maxOutputTokens })
  })

  test.each<[number, string, RegExp]>([
    [400, `${context} 8192 tokens. However, you requested 90000 tokens`, /context size/],
    [
      400,
      `${context} 8192 tokens. However, your messages resulted in 9000 tokens.`,
      /context size/,
    ],
    [400, 'request (5000 tokens) exceeds the available context size (4096 tokens)', /context size/],
    [400, 'Invalid temperature value, the valid range of temperature is [0, 1]', /temperature/],
    [402, 'You requested up to 64000 tokens, but can only afford 300.', /afford/],
    [400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", /tokenLimitField/],
    [400, 'Unknown field: stream_options', /streamUsage/],
    [
      400,
      'Function tools with reasoning_effort are not supported. Please use /v1/responses.',
      /`api`/,
    ],
  ])('in no way that cannot help, after %i "%s"', (status, words, advice) => {
    const { adjust, message } = refused(status, words, {}, FULL)
    expect([adjust, message]).toEqual([undefined, expect.stringMatching(advice)])
  })
})
