export type Cell = string | number

/** Three significant digits, but never fewer than the whole part. */
export function figure(value: number): string {
  const digits =
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 }
  return value.toLocaleString('en-US', digits)
}

/** Three decimals, for a ratio whose target is close to 1. */
export function ratio(value: number): string {
  return value.toLocaleString('en-US', { minimumFractionDigits: 3 })
}

export function table(header: string[], rows: Cell[][]): string {
  const line = (cells: Cell[]): string =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`
  const rule = header.map((_, column) => (column === 0 ? '---' : '--:'))
  return [header, rule, ...rows].map(line).join('\n')
}
