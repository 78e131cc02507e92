import {
  type CacheRules,
  type CacheStyle,
  type Message,
  type ModelRequest,
  NO_TOKENS,
  type Tokens,
} from '../engine/provider.ts'
import { resultText } from './history.ts'
import type { ProviderSettings } from './settings.ts'

const MINUTE_MS = 60_000

const FREE_WRITES = { lifeMs: 5 * MINUTE_MS, chargesForWrites: false, isLostToToolChoice: false }

/** As each provider publishes them. `docs/caching.md` has the sources. */
const RULES: Record<CacheStyle, Omit<CacheRules, 'style'>> = {
  cache_control: { lifeMs: 5 * MINUTE_MS, chargesForWrites: true, isLostToToolChoice: true },
  breakpoints: { lifeMs: 30 * MINUTE_MS, chargesForWrites: true, isLostToToolChoice: false },
  key: FREE_WRITES,
  automatic: FREE_WRITES,
}

/** OpenAI's models that charge for writes, and make one on every request unless told not to. */
const TAKES_BREAKPOINTS = /(^|\/)gpt-(5\.([6-9]|\d\d)|([6-9]|[1-9]\d)\b)/

/** The models whose maker publishes a cache's prices as shares of the input price. */
export function cachePriceShares(model: string): { read: number; write: number } {
  const isKnown = /claude/.test(model) || TAKES_BREAKPOINTS.test(model)
  return isKnown ? { read: 0.1, write: 1.25 } : { read: 1, write: 1 }
}

type Facts = Pick<ProviderSettings, 'api' | 'priceCatalog'> & {
  model: string
  hasCheapReads(): boolean
}

/** The first match counts. A server that is not known to bill less is sent nothing new. */
const DEFAULT_STYLES: [CacheStyle, (facts: Facts) => boolean][] = [
  ['cache_control', ({ api }) => api === 'anthropic'],
  [
    'cache_control',
    ({ priceCatalog, model }) => priceCatalog === 'openrouter' && /claude/.test(model),
  ],
  ['breakpoints', ({ model }) => TAKES_BREAKPOINTS.test(model)],
  [
    'key',
    ({ priceCatalog = '', hasCheapReads }) =>
      /^open(ai|router)$/.test(priceCatalog) && hasCheapReads(),
  ],
  ['automatic', ({ hasCheapReads }) => hasCheapReads()],
]

/** An operator who has put one of these in `body` manages the cache. Marks could clash with theirs. */
const OPERATORS_FIELDS = ['cache_control', 'prompt_cache_options']

function styleOf(
  { promptCache, api, priceCatalog, body = {} }: ProviderSettings,
  model: string,
  hasCheapReads: () => boolean,
): CacheStyle | undefined {
  if (promptCache !== undefined) return promptCache || undefined
  if (OPERATORS_FIELDS.some((field) => field in body)) return undefined
  return DEFAULT_STYLES.find(([, fits]) => fits({ api, priceCatalog, model, hasCheapReads }))?.[0]
}

export function cacheRules(
  settings: ProviderSettings,
  model: string,
  cost: (tokens: Tokens) => number | null,
): CacheRules | undefined {
  const priceOf = (kind: keyof Tokens): number => cost({ ...NO_TOKENS, [kind]: 1000 }) ?? 0
  const style = styleOf(settings, model, () => priceOf('cacheReadTokens') < priceOf('inputTokens'))
  return style && { style, ...RULES[style] }
}

const CACHE_CONTROL = { cache_control: { type: 'ephemeral' } } as const
export const BREAKPOINT = { prompt_cache_breakpoint: { mode: 'explicit' } } as const

/** What goes on a marked block, if the request's style has marks. */
export function markOf({
  cache,
}: ModelRequest): typeof CACHE_CONTROL | typeof BREAKPOINT | undefined {
  if (cache?.style === 'cache_control') return CACHE_CONTROL
  return cache?.style === 'breakpoints' ? BREAKPOINT : undefined
}

/** A text in blocks of this type, where marks need them. Every call cuts a shared text alike. */
export function contentOf<T extends string>(
  { text, cuts }: Omit<Message & { role: 'user' }, 'role'>,
  type: T,
  mark: object | undefined,
): string | { type: T; text: string }[] {
  if (!mark || !cuts) return text
  const ends = [...cuts, { at: text.length, isMarked: false }]
  return (
    ends
      .map(({ at, isMarked }, place) => ({
        type,
        text: text.slice(ends[place - 1]?.at, at),
        ...(isMarked && mark),
      }))
      // Anthropic refuses a blank block.
      .filter((block) => /\S/.test(block.text))
  )
}

/** A tool's result as one marked block, if it is the last of a marked turn. */
export function resultContent<T extends string>(
  { results, isMarked }: Message & { role: 'tool' },
  at: number,
  type: T,
  mark: object | undefined,
): string | { type: T; text: string }[] {
  const text = resultText(results[at] as (typeof results)[number])
  return mark && isMarked && at === results.length - 1 ? [{ type, text, ...mark }] : text
}

/** The fields that both OpenAI wires take. They go before `body`, which may have a key of its own. */
export function cacheFields({ cache }: ModelRequest): object {
  if (!cache || cache.style === 'automatic') return {}
  return {
    prompt_cache_key: cache.key,
    ...(cache.style === 'breakpoints' && { prompt_cache_options: { mode: 'explicit' } }),
  }
}
