import { createHash } from 'node:crypto'
import manifest from '../../../package.json' with { type: 'json' }
import { type Finding, Severity } from '../../contract/review.ts'
import { line } from '../terminal/text.ts'
import { unlinked } from './markdown.ts'
import { omission, type Report } from './report.ts'

const RULES: Record<Severity, { level: string; meaning: string }> = {
  high: {
    level: 'error',
    meaning: 'Wrong results or a crash in ordinary use, lost data, or a security hole.',
  },
  medium: { level: 'warning', meaning: 'A real fault in a rare case.' },
  low: { level: 'note', meaning: 'A small fault.' },
}

const ruleId = (severity: Severity): string => `review/${severity}`

function rule(severity: Severity): object {
  const { level, meaning } = RULES[severity]
  return {
    id: ruleId(severity),
    shortDescription: { text: `A ${severity} finding of a review` },
    fullDescription: { text: meaning },
    help: { text: 'A model wrote this finding. Check it against the code before you act on it.' },
    defaultConfiguration: { level },
  }
}

/** In a SARIF message, square brackets make a link and braces a placeholder. */
function message(text: string): { text: string } {
  const escaped = unlinked(line(text)).replace(/[\\[\]]/g, '\\$&')
  return { text: escaped.replace(/[{}]/g, '$&$&') || 'No reason was given.' }
}

function results(findings: Finding[]): object[] {
  const seen = new Map<string, number>()
  return findings.map(({ file, line: at, severity, finding, code, also }) => {
    // A model's words differ from run to run, and a line's number from commit to commit.
    const hash = createHash('sha256')
      .update(`${file}\n${code?.trim() ?? at}`)
      .digest('hex')
    seen.set(hash, (seen.get(hash) ?? 0) + 1)
    const startLine = Math.max(1, at)
    const physicalLocation = {
      artifactLocation: { uri: file.toWellFormed().split('/').map(encodeURIComponent).join('/') },
      region: { startLine, startColumn: 1, endLine: startLine, endColumn: (code ?? '').length + 1 },
    }
    return {
      ruleId: ruleId(severity),
      level: RULES[severity].level,
      message: message([finding, ...also].join(' Also: ')),
      locations: [{ physicalLocation }],
      partialFingerprints: { primaryLocationLineHash: `${hash.slice(0, 16)}:${seen.get(hash)}` },
    }
  })
}

/** SARIF 2.1.0, with every property that GitHub's code scanning requires. */
export function asSarif({ outcome, summary, findings, setApart, leftOut }: Report): string {
  const isComplete = outcome !== 'incomplete'
  const notes = [
    ...leftOut.map(omission),
    ...setApart.map((one) => `Set apart: ${one.file}:${one.line}: ${one.severity}: ${one.finding}`),
  ]
  const toolExecutionNotifications = [
    { level: isComplete ? 'note' : 'error', message: message(summary) },
    ...notes.map((text) => ({ level: 'note', message: message(text) })),
  ]
  const driver = {
    name: 'flight review',
    version: manifest.version,
    rules: Severity.options.map(rule),
  }
  const run = {
    tool: { driver },
    invocations: [{ executionSuccessful: isComplete, toolExecutionNotifications }],
    columnKind: 'utf16CodeUnits',
    // An empty list would say that all is well, and close the alerts of the last review.
    results: isComplete ? results(findings) : undefined,
  }
  const $schema = 'https://json.schemastore.org/sarif-2.1.0.json'
  return JSON.stringify({ $schema, version: '2.1.0', runs: [run] }, null, 2)
}
