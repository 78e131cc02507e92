import type * as GenaiPrices from '@pydantic/genai-prices'
import { type ModelRequest, NO_TOKENS, type Tokens } from '../engine/provider.ts'
import { cachePriceShares } from './caching.ts'
import type { Price, ProviderSettings } from './settings.ts'

// Bundled, a `require` runs its module on first use, like `import()`, but without a promise.
declare const require: (name: '@pydantic/genai-prices') => typeof GenaiPrices

function atPrice(price: Price, model: string, tokens: Tokens): number {
  const { read, write } = cachePriceShares(model)
  const perMillion =
    tokens.inputTokens * price.input +
    tokens.outputTokens * price.output +
    tokens.cacheReadTokens * (price.cacheRead ?? price.input * read) +
    tokens.cacheWriteTokens * (price.cacheWrite ?? price.input * write)
  return perMillion / 1e6
}

function fromCatalog(providerId: string, model: string, tokens: Tokens): number | null {
  const usage = {
    input_tokens: tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens,
    cache_read_tokens: tokens.cacheReadTokens,
    cache_write_tokens: tokens.cacheWriteTokens,
    output_tokens: tokens.outputTokens,
  }
  const found = require('@pydantic/genai-prices').calcPrice(usage, model, { providerId })
  // The catalog also lists models that have no price per token, and totals those as zero.
  return found?.model_price.output_mtok === undefined ? null : found.total_price
}

/** Unknown for a model with a price for longer prompts, since some accounts can then send them. */
export function catalogContext(providerId: string, model: string): number | undefined {
  const found = require('@pydantic/genai-prices').calcPrice({}, model, { providerId })
  const context = found?.model.context_window
  const price = found?.model_price.input_mtok
  const tiers = typeof price === 'object' ? price.tiers : []
  return context && tiers.every(({ start }) => start < context) ? context : undefined
}

function ownPrice({ prices = {} }: ProviderSettings, model: string): Price | undefined {
  return Object.hasOwn(prices, model) ? prices[model] : prices['*']
}

/** The model's own price, else the price for `*`, else the catalog's, else unknown. */
export function costOf(settings: ProviderSettings, model: string, tokens: Tokens): number | null {
  const price = ownPrice(settings, model)
  if (price) return atPrice(price, model, tokens)
  return settings.priceCatalog ? fromCatalog(settings.priceCatalog, model, tokens) : null
}

/**
 * OpenRouter's `usage.cost` is its bill, which depends on the host that it chose. Another gateway's
 * may be a guess of its own, so there the operator's price comes first.
 */
export function trustsReportedCost(settings: ProviderSettings, model: string): boolean {
  return settings.priceCatalog === 'openrouter' || !ownPrice(settings, model)
}

/** OpenRouter's hosts differ in price. Under a budget it is told to use none that is dearer than was reserved for. */
export function priceCapFor(
  settings: ProviderSettings,
  { model, reservedInputTokens: inputTokens }: ModelRequest,
): object {
  if (settings.priceCatalog !== 'openrouter' || !inputTokens) return {}
  // At the prompt's own size, since a long one may be in a dearer tier.
  const [input = 0, both = 0] = [0, 1e6].map(
    (outputTokens) => costOf(settings, model, { ...NO_TOKENS, inputTokens, outputTokens }) ?? 0,
  )
  const perMillion = (usd: number): number => Number(usd.toFixed(6))
  const cap = {
    prompt: perMillion((input / inputTokens) * 1e6),
    completion: perMillion(both - input),
  }
  return { provider: { max_price: cap, ...(settings.body?.provider as object | undefined) } }
}
