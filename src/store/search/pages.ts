/**
 * The text of a block. Its flights are numbered from the newest, and each term has a line with the
 * numbers ("slots") of those that hold it, as steps in base 36: "\nqueue 0,3,1" is slots 0, 3 and 4.
 * The lines are sorted and cut into pages, so the terms that start alike are in one page or a few.
 */

/** A search reads about one page of each block, and D1 bills a row for each page written. */
const PAGE_LENGTH = 1500

/** The ids of the flights that hold each term. */
export type Postings = Map<string, string[]>

/** Its last term, and its text. */
export type Page = [last: string, body: string]

export function addPosting(postings: Postings, term: string, id: string): void {
  const ids = postings.get(term)
  if (ids) ids.push(id)
  else postings.set(term, [id])
}

/** SQLite's order, by code point. JavaScript's own puts an emoji before U+E000. */
function byCodePoint(one: string, other: string): number {
  let at = 0
  while (at < one.length && one.charCodeAt(at) === other.charCodeAt(at)) at++
  return (one.codePointAt(at) ?? -1) - (other.codePointAt(at) ?? -1)
}

/** Leaves out flights that are not in `ids`, and terms that only they hold. */
export function* toPages(postings: Postings, ids: string[]): Generator<Page> {
  const slotOf = new Map(ids.map((id, slot) => [id, slot]))
  let [last, body] = ['', '']
  for (const term of [...postings.keys()].sort(byCodePoint)) {
    const slots = (postings.get(term) as string[]).flatMap((id) => slotOf.get(id) ?? [])
    if (slots.length === 0) continue
    const steps = slots
      .sort((one, other) => one - other)
      .map((slot, at) => (slot - (slots[at - 1] ?? 0)).toString(36))
    const line = `\n${term} ${steps}`
    if (body && body.length + line.length > PAGE_LENGTH) {
      yield [last, body]
      body = ''
    }
    last = term
    body += line
  }
  if (body) yield [last, body]
}

/** The lines of one or more pages whose terms begin with `start`. */
export function* linesOf(text: string, start = ''): Generator<[term: string, slots: number[]]> {
  for (const line of text.split('\n')) {
    if (line === '' || !line.startsWith(start)) continue
    const [term, steps] = line.split(' ') as [string, string]
    let slot = 0
    const slots = steps.split(',').map((step) => {
      slot += Number.parseInt(step, 36)
      return slot
    })
    yield [term, slots]
  }
}
