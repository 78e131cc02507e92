import type { ComponentChild } from 'preact'

/** The characters that reorder text on screen, so that code reads otherwise than it runs. */
export const REORDERING = /([\u202a-\u202e\u2066-\u2069])/u

/** Those, and also controls and the characters that take up no room. */
const UNSEEN = /([^\P{Cc}\t]|[\u200b\u2028-\u202e\u2060\u2066-\u2069\ufeff\u{e0000}-\u{e007f}])/u

/** A text with the name of each such character in its place. */
export function spelledOut(text: string, which = UNSEEN): ComponentChild[] {
  return text.split(which).map((part, at) => {
    if (at % 2 === 0) return part
    const code = part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')
    return (
      <span key={at} class="unseen">
        {part === '\r' ? 'CR' : `U+${code}`}
      </span>
    )
  })
}
