import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { LIMITS } from '../../src/contract/limits.ts'
import { type Answer, data, hold, open, status, stream } from '../support/raw-wires.ts'
import { APIS, COUNT, KEY, repliesOn, useWires, VOTE } from './rig.ts'

const rig = useWires((url, api) => ({
  bare: { baseUrl: api === 'anthropic' ? url : `${url}/v1/` },
  either: { structuredOutput: 'withoutTools' },
  hasty: { idleMs: 1000 },
  capped: { maxOutputTokens: 900, takesTemperature: false },
  odd: {
    headers: { 'cf-aig-skip-cache': 'true' },
    body: { top_k: 5 },
    tokenLimitField: 'max_completion_tokens',
    structuredOutput: false,
    streamUsage: false,
  },
}))
const { launch } = rig

/** Where each wire is, and what it calls the conversation and the token limit. */
const NAMES = {
  openai: { path: '/v1/chat/completions', turns: 'messages', limit: 'max_tokens' },
  'openai-responses': { path: '/v1/responses', turns: 'input', limit: 'max_output_tokens' },
  anthropic: { path: '/v1/messages', turns: 'messages', limit: 'max_tokens' },
}

describe.concurrent.each(APIS)('the %s wire', (api) => {
  const { say, whole, good } = repliesOn(api)
  const { path, turns, limit } = NAMES[api]
  const fly = (answers: Answer[], node = {}) => launch(`${api}-wire`, answers, node)
  const error = (type: string, message = 'No.') => ({ type: 'error', error: { type, message } })
  const calling = (...events: string[]) =>
    stream(say.start(), ...events, say.finish('tools', COUNT), say.end)
  const run = (index: number, id: string | undefined, code: string) =>
    say.call(index, id, 'run_js') + say.callArguments(index, JSON.stringify({ code }))

  test('streams a request that holds only what was set', async () => {
    const { flight, attempts, seen, name } = await fly([good])
    expect(flight.output).toBe('Done.')
    expect(attempts[0]?.reportedModel).toBe('reported')
    expect(seen[0]?.headers.authorization).toBe(`Bearer ${KEY}`)
    expect(seen[0]?.headers['x-api-key']).toBe(api === 'anthropic' ? KEY : undefined)
    expect(seen[0]?.body).toEqual({
      model: name,
      stream: true,
      [turns]: [{ role: 'user', content: expect.stringContaining('Plan it.') }],
      ...{
        openai: { stream_options: { include_usage: true } },
        'openai-responses': { store: false },
        anthropic: { max_tokens: 64_000 },
      }[api],
    })
    expect(Number(seen[0]?.headers['content-length'])).toBe(JSON.stringify(seen[0]?.body).length)
  })

  test('sends instructions, a temperature of zero and a token limit', async () => {
    const node = { instructions: 'Be brief.', temperature: 0, maxOutputTokens: 99 }
    const { bodies } = await fly([good], node)
    expect(bodies[0]).toMatchObject({ temperature: 0, [limit]: 99 })
    expect(bodies[0].system ?? bodies[0].instructions ?? bodies[0].messages[0].content).toBe(
      'Be brief.',
    )
  })

  test('sends an effort in its own form, beside a schema', async () => {
    const { bodies } = await fly([stream(...whole(VOTE))], { effort: 'high', output: 'vote' })
    const forms = {
      openai: { reasoning_effort: 'high' },
      'openai-responses': { reasoning: { effort: 'high' } },
      anthropic: { output_config: { effort: 'high', format: { type: 'json_schema' } } },
    }
    expect(bodies[0]).toMatchObject(forms[api])
  })

  test("takes the provider's token limit, and no temperature where it refuses one", async () => {
    const { bodies } = await launch(`${api}-capped`, [good], { temperature: 0.3 })
    expect(bodies[0][limit]).toBe(900)
    expect(bodies[0]).not.toHaveProperty('temperature')
  })

  test('sends no key to a server that has none, however its address is written', async () => {
    const { seen, flight } = await launch(`${api}-bare`, [good])
    expect(flight.status).toBe('landed')
    expect(seen[0]?.path).toBe(path)
    expect(Object.keys(seen[0]?.headers ?? {}).join()).not.toMatch(/authorization|api-key/)
  })

  test('takes quirks from its settings', async () => {
    const node = { maxOutputTokens: 99, output: 'vote' }
    const { seen, bodies } = await launch(`${api}-odd`, [stream(...whole(VOTE))], node)
    const own = {
      openai: ['max_completion_tokens'],
      'openai-responses': [limit, 'store'],
      anthropic: [limit],
    }
    expect(seen[0]?.headers['cf-aig-skip-cache']).toBe('true')
    expect(Object.keys(bodies[0]).sort()).toEqual(
      [...own[api], turns, 'model', 'stream', 'top_k'].sort(),
    )
  })

  test('reads the same text and usage a byte at a time, with CRLF and comments', async () => {
    const text = 'naïve 茶 🚀'
    const bytes = Buffer.from(whole(text).join(': waiting\n\n').replaceAll('\n', '\r\n'))
    const { flight } = await fly([
      async (response) => {
        open(response)
        for (const byte of bytes) await sleep(1, response.write(Buffer.of(byte)))
        response.end()
      },
    ])
    expect(flight.output).toBe(text)
    expect(flight.usage).toEqual((await fly([good])).flight.usage)
  })

  test('passes over events that only hold the line open', async () => {
    const idle = 'data: null\n\ndata: ping\n\nevent: keepalive\ndata: 12:00\n\ndata:\n\n'
    expect((await fly([stream(whole('Done.').join(idle))])).outcomes).toEqual(['ok'])
  })

  test('shows the usage that was reported in the flight, its list, its receipt and the totals', async () => {
    const { client } = rig.engine
    const { flight } = await fly([good])
    const { topologyId, id } = flight
    const reported = { inputTokens: 40, cacheReadTokens: 200, outputTokens: 25, costUsd: 0.00011 }
    expect(flight.usage).toMatchObject(reported)
    expect((await client.receipt(id)).receipt.usage).toMatchObject(reported)
    expect((await client.flights({ topologyId })).items).toMatchObject([{ usage: reported }])
    expect((await client.usage({ topologyId })).items).toMatchObject([reported])
  })

  test('keeps the last count of a call, and adds up attempts', async () => {
    const events = [say.start({ ...COUNT, output: 1 }), say.finish('stop', COUNT), say.end]
    const { flight, attempts, outcomes } = await fly([stream(...events), good])
    expect(outcomes).toEqual(['empty', 'ok'])
    const usage = { inputTokens: 40, cacheReadTokens: 200, outputTokens: 25, costUsd: 0.00011 }
    expect(attempts[0]?.usage).toMatchObject({ ...usage, partial: false })
    expect(flight.usage).toMatchObject({ inputTokens: 80, cacheReadTokens: 400, outputTokens: 50 })
  })

  test.each([
    ['none', undefined],
    ['zeros', { input: 0, output: 0 }],
    ['nonsense', { input: -5, output: 1.5 }],
  ])('leaves usage unknown when the server reports %s', async (_, count) => {
    const { flight } = await fly([stream(say.start(), say.text('Hi'), say.finish('stop', count))])
    expect(flight.output).toBe('Hi')
    expect(flight.usage).toMatchObject({ inputTokens: null, costUsd: null, partial: false })
  })

  test('leaves the cost unknown when the model has no price', async () => {
    const { flight } = await launch(`${api}-bare`, [good])
    expect(flight.usage).toMatchObject({ outputTokens: 25, costUsd: null })
  })

  test.each([
    ['length', 'truncated'],
    ['refusal', 'refused'],
  ] as const)(
    'counts a reply that ends in %s, and neither uses nor repeats it',
    async (end, as) => {
      const finish = say.finish(end, { input: 10, output: 300 })
      const { flight, outcomes } = await fly([
        stream(say.start(), say.text('Half'), finish, say.end),
      ])
      expect(outcomes).toEqual([as])
      expect(flight).toMatchObject({ status: 'failed', output: null, usage: { outputTokens: 300 } })
    },
  )

  test('takes blank text for no answer, and reasoning for no part of one', async () => {
    const thinking = (text: string) => stream(...whole(text).toSpliced(1, 0, say.reasoning('Hmm')))
    const { flight, outcomes } = await fly([thinking(' \n'), thinking('Yes')])
    expect(outcomes).toEqual(['empty', 'ok'])
    expect(flight.output).toBe('Yes')
  })

  test('reads a token that was sent as a number', async () => {
    const events = [
      say.start(),
      ...[7, ' less ', 7, ' is ', 0].map((each) => say.text(each as string)),
    ]
    const { flight } = await fly([stream(...events, say.finish('stop', COUNT), say.end)])
    expect(flight.output).toBe('7 less 7 is 0')
  })

  test('finds a ballot that came whole as reasoning, and none inside other reasoning', async () => {
    const thinking = (text: string) =>
      stream(say.start(), say.reasoning(text), say.finish('stop', COUNT), say.end)
    const found = await fly([thinking(`${VOTE}\n`)], { output: 'vote' })
    expect([found.outcomes, found.flight.nodes[0]?.data]).toEqual([['ok'], JSON.parse(VOTE)])
    const { flight, outcomes } = await fly([thinking(`Perhaps ${VOTE}`)], { output: 'vote' })
    expect(outcomes).toEqual(['empty', 'empty'])
    expect(flight.error?.message).toContain('structuredOutput')
  })

  const fragment = say.start() + say.text('The safest plan is to')
  test.each<[string, Answer]>([
    ['closes with no finish reason', stream(fragment)],
    ['says its last word with no finish reason', stream(fragment, say.end)],
    ['holds an event that is not JSON', stream(fragment, 'data: {"oops\n\n', ...whole('rest'))],
    ['is empty', stream()],
    ['holds a delta that is no text', stream(fragment, say.text({} as string), ...whole('rest'))],
    [
      'loses its connection',
      (response) => open(response).write(fragment, () => response.destroy()),
    ],
  ])('retries a stream that %s, and uses none of it', async (_, answer) => {
    const { flight, outcomes } = await fly([answer, good])
    expect(outcomes).toEqual(['cut_off', 'ok'])
    expect(flight.output).toBe('Done.')
    expect(JSON.stringify(flight)).not.toContain('safest')
  })

  test.skipIf(api === 'openai-responses')(
    'retries a reply that ends for tools and calls none',
    async () => {
      const { outcomes } = await fly([stream(fragment, say.finish('tools', COUNT), say.end), good])
      expect(outcomes).toEqual(['cut_off', 'ok'])
    },
  )

  test('hangs up on a reply that stalls, and tries again', async () => {
    const { flight, attempts, seen } = await launch(`${api}-hasty`, [hold(fragment), good])
    const stalled = { outcome: 'cut_off', message: expect.stringContaining('idleMs') }
    expect(attempts).toMatchObject([{ ...stalled, usage: { partial: true } }, { outcome: 'ok' }])
    expect(flight.output).toBe('Done.')
    await seen[0]?.closed
  })

  test('keeps a whole reply of many frames whose connection then breaks', async () => {
    const words = Array.from({ length: 900 }, (_, at) => `${at} `)
    const { flight, outcomes } = await fly([
      (response) => {
        open(response).write(say.start())
        for (const word of words) response.write(say.text(word))
        response.write(say.finish('stop', COUNT) + say.end, () => response.destroy())
      },
    ])
    expect([outcomes, flight.output?.trim()]).toEqual([['ok'], words.join('').trim()])
  })

  test.each([
    ['before its text', say.start()],
    ['while it thinks', say.start() + say.text('So ') + say.reasoning('Hmm')],
  ])('lets a model be silent %s', async (_, opening) => {
    const slow: Answer = async (response) => {
      open(response).write(opening)
      await sleep(2000)
      response.end(whole('Done.').slice(1).join(''))
    }
    expect((await launch(`${api}-hasty`, [slow])).outcomes).toEqual(['ok'])
  })

  test('accepts a last event that lacks its blank line', async () => {
    const { flight } = await fly([stream(whole('Done.').slice(0, -1).join('').trimEnd())])
    expect(flight).toMatchObject({ output: 'Done.', usage: { outputTokens: 25 } })
  })

  test('lands, and hangs up, when the server stays on the line after its last word', async () => {
    const { flight, seen } = await fly([hold(...whole('Done.'))])
    expect(flight.output).toBe('Done.')
    await seen[0]?.closed
  })

  test.each([
    ['overloaded_error', ['provider_error', 'ok']],
    ['rate_limit_error', ['rate_limited', 'ok']],
    ['invalid_request_error', ['bad_request']],
    ['insufficient_quota', ['quota_exhausted']],
  ])('reads an error of type %s inside a 200 stream', async (type, expected) => {
    const { attempts, outcomes } = await fly([stream(fragment, data(error(type))), good])
    expect(outcomes).toEqual(expected)
    expect(attempts[0]).toMatchObject({ message: 'No.', usage: { partial: true } })
  })

  test.each<[string, () => object, number]>([
    ['seconds', () => ({ 'retry-after': '2' }), 2000],
    ['milliseconds', () => ({ 'retry-after-ms': '1500', 'retry-after': '86400' }), 1500],
    ['a date', () => ({ 'retry-after': new Date(Date.now() + 5000).toUTCString() }), 1],
  ])('waits out a Retry-After in %s', async (_, headers, least) => {
    const limited: Answer = (response) =>
      status(429, error('rate_limit_error'), headers())(response)
    const { attempts, outcomes } = await fly([limited, good])
    const [first, second] = attempts
    expect(outcomes).toEqual(['rate_limited', 'ok'])
    expect(first?.retryAfterMs).toBeGreaterThanOrEqual(least)
    // The wait runs from the refusal, which a busy engine journals some milliseconds later.
    const waited = Date.parse(second?.startedAt ?? '') - Date.parse(first?.startedAt ?? '')
    expect(waited).toBeGreaterThanOrEqual((first?.retryAfterMs ?? 0) - 1)
  })

  const spent = {
    type: 'rate_limit_error',
    details: { error_code: 'enforced_spend_limit_reached' },
  }
  test.each<[string, Answer, string]>([
    ['a day-long Retry-After', status(429, {}, { 'retry-after': '86400' }), 'rate_limited'],
    ['insufficient_quota', status(429, error('insufficient_quota')), 'quota_exhausted'],
    ['a spend limit', status(429, { error: spent }), 'quota_exhausted'],
    ['402', status(402, error('payment')), 'quota_exhausted'],
    ['401', status(401, error('authentication_error')), 'bad_request'],
  ])('goes straight to the fallback after %s, at no cost', async (_, answer, outcome) => {
    const fallbacks = [`${api}-wire/${rig.wires.model(good).name}`]
    const { attempts, outcomes, seen } = await fly([answer], { fallbacks })
    expect(outcomes).toEqual([outcome, 'ok'])
    expect(seen).toHaveLength(1)
    expect(attempts[0]?.usage).toMatchObject({ inputTokens: 0, costUsd: 0, partial: false })
  })

  test.each<[string, Answer, number | null]>([
    ['408', status(408, ''), 0],
    ['500', status(500, error('api_error')), 0],
    ['529', status(529, error('overloaded_error')), 0],
    ['502', status(502, '<html>Bad gateway</html>'), null],
    ['524', status(524, ''), null],
    ['a dropped connection', (response) => response.destroy(), null],
  ])('retries after %s, and knows whether it may have been billed', async (_, answer, costUsd) => {
    const { attempts, outcomes, seen } = await fly([answer, good])
    expect(outcomes).toEqual(['provider_error', 'ok'])
    expect(seen).toHaveLength(2)
    expect(attempts[0]?.usage).toMatchObject({ costUsd, partial: costUsd === null })
  })

  const words = 'Unsupported value: temperature'
  test.each([
    ['wrapped', error('invalid_request_error', words)],
    ['named apart', { error: { message: 'Unsupported value', param: 'temperature' } }],
    ['in a list', [{ error: { message: words } }]],
    ['bare', { object: 'error', message: words }],
    ['under errors', { success: false, errors: [{ message: words }] }],
    ['as a string', { error: words }],
    ['as plain text', words],
  ])('names the node, the model and a refused setting that comes %s', async (_, body) => {
    const { flight, outcomes, name } = await fly([status(400, body)], { temperature: 0.3 })
    expect(outcomes).toEqual(['bad_request'])
    for (const part of ['only', name, 'temperature']) expect(flight.error?.message).toContain(part)
  })

  test.each<[string, Answer, RegExp]>([
    ['a wrong key', status(401, error('authentication_error')), /HTTP 401: No\..*provider's key/],
    ['a wrong path', status(404, error('not_found_error')), /HTTP 404: No\..*baseUrl/],
    [
      'a reply that ran out of room',
      stream(say.start(), say.text('Half'), say.finish('length', COUNT), say.end),
      /maxOutputTokens/,
    ],
  ])('names the setting to change after %s', async (_, answer, advice) => {
    expect((await fly([answer])).flight.error?.message).toMatch(advice)
  })

  test('says that a server which answers plain JSON must stream', async () => {
    const { flight, outcomes } = await fly([status(200, { choices: [], content: [] })])
    expect(outcomes).toEqual(['bad_request'])
    expect(flight.error?.message).toContain('must stream')
  })

  test.each([401, 200])('shows no key that an answer of status %i echoes', async (code) => {
    const { flight } = await fly([status(code, { message: `${'x'.repeat(95)} ${KEY}` })])
    expect(flight.status).toBe('failed')
    expect(JSON.stringify(flight)).not.toContain(KEY.slice(0, 8))
  })

  test('follows no redirect', async () => {
    const { flight } = await fly([status(307, '', { location: `${rig.wires.url}/moved` })])
    expect(flight.error?.message).toContain('Redirects are not followed')
    expect(rig.wires.paths).not.toContain('/moved')
  })

  test('accepts a reply of exactly the limit, in one event', async () => {
    const text = 'é'.repeat(LIMITS.outputBytes / 2)
    expect((await fly([stream(...whole(text))])).flight.output?.length).toBe(text.length)
  })

  const past = 'é'.repeat(LIMITS.outputBytes / 2 + 1)
  test.each<[string, Answer, string]>([
    ['text', hold(say.start(), say.text(past)), 'too_large'],
    ['tool arguments', hold(say.start(), run(0, 'a', past)), 'too_large'],
    ['a line', hold(`data: ${'x'.repeat(8 * LIMITS.outputBytes)}`), 'too_large'],
    ['an error', (response) => response.writeHead(400).write(past), 'bad_request'],
  ])('hangs up on %s without end', async (_, answer, outcome) => {
    const { outcomes, seen } = await fly([answer])
    expect(outcomes).toEqual([outcome])
    await seen[0]?.closed
  })

  const silences: [string, Answer][] = [
    ['before the headers', () => {}],
    ['in mid-stream', hold(say.start(COUNT), say.text('So'))],
  ]
  test.each(silences)('hangs up on a timeout %s', async (_, answer) => {
    const { outcomes, seen } = await fly([answer], { timeoutMs: 1500 })
    expect(outcomes).toEqual(['timeout', 'timeout'])
    await Promise.all(seen.map(({ closed }) => closed))
  })

  test.each(silences)('hangs up on a cancel %s', async (_, answer) => {
    const { flight, seen } = await launch(`${api}-wire`, [answer], {}, 0)
    await vi.waitUntil(() => seen.length === 1, { timeout: 20_000 })
    expect((await rig.engine.client.cancel(flight.id)).status).toBe('cancelled')
    await seen[0]?.closed
  })

  const tools = ['run_js']
  test('joins the pieces of parallel tool calls, and answers each under its id', async () => {
    const interleaved = calling(
      say.call(0, 'a', 'run_js'),
      say.call(1, 'b', 'run_js'),
      say.callArguments(0, '{"code":'),
      say.callArguments(1, '{"code":"7*'),
      say.callArguments(0, '"6*7"}'),
      say.callArguments(1, '11"}'),
    )
    const { flight, bodies } = await fly([interleaved, good], { tools })
    expect(flight.output).toBe('Done.')
    const [a, b] = [expect.stringContaining('42'), expect.stringContaining('77')]
    const results = {
      openai: [
        { role: 'tool', tool_call_id: 'a', content: a },
        { role: 'tool', tool_call_id: 'b', content: b },
      ],
      'openai-responses': [
        { type: 'function_call_output', call_id: 'a', output: a },
        { type: 'function_call_output', call_id: 'b', output: b },
      ],
      anthropic: [
        {
          role: 'user',
          content: [
            { type: 'tool_result', tool_use_id: 'a', content: a },
            { type: 'tool_result', tool_use_id: 'b', content: b },
          ],
        },
      ],
    }
    expect(bodies[1][turns].slice(-results[api].length)).toMatchObject(results[api])
  })

  test('gives every call an id of its own, even under a finish reason of stop', async () => {
    const calls = run(0, 'same', '1') + run(1, 'same', '2') + run(2, undefined, '3')
    const turn = stream(say.start(), calls, say.finish('stop', COUNT), say.end)
    const { attempts, outcomes } = await fly([turn, turn, good], { tools })
    expect(outcomes).toEqual(['tool_use', 'tool_use', 'ok'])
    const ids = attempts.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id }) => id))
    expect(new Set(ids.filter(Boolean)).size).toBe(6)
  })

  test('sends arguments that were not JSON back in a form that the server can read', async () => {
    const broken = calling(say.call(0, 'a', 'run_js'), say.callArguments(0, '{"code": oops'))
    const { bodies } = await fly([broken, good], { tools })
    const [, asked, answered] = bodies[1][turns]
    expect(
      asked.content?.[0].input ??
        JSON.parse(asked.arguments ?? asked.tool_calls[0].function.arguments),
    ).toEqual({})
    expect(JSON.stringify(answered)).toContain('not JSON')
  })

  test('asks for structure beside tools, and forbids calls on the last turn', async () => {
    const answers = [calling(run(0, 'a', '1')), stream(...whole(VOTE))]
    const { flight, bodies } = await fly(answers, { tools, output: 'vote', maxToolTurns: 1 })
    expect(flight.nodes[0]?.data).toEqual(JSON.parse(VOTE))
    const schema = { required: ['reason', 'vote'], additionalProperties: false }
    const structure = {
      openai: { response_format: { json_schema: { name: 'vote', strict: true, schema } } },
      'openai-responses': {
        text: { format: { type: 'json_schema', name: 'vote', strict: true, schema } },
      },
      anthropic: { output_config: { format: { type: 'json_schema', schema } } },
    }
    for (const body of bodies) expect(body).toMatchObject({ ...structure[api], tools: [{}] })
    const none = api === 'anthropic' ? { type: 'none' } : 'none'
    expect(bodies.map((body) => body.tool_choice)).toEqual([undefined, none])
  })

  test('leaves structure to the prompt where a server cannot join it with tools', async () => {
    const structured = async (node: object) => {
      const { bodies } = await launch(`${api}-either`, [stream(...whole(VOTE))], node)
      return Boolean(bodies[0].response_format ?? bodies[0].text ?? bodies[0].output_config)
    }
    expect(await structured({ output: 'vote' })).toBe(true)
    expect(await structured({ output: 'vote', tools })).toBe(false)
  })
})
