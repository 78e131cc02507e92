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
 * outermost object that is not part of its thinking. Fences and pleasantries fall away unread.
 */
export function jsonIn(reply: string): unknown[] {
  const whole = parsed(reply)
  if (whole.length > 0) return whole
  const landmark = /\{\s{0,200}"|<(\/?)(think|thinking|reasoning)>/g
  let found: unknown[] = []
  for (let match = landmark.exec(reply); match; match = landmark.exec(reply)) {
    const [, closes, tag] = match
    if (closes) {
      // Some servers swallow the opening tag, so all that came before this was thought.
      found = []
    } else if (tag) {
      const end = reply.indexOf(`</${tag}>`, match.index)
      if (end < 0) break
      landmark.lastIndex = end + 1
    } else {
      const end = endOfObject(reply, match.index)
      // An object that never closes may be the real answer, so no other is taken for it.
      if (end < 0) return []
      found.push(parsed(reply.slice(match.index, end))[0])
      landmark.lastIndex = end
    }
  }
  return found
}
