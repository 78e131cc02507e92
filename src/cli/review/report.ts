import { plural } from '../../client/amounts.ts'
import type { Flight } from '../../contract/flight.ts'
import { type Finding, ReviewData, Severity } from '../../contract/review.ts'
import type { LeftOut } from '../../files/kinds.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { quote } from '../../util/suggest.ts'
import { clip } from '../../util/text.ts'
import type { Change } from './change.ts'

const REASON_LENGTH = 500

export type FailOn = Severity | 'never'

export interface Report extends ReviewData {
  /** `incomplete` is no review at all, whatever findings it has. */
  outcome: 'passed' | 'failed' | 'empty' | 'incomplete'
  /** The outcome, in a sentence or two. */
  summary: string
  change: string
  files: string[]
  leftOut: LeftOut[]
  flightId: string | null
}

function reportOf(
  { title, files, leftOut }: Change,
  outcome: Report['outcome'],
  summary: string,
): Report {
  return {
    outcome,
    summary,
    change: title,
    files,
    leftOut,
    findings: [],
    setApart: [],
    flightId: null,
  }
}

export function emptyReport(change: Change): Report {
  const why = change.leftOut.length > 0 ? 'every changed file was left out' : 'nothing has changed'
  return reportOf(change, 'empty', `Nothing was reviewed: ${why}.`)
}

export function incompleteReport(change: Change, why: string): Report {
  return reportOf(change, 'incomplete', `This change has not been reviewed. ${why}`)
}

export function omission({ file, reason }: LeftOut): string {
  return `Left out (${reason}): ${file}`
}

function count(findings: Finding[]): string {
  const counts = Severity.options.flatMap((severity) => {
    const { length } = findings.filter((one) => one.severity === severity)
    return length > 0 ? `${length} ${severity}` : []
  })
  return counts.length > 0
    ? `${plural(findings.length, 'finding')} (${counts.join(', ')})`
    : 'no findings'
}

function rejections({ nodes }: Flight): string[] {
  return nodes.flatMap((node) => {
    const ballot = node.group === undefined ? ballotOf(node) : undefined
    return ballot?.vote === 'reject'
      ? `${quote(node.nodeId)} rejects: ${clip(ballot.reason, REASON_LENGTH)}`
      : []
  })
}

export function flightReport(change: Change, flight: Flight, failOn: FailOn): Report {
  const { id: flightId, status, error, simulated, topologyId } = flight
  const incomplete = (why: string): Report => ({ ...incompleteReport(change, why), flightId })
  if (status !== 'landed')
    return incomplete(`The flight ended as ${status}. ${error?.message ?? ''}`.trim())
  const { data } = ReviewData.safeParse(flight.data)
  if (!data)
    return incomplete(
      `The data of ${topologyId} is not a list of findings, as that of review-v1 is.`,
    )
  if (simulated)
    return {
      ...incomplete('The simulator made up the findings. Give the engine a provider.'),
      ...data,
    }
  const failing =
    failOn === 'never' ? [] : Severity.options.slice(0, Severity.options.indexOf(failOn) + 1)
  const isGrave = data.findings.some(({ severity }) => failing.includes(severity))
  // A user's copy of the preset may have gates of its own, which reject with no finding.
  const isVetoed = !isGrave && failOn !== 'never' && flight.verdict === 'rejected'
  const hasFailed = isGrave || isVetoed
  const found = `${hasFailed ? 'Failed' : 'Passed'}, with ${count(data.findings)} in ${plural(change.files.length, 'file')}.`
  const summary = [found, ...(isVetoed ? rejections(flight) : [])].join(' ')
  return { ...reportOf(change, hasFailed ? 'failed' : 'passed', summary), ...data, flightId }
}
