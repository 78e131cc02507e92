export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0)
}

export function mean(values: number[]): number {
  return sum(values) / values.length
}

/** Nearest rank, so that the figure is always one that was measured. */
export function percentile(values: number[], rank: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((rank / 100) * values.length) - 1] ?? Number.NaN
}

export function median(values: number[]): number {
  return percentile(values, 50)
}
