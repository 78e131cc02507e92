const LEADING_THOUGHT = /^\s*<(think|thinking|reasoning)>[\s\S]*?(?:<\/\1>\s*|$)/

/** Some models think aloud in tags before they answer. That is no part of the answer. */
export function withoutThought(reply: string): string {
  return reply.replace(LEADING_THOUGHT, '')
}

function parsed(text: string): unknown[] {
  try {
    return [JSON.parse(text)]
  } catch {
    return []
  }
}

/** Just past the brace that closes the object at `start`, or -1. */
function endOfObject(text: string, start: number): number {
  let depth = 0
  let inString = false
  for (let at = start; at < text.length; at++) {
    const char = text[at]
    if (inString && char === '\\') at++
    else if (char === '"') inString = !inString
    else if (!inString && char === '{') depth++
    else if (!inString && char === '}' && --depth === 0) return at + 1
  }
  return -1
}

/**
 * The JSON that a reply offers as its answer: the whole of it if that is JSON, and otherwise every
 * outermost object after its opening thought. A later tag hides nothing, since it may be quoted
 * from the work under review. Fences and pleasantries fall away unread.
 */
export function jsonIn(reply: string): unknown[] {
  const whole = parsed(reply)
  if (whole.length > 0) return whole
  const opening = /\{\s{0,200}"/g
  const text = withoutThought(reply)
  const found: unknown[] = []
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = endOfObject(text, match.index)
    // An object that never closes may be the real answer, so no other is taken for it.
    if (end < 0) return []
    found.push(parsed(text.slice(match.index, end))[0])
    opening.lastIndex = end
  }
  return found
}
