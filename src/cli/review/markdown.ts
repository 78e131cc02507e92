import type { Finding } from '../../contract/review.ts'
import { clip } from '../../util/text.ts'
import { line } from '../terminal/text.ts'
import type { Report } from './report.ts'

/** GitHub refuses a comment of more than 65,536 characters. This leaves room for the last lines. */
const MOST_CHARACTERS = 60_000
const LONGEST_TEXT = 1500

/** It shows as nothing, and parts a mark from what would give it a meaning. */
const BREAK = '\u200b'

/** Hosts and bots find mentions after Markdown's escapes are gone, some of them in code too. */
const withoutMentions = (text: string): string => text.replaceAll('@', `@${BREAK}`)

/** The same for what a host makes a link or a picture of: addresses, #1, GH-1, !1 and :emoji:. */
export function unlinked(text: string): string {
  return withoutMentions(text).replace(/[#!:](?=\S)|www(?=\.)|gh-/gi, `$&${BREAK}`)
}

function code(text: string): string {
  const shown = withoutMentions(line(clip(text, LONGEST_TEXT)))
  const longest = Math.max(0, ...Array.from(shown.matchAll(/`+/g), ([ticks]) => ticks.length))
  const [fence, pad] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : '']
  return `${fence}${pad}${shown}${pad}${fence}`
}

const ENTITIES: Record<string, string> = { '<': '&lt;', '>': '&gt;', '&': '&amp;' }

/** Somebody else's words, on one line, with no markup but their `code`. Never at the start of a line. */
function prose(text: string): string {
  return line(clip(text, LONGEST_TEXT))
    .split(/(?<!`)`([^`]*[^`\s][^`]*)`(?!`)/)
    .map((part, at) =>
      at % 2 === 1
        ? code(part)
        : unlinked(part).replace(/[\\`*_~[\]|$<>&]/g, (mark) => ENTITIES[mark] ?? `\\${mark}`),
    )
    .join('')
}

function item({ file, line: at, severity, finding, reviewers, also }: Finding): string {
  const agreed = reviewers.length > 1 ? ` (${reviewers.length} reviewers)` : ''
  const others = also.map((text) => `\n  - Also: ${prose(text)}`)
  return `- **${severity}** ${code(`${file}:${at}`)}${agreed}: ${prose(finding)}${others.join('')}`
}

/** A comment for a pull request. What does not fit in one is counted. */
export function asMarkdown(report: Report): string {
  const { summary, change, findings, setApart, leftOut, flightId } = report
  let room = MOST_CHARACTERS
  const section = (heading: string, items: string[], share: number): string[] => {
    let left = room * share
    const shown = items.filter((text) => {
      left -= text.length + 1
      return left >= 0
    })
    room -= shown.join('\n').length
    const rest = items.length - shown.length
    const more = rest > 0 ? [`- And ${rest} more, for which a comment has no room.`] : []
    return items.length > 0 ? [`### ${heading}`, [...shown, ...more].join('\n')] : []
  }
  const omissions = leftOut.map(({ file, reason }) => `- ${code(file)}: ${reason}`)
  return [
    `## Review of ${prose(change)}`,
    prose(summary),
    ...section('Findings', findings.map(item), 0.8),
    ...section('Set apart, as they point at nothing in the change', setApart.map(item), 0.5),
    ...section('Left out', omissions, 0.7),
    ...(flightId ? [`Written by models, in flight ${code(flightId)}.`] : []),
  ].join('\n\n')
}
