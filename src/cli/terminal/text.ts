import type { Usage } from '../../contract/usage.ts'

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Controls, other than tabs and line ends, and the marks that reorder text on screen. */
const ACTIVE = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu

/** Text that a terminal only shows. The escapes are also JSON's, so JSON keeps its meaning. */
export function inert(text: string): string {
  return text.replace(ACTIVE, escaped)
}

/** The same on one line, so that it cannot pose as a line of ours. */
export function line(text: string): string {
  return inert(text.replace(/\s+/g, ' ').trim())
}

/** `text` as one word of a command that is printed for pasting into a shell. */
export function shellWord(text: string): string {
  return /^[\w./:@=-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`
}

export function usd(amount: number | null): string {
  if (amount === null) return 'cost unknown'
  return amount > 0 && amount < 0.0001 ? '<$0.0001' : `$${amount.toFixed(amount >= 1 ? 2 : 4)}`
}

export function cost({ costUsd, partial, estimated }: Usage): string {
  const hedge = costUsd === null ? '' : estimated ? '~' : partial ? '≥' : ''
  return `${hedge}${usd(costUsd)}`
}

/** From one ISO time to another, or to now. */
export function elapsed(from: string, to: string | null): string {
  const seconds = Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000
  if (seconds < 60) return `${seconds.toFixed(1)}s`
  const minutes = Math.floor(seconds / 60)
  if (minutes < 60) return `${minutes}m${Math.floor(seconds % 60)}s`
  return `${Math.floor(minutes / 60)}h${minutes % 60}m`
}

export function moment(iso: string): string {
  return `${iso.slice(0, 10)} ${iso.slice(11, 16)}Z`
}
