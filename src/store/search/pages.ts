/**
 * The text of a block. Its flights are numbered from the newest, and each term has a line with the
 * numbers ("slots") of those that hold it, as steps in base 36: "\nqueue 0,3,1" is slots 0, 3 and 4.
 * A term that many flights hold has a bit for each slot instead, in base64 after a "*", so that a
 * search for common words goes through eight flights at a step.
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

const BITMAP = '*'

function setBit(bits: Uint8Array, slot: number): void {
  bits[slot >> 3] = (bits[slot >> 3] as number) | (1 << (slot & 7))
}

function slotsOfBits(bits: Uint8Array): number[] {
  const slots: number[] = []
  for (let at = 0; at < bits.length; at++) {
    for (let byte = bits[at] as number, slot = at * 8; byte > 0; byte >>= 1, slot++)
      if (byte & 1) slots.push(slot)
  }
  return slots
}

const noBits = (size: number): Uint8Array => new Uint8Array(Math.ceil(size / 8))

/** In whichever form is shorter: a step takes two characters, and a bit a sixth of one. */
function listOfSlots(slots: number[], size: number): string {
  if (slots.length * 2 > size / 6 + 4) {
    const bits = noBits(size)
    for (const slot of slots) setBit(bits, slot)
    return BITMAP + btoa(String.fromCharCode(...bits))
  }
  return slots
    .sort((one, other) => one - other)
    .map((slot, at) => (slot - (slots[at - 1] ?? 0)).toString(36))
    .join()
}

function addBitmap(bits: Uint8Array, list: string): Uint8Array {
  const bytes = atob(list.slice(BITMAP.length))
  for (let at = 0; at < bytes.length; at++) bits[at] = (bits[at] as number) | bytes.charCodeAt(at)
  return bits
}

/** The slots of a line, in a block of `size` flights. */
export function slotsOf(list: string, size: number): number[] {
  if (list.startsWith(BITMAP)) return slotsOfBits(addBitmap(noBits(size), list))
  let slot = 0
  return list.split(',').map((step) => {
    slot += Number.parseInt(step, 36)
    return slot
  })
}

/** Leaves out flights that are not in `ids`, and terms that only they hold. */
export function* toPages(postings: Postings, ids: string[]): Generator<Page> {
  const slotOf = new Map(ids.map((id, slot) => [id, slot]))
  let [last, body] = ['', '']
  for (const term of [...postings.keys()].sort(byCodePoint)) {
    const slots = (postings.get(term) as string[]).flatMap((id) => slotOf.get(id) ?? [])
    if (slots.length === 0) continue
    const line = `\n${term} ${listOfSlots(slots, ids.length)}`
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
export function* linesOf(text: string, start = ''): Generator<[term: string, list: string]> {
  for (const line of text.split('\n'))
    if (line !== '' && line.startsWith(start)) yield line.split(' ') as [string, string]
}

/** The slots that hold a term that begins with each of `starts`, given the pages of each. */
export function slotsWithAll(texts: string[], starts: string[], size: number): number[] {
  const all = noBits(size).fill(255)
  for (const [term, text] of texts.entries()) {
    const bits = noBits(size)
    for (const [, list] of linesOf(text, starts[term])) {
      if (list.startsWith(BITMAP)) addBitmap(bits, list)
      else for (const slot of slotsOf(list, size)) setBit(bits, slot)
    }
    for (let at = 0; at < all.length; at++) all[at] = (all[at] as number) & (bits[at] as number)
  }
  return slotsOfBits(all)
}
