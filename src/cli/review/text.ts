import type { Finding } from '../../contract/review.ts'
import { line } from '../terminal/text.ts'
import { omission, type Report } from './report.ts'

/** `file:line:` comes first, which editors and terminals make a link of. */
function describe({ file, line: at, severity, finding, code, reviewers, also }: Finding): string {
  const by = reviewers.length > 0 ? ` (${reviewers.join(', ')})` : ''
  const details = [
    ...(code?.trim() ? [`| ${code.trim()}`] : []),
    ...also.map((text) => `Also: ${text}`),
  ]
  // A CI job takes a line that starts with `::` for a command.
  const head = line(`${file}:${at}: ${severity}: ${finding}${by}`).replace(/^(?=::)/, './')
  return [head, ...details.map((text) => `    ${line(text)}`)].join('\n')
}

export function asText({ summary, change, findings, setApart, leftOut }: Report): string {
  const omissions = leftOut.map((one) => line(omission(one)))
  return [
    ...findings.map(describe),
    ...(setApart.length > 0 ? ['Set apart, as they point at nothing in the change:'] : []),
    ...setApart.map(describe),
    omissions.join('\n'),
    line(`Review of ${change}: ${summary}`),
  ]
    .filter(Boolean)
    .join('\n\n')
}
