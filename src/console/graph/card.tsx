import type { VNode } from 'preact'
import { clip } from '../../util/text.ts'
import type { Tone } from '../ui/badge.tsx'
import type { Size } from './layout.ts'

/** What the graph shows of a node. */
export interface Card {
  id: string
  inputs: { fromNode: string; payloadKey: string }[]
  caption: string
  /** Its status or vote, in a flight. */
  state?: string
  tone?: Tone
  /** A word or two beside its name. */
  tag?: string
  /** Shown on hover. */
  hint?: string
  /** It stands for several nodes, and is drawn as a pile. */
  stacked?: boolean
  text?: string
  /** Show the end of `text`, where it grows, rather than its start. */
  streaming?: boolean
}

export const CARD_SIZES = {
  line: { width: 118, height: 26 },
  plain: { width: 168, height: 52 },
  full: { width: 216, height: 108 },
} satisfies Record<string, Size>

const LINES = 3
const WRAP = /\S.{0,28}(?= |$)|\S{29}/gu

/** Wraps from a point that seldom moves, so that words stay put while more arrive. */
function linesOf({ text = '', streaming }: Card): string[] {
  const start = streaming ? Math.max(0, Math.floor((text.length - 200) / 800) * 800) : 0
  const window = text.slice(start, start + (streaming ? 1000 : 300))
  const lines =
    window
      .replace(/\*\*|`|^#+ |^> /gm, '')
      .replace(/\s+/g, ' ')
      .match(WRAP) ?? []
  return streaming ? lines.slice(-LINES) : lines.slice(0, LINES)
}

/** Names such as `candidate-117` differ at the end, so it is the middle that goes. */
function shorten(name: string, length: number): string {
  const letters = [...name]
  if (letters.length <= length) return name
  return `${letters.slice(0, length - 7).join('')}…${letters.slice(-6).join('')}`
}

export function CardFace({ card, size }: { card: Card; size: Size }): VNode {
  const { width, height } = size
  const oneLine = size === CARD_SIZES.line
  const state = oneLine ? '' : (card.state ?? '')
  const tag = oneLine ? '' : (card.tag ?? '')
  const plate = { width, height, rx: oneLine ? 5 : 8 }
  return (
    <>
      <title>{[card.id, card.state, card.caption, card.hint].filter(Boolean).join(' · ')}</title>
      {card.stacked && <rect class="plate" x="5" y="5" {...plate} />}
      <rect class="plate" {...plate} />
      <svg width={width - 6} height={height} aria-hidden="true">
        <circle cx={oneLine ? 11 : 16} cy={oneLine ? 13 : 18} r="4" />
        <text class="name" x={oneLine ? 20 : 27} y={oneLine ? 17.5 : 22.5}>
          {shorten(card.id, Math.floor(width / 7.2) - 3 - tag.length)}
        </text>
        <text class="state" x={width - 12} y="22">
          {tag}
        </text>
        {!oneLine && (
          <text class="caption" x="12" y="40">
            {clip(card.caption, Math.floor(width / 6) - 3 - Math.ceil(state.length * 1.4))}
          </text>
        )}
        <text class="state" x={width - 12} y="40">
          {state}
        </text>
        {size === CARD_SIZES.full &&
          linesOf(card).map((line, at, { length }) => (
            <text key={at} class="line" x="12" y={63 + at * 16}>
              {line}
              {card.streaming && at === length - 1 && <tspan class="caret">▍</tspan>}
            </text>
          ))}
      </svg>
    </>
  )
}
