/** An event that later ones may repeat: its JSON on either side of its text, and what it was parsed to. */
interface Pattern<Event> {
  before: string
  after: string
  event: Event
  holder: Record<string, unknown>
}

/** A server that pads each event differently repeats none, and is not worth the looking. */
const MOST_MISSES = 8

/** A text that JSON writes as it is. */
const UNESCAPED = /^[ !#-[\]-\uffff]*$/

/**
 * `JSON.parse` for one stream, most of whose events differ from the last only in the text at `field`
 * of the object that `holderOf` finds. For those it gives the last event again, with the new text.
 * So a caller must keep no part of an event that `holderOf` accepts.
 */
export function repeatParser<Event>(
  field: string,
  holderOf: (event: Event) => Record<string, unknown> | undefined,
): (json: string) => Event {
  const name = `"${field}"`
  const opening = `${name}:"`
  let pattern: Pattern<Event> | undefined
  let misses = 0

  function patternOf(json: string, event: Event): Pattern<Event> | undefined {
    const holder = holderOf(event)
    const text = holder?.[field]
    if (!holder || !text || typeof text !== 'string') return undefined
    const start = json.indexOf(opening) + opening.length
    const isOnlyPlace = json.indexOf(name) === json.lastIndexOf(name)
    if (!isOnlyPlace || !json.startsWith(`${opening}${text}"`, start - opening.length))
      return undefined
    return { before: json.slice(0, start), after: json.slice(start + text.length), event, holder }
  }

  return (json) => {
    if (pattern) {
      const { before, after, event, holder } = pattern
      const end = json.length - after.length
      // Comparing slices is several times as fast as `startsWith`.
      if (
        end >= before.length &&
        json.slice(0, before.length) === before &&
        json.slice(end) === after
      ) {
        const text = json.slice(before.length, end)
        if (!UNESCAPED.test(text)) return JSON.parse(json)
        holder[field] = text
        misses = 0
        return event
      }
    }
    const event: Event = JSON.parse(json)
    pattern = misses++ < MOST_MISSES ? patternOf(json, event) : undefined
    return event
  }
}
