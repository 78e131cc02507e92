import { describe, expect, test } from 'vitest'
import { refusingAddress } from '../support/listen.ts'
import { type Answer, data, delta, status, stream } from '../support/raw-wires.ts'
import { APIS, COUNT, repliesOn, useWires, VOTE } from './rig.ts'

/** Flights on servers that turn a call away, cut its prompt, or did not begin its conversation. */

const closed = await refusingAddress()

const rig = useWires(() => ({
  bare: {},
  down: { baseUrl: closed.url, patienceMs: 0 },
  impatient: { patienceMs: 0 },
  cached: { countsWholePrompt: false },
  router: { priceCatalog: 'openrouter', prices: { '*': { input: 1, output: 2 } } },
}))
const { launch } = rig

describe.concurrent.each(APIS)('on the %s wire', (api) => {
  const { say, whole, good } = repliesOn(api)
  const fly = (answers: Answer[], node = {}) => launch(`${api}-wire`, answers, node)
  const refusing = (message: string) => status(400, { error: { message } })

  test('an address where nothing answers costs nothing, and a dropped request may', async () => {
    const { attempts, flight } = await launch(`${api}-down`, [])
    expect(attempts[0]).toMatchObject({
      busy: 'unreachable',
      usage: { costUsd: 0, partial: false },
    })
    expect(flight.error?.message).toContain('baseUrl')
    const [dropped] = (await fly([(response) => response.destroy(), good])).attempts
    expect([dropped?.busy, dropped?.usage.partial]).toEqual([undefined, true])
  })

  test('an overload inside the stream is free only until the model begins', async () => {
    const overload = data({ type: 'error', error: { type: 'overloaded_error' } })
    const overloadedAfter = async (events: string) => {
      const answer = stream(say.start(COUNT), events, overload)
      const [first] = (await launch(`${api}-impatient`, [answer, good])).attempts
      return [first?.busy, first?.usage.partial]
    }
    expect(await overloadedAfter('')).toEqual(['overloaded', false])
    expect(await overloadedAfter(say.text('So'))).toEqual([undefined, true])
    expect(await overloadedAfter(say.reasoning('Hmm'))).toEqual([undefined, true])
  })

  test('a server that refuses a schema, an effort and a token limit is asked without', async () => {
    const answers = [
      refusing('This response_format type is unavailable now'),
      refusing('Unknown field: reasoning_effort'),
      refusing('Invalid max_tokens value, the valid range of max_tokens is [1, 8192]'),
      stream(...whole(VOTE)),
    ]
    const node = { output: 'vote', effort: 'high', maxOutputTokens: 30_000 }
    const { flight, bodies } = await fly(answers, node)
    expect(flight.nodes[0]?.data).toEqual(JSON.parse(VOTE))
    expect(JSON.stringify(bodies[3])).not.toMatch(/json_schema|effort/)
    expect(bodies[3].max_tokens ?? bodies[3].max_output_tokens).toBe(8192)
  })

  const english = 'the quick brown fox '.repeat(11_000)
  const chinese = '敏捷的棕色狐狸跳过了懒狗。'.repeat(4000)
  const counting = (input: number, cached = 0) =>
    stream(...whole('Fine.', { input, cached, output: 2 }))

  test.each([
    ['English', english],
    ['Chinese', chinese],
  ])('no reply is used to a prompt in %s that the server cut', async (_, task) => {
    const { flight, outcomes } = await fly([counting(2050)], { task })
    expect(outcomes).toEqual(['prompt_cut'])
    expect(flight).toMatchObject({ status: 'failed', output: null, usage: { inputTokens: 2050 } })
    expect(flight.error?.message).toContain('num_ctx')
  })

  test.each<[string, string, Answer, string?]>([
    ['that was counted whole', english, counting(44_000)],
    ['that was read from the cache', english, counting(300, 44_000)],
    ['in Chinese, at two signs a token', chinese, counting(26_000)],
    ['of rules and blanks', `${'='.repeat(70)}${' '.repeat(70)}\n`.repeat(900), counting(1800)],
    ['whose count is a placeholder', english, counting(1)],
    ['that was not counted', english, counting(0)],
    ['on a server that is said to count only what is new', english, counting(2050), 'cached'],
  ])('a prompt %s is not taken for cut', async (_, task, answer, provider = 'wire') => {
    expect((await launch(`${api}-${provider}`, [answer], { task })).outcomes).toEqual(['ok'])
  })

  test("a fallback gets another model's tool calls under ids that any server takes", async () => {
    const first = repliesOn('openai')
    const turn = stream(
      first.say.reasoning('Private.'),
      first.say.call(0, 'functions.run_js:0', 'run_js'),
      first.say.callArguments(0, '{"code":"6*7"}'),
      first.say.finish('tools', COUNT),
    )
    const { name, seen } = rig.wires.model(good)
    const node = { tools: ['run_js'], fallbacks: [`${api}-wire/${name}`] }
    const { flight } = await launch('openai-wire', [turn, turn, status(401, '')], node)
    const sent = JSON.stringify(seen[0]?.body)
    expect(flight.output).toBe('Done.')
    expect(sent.match(/call\d{5}/g)).toEqual(['call00001', 'call00001', 'call00002', 'call00002'])
    expect(sent).not.toMatch(/functions\.run_js|Private|signature|reasoning_content/)
  })
})

