/**
 * 64 bits of the text that these pieces make, wherever it is cut. It shows a change by accident, and
 * is no proof against one on purpose. SHA-256 is either asynchronous or many times slower.
 */
export function fingerprint(pieces: Iterable<string>): string {
  let low = 0x811c9dc5
  let high = 0x27d4eb2f
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at++) {
      const unit = piece.charCodeAt(at)
      low = Math.imul(low ^ unit, 0x01000193)
      high = Math.imul(high ^ (high >>> 15) ^ unit, 0x9e3779b1)
    }
  }
  return [high, low].map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('')
}
