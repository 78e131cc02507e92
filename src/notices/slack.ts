import type { Flight, Wait } from '../contract/flight.ts'
import { knownPart, type Usage } from '../contract/usage.ts'
import { formatUsd } from '../engine/pricing.ts'
import { titleOf } from '../flight-log/opening.ts'
import { clip } from '../util/text.ts'
import type { Notice, NoticeContext, NoticeFormat } from './notice.ts'

// Slack refuses a block of more than 3,000 characters, and escaping can make a text five times as long.
const NAME_LENGTH = 40
const MOST_NAMED = 3

const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' }

/** Between the two halves of `@here`, `#general`, `https://`, `example.com` and `[text](address)`. */
const JOINTS = /(?<=[@#])|(?<=:)(?=\S)|(?<=\S[.。．｡])(?=\S)|(?<=\])(?=[([])/gu

/**
 * Text that a chat only shows. Escaping stops `<!channel>` and `<address|text>`. A zero-width space
 * stops what is found in plain text, as it is in the `text` field and by chats that ignore blocks.
 */
function inert(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, ' ')
    .replace(JOINTS, '\u200b')
    .replace(/[&<>]/g, (mark) => ESCAPES[mark] as string)
}

const name = (text: string): string => inert(clip(text, NAME_LENGTH))

function some(names: string[], joiner: string): string {
  const rest = names.length - MOST_NAMED
  return [...names.slice(0, MOST_NAMED).map(name), ...(rest > 0 ? [`${rest} more`] : [])].join(
    joiner,
  )
}

function waitingFor(waits: Wait[]): string {
  const deciders = new Set(waits.flatMap((wait) => wait.deciders ?? []))
  const isOpenToAll = waits.some((wait) => !wait.deciders)
  const who = isOpenToAll ? 'a person' : some([...deciders], ' or ')
  const what = waits.map(({ nodeId }) => nodeId ?? 'a split vote')
  return `is waiting for ${who} to decide: ${some(what, ', ')}`
}

function costOf(usage: Usage): string {
  const usd = knownPart(usage, 'costUsd')
  if (usd === 0) return ''
  const isFloor = usage.costUsd === null || usage.partial
  return ` · ${usage.estimated ? 'about ' : isFloor ? 'at least ' : ''}${formatUsd(usd)}`
}

function newsOf({ status, verdict, error, waits, usage }: Flight): string {
  if (status === 'waiting') return waitingFor(waits)
  const ending = {
    landed: verdict ? `landed, ${verdict}` : 'landed',
    failed: `failed with ${name(error?.code ?? 'an error')}`,
    cancelled: 'was cancelled',
  }[status as 'landed']
  return ending + costOf(usage)
}

function textOf({ flight }: Notice, { publicUrl, redact }: NoticeContext): string {
  if (!flight)
    return `This is a test. Notices from <${publicUrl}/|the flight engine> will come here.`
  const { id, topologyId, squad, simulated, task } = flight
  const facts = [
    `<${publicUrl}/#/flights/${id}|${name(topologyId)}> ${newsOf(flight)}`,
    ...(squad ? [`squad ${name(squad)}`] : []),
    ...(simulated ? ['simulated'] : []),
  ]
  // The task goes last and in a quote, so that it can pass for none of the engine's words.
  return `${facts.join(' · ')}\n> ${inert(titleOf(redact(task)))}`
}

/** An incoming webhook of Slack's, or of a chat that takes the same body. */
export const slack: NoticeFormat = {
  body(notice, context): object {
    const text = textOf(notice, context)
    return {
      text,
      blocks: [{ type: 'section', text: { type: 'mrkdwn', text, verbatim: true } }],
      unfurl_links: false,
      unfurl_media: false,
    }
  },
  hasSecretUrl: true,
  // Its 410 is an archived channel, which may be opened again, so the webhook stays.
  finalStatuses: [400, 403, 404, 410],
}
