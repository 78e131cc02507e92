import { setTimeout as sleep } from 'node:timers/promises'
import { CACHES, type CacheKind, cacheBill } from './cache-bill.ts'
import { askedReply, type MockProvider, type Script } from './provider.ts'

/** Each hosted provider as the engine has it built in, with the cache that bills its model. */
export const BILLED = {
  'anthropic/claude-sonnet-5-5': 'anthropic',
  'openai/gpt-6.1-sol': 'breakpoints',
  'openai-chat/gpt-6.1-sol': 'breakpoints',
  'openai/gpt-5.4': 'prefixes',
  'openai-chat/gpt-5.4': 'prefixes',
  'gemini/gemini-3.8-flash': 'gemini',
  'openrouter/anthropic/claude-sonnet-5.5': 'openrouter',
} satisfies Record<string, CacheKind>

export type BilledModel = keyof typeof BILLED

/** Entries of `PROVIDERS`, at $1 a million tokens in and nothing out. `more` is added to each. */
export function billedProviders(url: string, more = {}) {
  const entry = (api: string, priceCatalog: string, kind: CacheKind) => {
    const { read: cacheRead, write: cacheWrite } = CACHES[kind]
    const prices = { '*': { input: 1, output: 0, cacheRead, cacheWrite } }
    return { api, baseUrl: `${url}/v1`, priceCatalog, prices, ...more }
  }
  return {
    anthropic: entry('anthropic', 'anthropic', 'anthropic'),
    openai: entry('openai-responses', 'openai', 'breakpoints'),
    'openai-chat': entry('openai', 'openai', 'breakpoints'),
    gemini: { ...entry('openai', 'google', 'gemini'), structuredOutput: 'withoutTools' },
    openrouter: entry('openai', 'openrouter', 'openrouter'),
  }
}

/** Long enough that calls which are sent side by side all arrive before the first one answers. */
const READING_MS = 80

/** A scene whose calls are billed by a cache of their own. An HTTP error is free, and caches nothing. */
export function billedScene(provider: MockProvider, model: BilledModel, script: Script = () => {}) {
  const { total, charge } = cacheBill(BILLED[model])
  const scene = provider.scene(async (call) => {
    const scripted = await script(call)
    const reply = typeof scripted === 'string' ? { text: scripted } : scripted
    if (reply?.status) return reply
    const { refusal, usage, begin } = charge(call.body)
    if (!usage) return { status: 400, body: { error: { message: refusal } } }
    if (reply?.raw) return reply
    await sleep(READING_MS)
    begin()
    const text = reply?.toolCalls ? '' : askedReply(call)
    return { text, usage: { ...usage, output: 5 }, ...reply }
  })
  return { ...scene, total }
}

/** Sources that add up to about this many bytes, with no line twice. */
export function documents(bytes: number, count = 4) {
  const line = (file: number, at: number) =>
    `Clause ${file}.${at}: the ledger of tenant ${at * 7} moves only once both totals agree.\n`
  return Array.from({ length: count }, (_, file) => {
    const lines = Array.from({ length: Math.ceil(bytes / count / 70) }, (_, at) => line(file, at))
    return { id: `contract-${file}.md`, text: lines.join('').slice(0, bytes / count) }
  })
}

/** Calls `run_js` for a result of `bytes`, so many times, and then answers. */
export function toolTurns(turns: number, bytes = 2000): Script {
  return ({ nth }) => {
    const code = `'Row ${nth}. '.repeat(${Math.ceil(bytes / 8)})`
    return nth < turns ? { toolCalls: [{ name: 'run_js', arguments: { code } }] } : undefined
  }
}
