import { roundUsd, UNKNOWN_USAGE, type Usage } from '../contract/usage.ts'
import { providerOf } from '../topology/deployment.ts'
import { NO_TOKENS, type Provider, type Reply, type Tokens } from './provider.ts'

export type Price = (tokens: Tokens) => number | null

/** Room for what a provider wraps round a request: role markers, and its preambles for tools and schemas. */
const FRAMING_TOKENS = { plain: 256, structured: 1024 }

/** Splits `provider/model`, and finds the provider if it is still configured. */
export function locate(
  providers: ReadonlyMap<string, Provider>,
  name: string,
): { provider?: Provider; model: string; price: Price } {
  const prefix = providerOf(name)
  const provider = providers.get(prefix)
  const model = name.slice(prefix.length + 1)
  return { provider, model, price: (tokens) => provider?.cost(model, tokens) ?? null }
}

/** The most that a call can cost. No tokenizer makes more tokens of a text than it has bytes. */
export function worstCase(
  price: Price,
  inputBytes: number,
  outputTokens: number,
  structured: boolean,
): number | null {
  const most = inputBytes + FRAMING_TOKENS[structured ? 'structured' : 'plain']
  const costs = (['inputTokens', 'cacheReadTokens', 'cacheWriteTokens'] as const).map((kind) =>
    price({ ...NO_TOKENS, outputTokens, [kind]: most }),
  )
  return costs.includes(null) ? null : Math.max(...(costs as number[]))
}

/** What a call is charged. With a reservation and no final count, that is the whole reservation. */
export function charge(
  { tokens, settled, costUsd: billed }: Pick<Reply, 'tokens' | 'settled' | 'costUsd'>,
  price: Price,
  reservedUsd: number | null,
): Usage {
  const counted = { ...UNKNOWN_USAGE, ...tokens, partial: !settled }
  if (reservedUsd !== null && !(tokens && settled))
    return { ...counted, costUsd: roundUsd(reservedUsd), estimated: true }
  if (!tokens) return counted
  const costUsd = billed ?? (Object.values(tokens).some((count) => count > 0) ? price(tokens) : 0)
  return { ...counted, costUsd: costUsd === null ? null : roundUsd(costUsd) }
}

/** What the call's cached tokens would have cost as plain input, less what they did cost. */
export function cacheSaving(tokens: Tokens | null, price: Price): number | undefined {
  const cached = tokens ? tokens.cacheReadTokens + tokens.cacheWriteTokens : 0
  if (!tokens || cached === 0) return undefined
  const { inputTokens, outputTokens } = tokens
  const plain = price({ ...NO_TOKENS, inputTokens: inputTokens + cached, outputTokens })
  const paid = price(tokens)
  return plain === null || paid === null ? undefined : roundUsd(plain - paid)
}

export const formatUsd = (amount: number): string => `$${Number(amount.toPrecision(4))}`
