import { Slot } from '../contract/terms.ts'
import { quote, suggest } from '../util/suggest.ts'

export const SLOTS: Slot[] = Slot.options

export type TemplatePart = { text: string } | { slot: Slot }

/** `{{name}}`, with or without spaces. A backslash before it keeps it as text. */
const PLACEHOLDER = /(\\?)\{\{ {0,4}([\p{L}_][\p{L}\d_.-]{0,63}) {0,4}\}\}/gu

const isSlot = (name: string): name is Slot => SLOTS.includes(name as Slot)

/** Splitting first, and filling afterwards, is what makes substitution a single pass. */
export function parseTemplate(template: string): TemplatePart[] {
  const parts: TemplatePart[] = []
  let from = 0
  for (const { 0: whole, 1: backslash, 2: name = '', index } of template.matchAll(PLACEHOLDER)) {
    parts.push({ text: template.slice(from, index) })
    parts.push(
      !backslash && isSlot(name) ? { slot: name } : { text: whole.slice(backslash?.length) },
    )
    from = index + whole.length
  }
  parts.push({ text: template.slice(from) })
  return parts
}

export function templateFaults(template: string): string[] {
  const unknown = Array.from(template.matchAll(PLACEHOLDER)).flatMap(([, backslash, name = '']) =>
    backslash || isSlot(name) ? [] : [name],
  )
  return [...new Set(unknown)].map(
    (name) =>
      `Unknown placeholder ${quote(`{{${name}}}`)}. ${suggest(name, SLOTS)} To keep it as text, put a backslash before it.`,
  )
}
