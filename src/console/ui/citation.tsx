import { type ComponentChild, createContext, type VNode } from 'preact'
import { useContext } from 'preact/hooks'

/** Where a label such as `E3` leads, in the text below it. */
export const Citations = createContext<
  (label: string) => { href: string; title: string } | undefined
>(() => undefined)

function Citation({ label }: { label: string }): VNode {
  const target = useContext(Citations)(label)
  return target ? <a {...target}>{label}</a> : <span>{label}</span>
}

export function withCitations(text: string): ComponentChild {
  const parts = text.split(/\b(E[1-9]\d{0,2})\b/)
  if (parts.length === 1) return text
  return parts.map((part, at) => (at % 2 === 1 ? <Citation key={at} label={part} /> : part))
}
