import assert from 'node:assert/strict'
import type { Flight, FlightClient, FlightRequest } from '../../src/client/index.ts'
import {
  BILLED,
  type BilledModel,
  billedProviders,
  billedScene,
  documents,
  toolTurns,
} from '../../test/support/billed.ts'
import { askedReply, type Script, startProvider } from '../../test/support/provider.ts'
import { variablesFor } from '../engine/engine.ts'
import { TO_THE_END } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { solo } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import { type Cell, table } from '../harness/table.ts'
import { prose } from '../mock/replies.ts'

/** Long replies are inputs that no cache serves, so short ones would flatter the figures. */
const REPLY_BYTES = 6000
const COLUMNS: Partial<Record<BilledModel, string>> = {
  'anthropic/claude-sonnet-5-5': 'Anthropic',
  'openai/gpt-6.1-sol': 'OpenAI, from GPT-5.6',
  'openai/gpt-5.4': 'OpenAI, earlier',
  'gemini/gemini-3.8-flash': 'Gemini',
  'openrouter/anthropic/claude-sonnet-5.5': 'Claude on OpenRouter',
}

const replyOf =
  (bytes: number): Script =>
  (call) =>
    askedReply({ ...call, mark: `${call.mark} ${prose(bytes)}` })

const atLength = replyOf(REPLY_BYTES)

const rejectsTwice: Script = (call) =>
  call.nth === 1 || call.nth === 3
    ? { json: { reason: prose(500), vote: 'reject' } }
    : atLength(call)

type Launch = (client: FlightClient, order: { task: string; model: string }) => Promise<Flight>

const sources = documents(200_000)

const launch =
  (topologyId: string, more: Partial<FlightRequest> = { sources }): Launch =>
  (client, order) =>
    client.launch({ ...order, topologyId, ...more }, TO_THE_END)

const ultra: Launch = (client, order) =>
  client.ultra({ ...order, sources, topology: 'debate' }, TO_THE_END)

const ROWS: [string, Launch, Script][] = [
  ['Debate, 200 kB of sources', launch('debate-v1'), atLength],
  ['The same, with replies of 500 bytes', launch('debate-v1'), replyOf(500)],
  ['Debate, 50 kB', launch('debate-v1', { sources: documents(50_000) }), atLength],
  ['Ultra debate, 200 kB', ultra, atLength],
  ['Pair in three rounds, 200 kB', launch('pair-v1', { sources, rounds: 3 }), rejectsTwice],
  ['Council, 200 kB', launch('council-v1'), atLength],
  ['Arena, 200 kB', launch('arena-v1'), atLength],
  ['Solo, 200 kB', launch('solo-v1'), atLength],
  ['15 tool turns of 2 kB', launch('tools', {}), toolTurns(15)],
  ['15 tool turns of 2 kB, 200 kB of sources', launch('tools'), toolTurns(15)],
  ['2 tool turns, 200 kB of sources', launch('tools'), toolTurns(2)],
  ['1 tool turn, 200 kB of sources', launch('tools'), toolTurns(1)],
]

/** How many times less a flight's input costs, on a mock that bills by published cache rules. */
export const bill: Suite = async (bench) => {
  const provider = await startProvider()
  bench.afterwards(provider.stop)
  const { admin, client } = await serve(bench, bench.folder(), {
    ...variablesFor(bench),
    PROVIDERS: JSON.stringify(billedProviders(provider.url)),
    DEFAULT_MODEL: Object.keys(BILLED)[0] ?? '',
  })
  await admin.createTopology(solo('tools', { tools: ['run_js'] }))
  const rows: Cell[][] = []
  for (const [name, fly, script] of ROWS) {
    const cells = Object.keys(COLUMNS).map(async (model) => {
      const { task, total } = billedScene(provider, model as BilledModel, script)
      const { status, error, usage } = await fly(client, { task, model })
      assert.equal(status, 'landed', error?.message)
      // A voter that was stopped early is billed, and may not have said for how much.
      if (!usage.partial) assert(Math.abs((usage.costUsd ?? 0) * 1e6 - total.paid) < 1, name)
      return total.plain / total.paid
    })
    rows.push([name, ...(await Promise.all(cells))])
  }
  return table(['Times less than with no cache', ...Object.values(COLUMNS)], rows)
}