describe.concurrent('on Chat Completions', () => {
  const { say, good } = repliesOn('openai')
  const call = { function: { name: 'run_js', arguments: '{"code":"1"}' } }
  const turn = stream(delta({ tool_calls: [call] }), say.finish('tools', COUNT))
  const signature = { google: { thought_signature: 'skip_thought_signature_validator' } }

  const signed = { tool_calls: [{ extra_content: signature }] }
  const reasoned = { reasoning_content: ' ' }
  const demanding = (message: string) => [status(400, [{ error: { message } }])]

  test.each<[string, Answer[], object]>([
    ['gemini-3.8-flash-', [], signed],
    ['deepseek-v4-', [], reasoned],
    ['alias-', demanding('Function call is missing a thought_signature.'), signed],
    [
      'other-',
      demanding('The `reasoning_content` in the thinking mode must be passed back.'),
      reasoned,
    ],
  ])(
    '%s gets what it demands with a call that it did not make',
    async (named, refusals, demanded) => {
      const { name, seen } = rig.wires.named(named, ...refusals, good)
      const node = { tools: ['run_js'], fallbacks: [`openai-wire/${name}`] }
      const { flight } = await launch('openai-wire', [turn, status(401, '')], node)
      expect(flight.output).toBe('Done.')
      expect(seen[refusals.length]?.body.messages[1]).toMatchObject(demanded)
    },
  )

  const ownKey = { is_byok: true, cost_details: { upstream_inference_cost: 0.5 } }
  test.each<[string, string, object, number | null]>([
    ["OpenRouter's bill, whatever the operator's price", 'router', { cost: 0.25 }, 0.25],
    [
      "its fee and the host's bill, with the operator's own key",
      'router',
      { cost: 0.25, ...ownKey },
      0.75,
    ],
    ["not the host's bill twice", 'router', { cost: 0.25, ...ownKey, is_byok: false }, 0.25],
    ["a gateway's figure, where there is no price", 'bare', { cost: 0.25 }, 0.25],
    ["the operator's price before a gateway's figure", 'wire', { cost: 0.25 }, 0.00002],
    ['unknown, if the figure is nonsense', 'bare', { cost: -1 }, null],
  ])('a call costs %s', async (_, provider, fields, costUsd) => {
    const usage = { prompt_tokens: 10, completion_tokens: 5, ...fields }
    const answer = stream(say.text('Hi'), say.finish('stop'), data({ usage }), say.end)
    expect((await launch(`openai-${provider}`, [answer])).flight.usage.costUsd).toBe(costUsd)
  })
})

test('under a budget, OpenRouter is told to use no dearer host than was reserved for', async () => {
  const sent = async (budgetUsd?: number) => {
    const { name, seen } = rig.wires.named('m', repliesOn('openai').good)
    const request = { task: 'Greet.', model: `openai-router/${name}`, budgetUsd }
    await rig.engine.client.launch(request, { wait: 30 })
    return seen[0].body.provider
  }
  expect([await sent(1), await sent()]).toEqual([
    { max_price: { prompt: 1, completion: 2 } },
    undefined,
  ])
})
