/** FNV-1a with a final mix, so that names that differ in one character land far apart. */
function scramble(text: string): number {
  let hash = 0x811c9dc5
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193)
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b)
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35)
  return (hash ^ (hash >>> 16)) >>> 0
}

/**
 * The order in which one judge sees the candidates: shuffled by the flight's id, then turned a
 * share of the way round for each judge, so that a taste for first place cancels out.
 */
export function orderFor(
  seed: string,
  candidates: string[],
  judge: number,
  judges: number,
): string[] {
  const shuffled = candidates
    .map((nodeId) => ({ nodeId, key: scramble(`${nodeId}\n${seed}`) }))
    .sort((one, other) => one.key - other.key)
    .map(({ nodeId }) => nodeId)
  const turn = Math.floor((judge * shuffled.length) / judges)
  return [...shuffled.slice(turn), ...shuffled.slice(0, turn)]
}
