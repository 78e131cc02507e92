import { cut } from '../../util/text.ts'

// A task and a query are both cut into terms. A flight matches if each term of the query is the
// start of one of its task's. D1 stores terms, so a change here needs a migration that reads every task again.

/** A SHA-256 in hex fits. A longer word is known by its start. */
const LONGEST_TERM = 64

/** Bounds the terms that base64, which looks like camel case, would make. */
const MOST_HUMPS = 8

/** Scripts that put no space between words, or in Korean between a word and its ending. */
const UNSPACED = String.raw`[[\p{L}\p{M}\p{Nl}]&&[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]]`
const SPACED = String.raw`[[\p{L}\p{M}\p{N}]--${UNSPACED}]`
const WORD = new RegExp(
  String.raw`(${UNSPACED}+)|[a-zA-Z](?:\+\+|#)|${SPACED}+|\p{Extended_Pictographic}`,
  'gv',
)

/** Accents, the vowel points of Hebrew and Arabic, and what shows nothing. Other marks make other letters. */
const IGNORED = /(?=\p{M})[\u0300-\u036f\u0591-\u06ff]|[\u0640\u02bc]|(?!\u200b)\p{DI}/gu

/** Where a part of an identifier begins: `parse|HTTP|Response|2`. */
const HUMP = /(?<=[\p{Ll}\d])\p{Lu}|(?<=\p{Lu})\p{Lu}(?=\p{Ll})|(?<=\p{L})\d+$/gu

/** Letters that Unicode does not take apart, as they are typed on a keyboard that lacks them. */
const PLAIN: Record<string, string> = { ς: 'σ', ø: 'o', ł: 'l', đ: 'd', æ: 'ae', œ: 'oe' }
const UNPLAIN = new RegExp(`[${Object.keys(PLAIN).join('')}]`, 'g')

/** By way of capitals, so that "ß" meets "SS". */
function termOf(word: string): string {
  const folded = cut(word, LONGEST_TERM).toLowerCase().toUpperCase().toLowerCase()
  return cut(
    folded.replace(UNPLAIN, (letter) => PLAIN[letter] as string),
    LONGEST_TERM,
  )
}

function wordsOf(text: string): Iterable<RegExpExecArray> {
  return text.normalize('NFKD').replace(IGNORED, '').normalize('NFC').matchAll(WORD)
}

/** Each sign with the next, and the last one alone. */
function pairsOf(run: string): string[] {
  return Array.from(run).map((sign, at, signs) => sign + (signs[at + 1] ?? ''))
}

export function taskTerms(task: string): string[] {
  const terms = new Set<string>()
  for (const [word, unspaced] of wordsOf(task)) {
    if (unspaced) for (const pair of pairsOf(word)) terms.add(pair)
    else terms.add(termOf(word))
    if (unspaced || word.length > LONGEST_TERM) continue
    for (const { index } of [...word.matchAll(HUMP)].slice(0, MOST_HUMPS))
      terms.add(termOf(word.slice(index)))
  }
  return [...terms]
}

/** The longest first: it is likely the rarest, and a search gives up a block at the first term that it lacks. */
export function queryTerms(query: string): string[] {
  const terms = Array.from(wordsOf(query), ([word, unspaced]) => {
    if (!unspaced) return termOf(word)
    const pairs = pairsOf(word)
    return pairs.length > 1 ? pairs.slice(0, -1) : pairs
  })
  return [...new Set(terms.flat())].sort((one, other) => other.length - one.length)
}

/** Stands for a filter's value. No word starts with "=", and the last "=" keeps it from being the start of another. */
export function filterTerm(name: string, value: string): string {
  return `=${name}=${encodeURIComponent(value.toWellFormed())}=`
}
