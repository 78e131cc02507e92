import { InvalidArgumentError } from 'commander'

export interface Globals {
  url?: string
  dir?: string
  json?: boolean
}

/** The options that every command takes. They are set once, before it runs. */
export const globals: Globals = {}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`)
  }
}

export function dollars(text: string): number {
  const amount = Number(text.replace(/^\$/, ''))
  if (Number.isFinite(amount) && amount > 0) return amount
  throw new InvalidArgumentError('Give US dollars above zero, such as 0.50.')
}
