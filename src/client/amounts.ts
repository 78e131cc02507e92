import { type Amount, knownPart, type Usage } from '../contract/usage.ts'

// Counts, money and time, as the CLI and the console both write them.

const UNKNOWN = 'unknown'

export const count = (amount: number): string => amount.toLocaleString('en')

export const plural = (amount: number, noun: string, many = `${noun}s`): string =>
  `${count(amount)} ${amount === 1 ? noun : many}`

export function fileSize(bytes: number): string {
  if (bytes >= 2 ** 20) return `${count(Math.round((bytes / 2 ** 20) * 10) / 10)} MiB`
  return bytes < 1024 ? `${bytes} B` : `${count(Math.round(bytes / 1024))} KiB`
}

/** Small amounts keep their digits, so that nothing spent reads as $0.00. */
export function usd(amount: number | null): string {
  if (amount === null) return UNKNOWN
  const digits =
    amount > 0 && amount < 0.1
      ? { minimumSignificantDigits: 1, maximumSignificantDigits: 3 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 }
  return `$${amount.toLocaleString('en', digits)}`
}

/** An amount, or its known part marked as a floor. */
function shown(usage: Usage, amount: Amount, write: (value: number) => string): string {
  const known = knownPart(usage, amount)
  if (usage[amount] === null) return known > 0 ? `≥ ${write(known)}` : UNKNOWN
  const mark = amount === 'costUsd' && usage.estimated ? '≈ ' : usage.partial ? '≥ ' : ''
  return `${mark}${write(known)}`
}

export function cost(usage: Usage): string {
  return shown(usage, 'costUsd', usd)
}

export function tokens(usage: Usage, amount: Exclude<Amount, 'costUsd'>): string {
  return shown(usage, amount, count)
}

export function tokenFlow(usage: Usage): string {
  const [sent, written] = [tokens(usage, 'inputTokens'), tokens(usage, 'outputTokens')]
  if (sent === UNKNOWN && written === UNKNOWN) return UNKNOWN
  const cached = knownPart(usage, 'cacheReadTokens') + knownPart(usage, 'cacheWriteTokens')
  return `${sent} in · ${cached > 0 ? `${count(cached)} cached · ` : ''}${written} out`
}

/** Empty if the flight used no prompt cache. */
export function cacheSaving({ cacheSavedUsd: saved }: { cacheSavedUsd?: number }): string {
  if (!saved) return ''
  return saved > 0 ? `the prompt cache saved ${usd(saved)}` : `cache writes added ${usd(-saved)}`
}

export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000)
  if (seconds < 1) return `${Math.max(0, Math.round(ms))} ms`
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`
}

export function elapsed(from: string, to: string | null, now: number = Date.now()): string {
  return duration((to ? Date.parse(to) : now) - Date.parse(from))
}

/** Where a quote stands, as `src/db.ts:12`. Evidence of format 1 has no line. */
export function citation({ source, line }: { source: string; line?: number }): string {
  return line === undefined ? source : `${source}:${line}`
}
