export const words = (code: string): string => code.replaceAll('_', ' ')

const relative = new Intl.RelativeTimeFormat('en', { style: 'long' })
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const

export function fromNow(at: string): string {
  const ms = Date.parse(at) - Date.now()
  const unit = UNITS.find(([, size]) => Math.abs(ms) >= size)
  if (!unit) return ms > 5000 ? 'within a minute' : 'just now'
  return relative.format(Math.round(ms / unit[1]), unit[0])
}

/** What was typed into a field, unless it is blank. */
export const given = (text?: string | null): string | undefined => text?.trim() || undefined

export const numberOf = (text?: string): number | undefined => (text ? Number(text) : undefined)

/** The items of a field such as "a, b". */
export function listOf(text: string): string[] | undefined {
  const items = text.split(',').flatMap((item) => given(item) ?? [])
  return items.length > 0 ? items : undefined
}
