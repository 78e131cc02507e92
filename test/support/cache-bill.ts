// Bills prompts by each provider's published cache rules. It shares no code with the engine, and
// where the rules leave room it takes the reading that costs more.
import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js'

const MINUTE = 60_000
const CHARACTERS_PER_TOKEN = 4

const ANTHROPIC = {
  mark: 'cache_control',
  leastTokens: 1024,
  lifeMs: 5 * MINUTE,
  /** How many blocks it looks at from each mark, that one included. */
  lookback: 20,
  write: 1.25,
  read: 0.1,
  /** Beside the tools, the schema, the effort and the system text. */
  keyedOn: (body) => [body.tool_choice],
  refuses: /"prompt_cache_/,
}

const PREFIXES = {
  mark: undefined,
  leastTokens: 1024,
  lifeMs: 5 * MINUTE,
  lookback: Infinity,
  write: 1,
  read: 0.1,
  keyedOn: (body) => [body.prompt_cache_key],
  refuses: /"(cache_control|prompt_cache_options|prompt_cache_breakpoint)"/,
}

export const CACHES = {
  anthropic: ANTHROPIC,
  /** From GPT-5.6. Unless told not to, it marks the end of the request itself. */
  breakpoints: {
    ...PREFIXES,
    mark: 'prompt_cache_breakpoint',
    lifeMs: 30 * MINUTE,
    lookback: 1,
    write: 1.25,
    refuses: /"cache_control"/,
  },
  /** OpenAI before GPT-5.6. */
  prefixes: PREFIXES,
  gemini: { ...PREFIXES, leastTokens: 4096, refuses: /"(cache_control|prompt_cache_\w+)"/ },
  /** Claude through OpenRouter, which without a key picks a host by the whole first message. */
  openrouter: {
    ...ANTHROPIC,
    keyedOn: (body) => [body.tool_choice, body.prompt_cache_key ?? body.messages[0]],
    refuses: /"prompt_cache_(options|breakpoint)"/,
  },
}

export type CacheKind = keyof typeof CACHES

interface Block {
  text: string
  isMarked: boolean
}

/** The request as a model reads it, on any wire. */
function blocksOf(body, mark = ''): Block[] {
  const schema = body.response_format ?? body.text?.format ?? body.output_config?.format
  const head = JSON.stringify([body.tools, schema, body.system ?? body.instructions])
  const turns = (body.messages ?? body.input).flatMap(({ content, output, ...turn }) => {
    const given = content ?? output ?? []
    const parts = typeof given === 'string' ? [{ text: given }] : given
    const blocks = parts.map(({ [mark]: marked, type: _, text, ...rest }) => ({
      text: text ?? JSON.stringify(rest),
      isMarked: marked !== undefined,
    }))
    const [first = { text: '', isMarked: false }, ...others] = blocks
    return [{ ...first, text: JSON.stringify(turn) + first.text }, ...others]
  })
  return [{ text: head, isMarked: false }, ...turns]
}

/** A cache without marks works in steps of 128 tokens, whatever the blocks. */
function stepsOf(blocks: Block[]): Block[] {
  const steps =
    blocks
      .map(({ text }) => text)
      .join('')
      .match(/.{1,512}/gs) ?? []
  return steps.map((text) => ({ text, isMarked: text.length === 512 }))
}

function refusalOf(kind: CacheKind, body, blocks: Block[]): string | undefined {
  const [field] = CACHES[kind].refuses.exec(JSON.stringify(body)) ?? []
  if (field) return `Unknown parameter: ${field}.`
  if (blocks.filter(({ isMarked }) => isMarked).length > 4) return 'At most 4 blocks may be marked.'
  const parts = (body.messages ?? []).flatMap(({ content }) => content ?? [])
  return parts.some(({ text }) => text?.trim() === '') ? 'A text block is blank.' : undefined
}

/** One account at one provider. Amounts are in tokens at the plain input price. */
export function cacheBill(kind: CacheKind, now = Date.now) {
  const rules = CACHES[kind]
  const expiries = new Map<string, number>()
  const total = { calls: 0, paid: 0, plain: 0, read: 0, written: 0 }

  /** What it writes can be read only once `begin` has been called, as the answer starts. */
  function charge(body) {
    const given = blocksOf(body, rules.mark)
    const refusal = refusalOf(kind, body, given)
    if (refusal) return { refusal }
    if (kind === 'breakpoints' && body.prompt_cache_options?.mode !== 'explicit')
      given[given.length - 1].isMarked = true
    const effort = body.output_config?.effort ?? body.reasoning?.effort ?? body.reasoning_effort
    let hash = JSON.stringify([body.model, effort, body.thinking, rules.keyedOn(body)])
    let length = 0
    const ends = (rules.mark ? given : stepsOf(given)).map(({ text, isMarked }) => {
      hash = bytesToHex(sha256(utf8ToBytes(hash + text)))
      length += text.length
      const tokens = Math.ceil(length / CHARACTERS_PER_TOKEN)
      return { hash, tokens, isMarked: isMarked && tokens >= rules.leastTokens }
    })
    const sentAt = now()
    const hit = ends.findLast(
      ({ hash }, at) =>
        (expiries.get(hash) ?? 0) > sentAt &&
        ends.slice(at, at + rules.lookback).some(({ isMarked }) => isMarked),
    )
    const cacheRead = hit?.tokens ?? 0
    const marked = ends.filter(({ isMarked }) => isMarked)
    const cacheWrite = rules.mark ? (marked.at(-1)?.tokens ?? 0) - cacheRead : 0
    const all = ends[ends.length - 1].tokens
    const input = all - cacheRead - cacheWrite
    total.calls++
    total.plain += all
    total.read += cacheRead
    total.written += cacheWrite
    total.paid += input + cacheRead * rules.read + cacheWrite * rules.write
    const begin = () => {
      for (const { hash } of hit ? [hit, ...marked] : marked)
        expiries.set(hash, sentAt + rules.lifeMs)
    }
    return { usage: { input, cacheRead, cacheWrite }, begin }
  }

  return { total, charge }
}
