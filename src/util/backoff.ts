/** The pause before another try: `firstMs`, doubled this many times, and at most `longestMs`. */
export function doublingPause(doublings: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** doublings, longestMs)
}
