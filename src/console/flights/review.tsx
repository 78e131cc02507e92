import type { VNode } from 'preact'
import { count } from '../../client/amounts.ts'
import { type Finding, type ReviewData, Severity } from '../../contract/review.ts'
import { Status } from '../ui/badge.tsx'
import { Tree } from '../ui/json.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Notice } from '../ui/states.tsx'
import { Prose } from '../ui/text.tsx'
import { Plain } from '../ui/verbatim.tsx'

const gravity = ({ severity }: Finding): number => Severity.options.indexOf(severity)

function InFile({ findings }: { findings: Finding[] }): VNode {
  const [shown, more] = useSome(
    findings.toSorted((one, other) => one.line - other.line),
    30,
  )
  return (
    <div class="entries">
      {shown.map(({ line, severity, code, finding, also, reviewers }, at) => (
        <div key={at}>
          <div class="row mono">
            <Status of={severity} /> line {line}
            {reviewers.length > 0 && ` · ${reviewers.join(', ')}`}
          </div>
          {code && (
            <blockquote>
              <Plain text={code} />
            </blockquote>
          )}
          {[finding, ...also].map((text) => (
            <Prose key={text} text={text} />
          ))}
        </div>
      ))}
      {more}
    </div>
  )
}

/** The files with the gravest findings come first. */
function ByFile({ findings }: { findings: Finding[] }): VNode {
  const gravestFirst = findings.toSorted((one, other) => gravity(one) - gravity(other))
  const [files, more] = useSome([...new Set(gravestFirst.map(({ file }) => file))], 20)
  return (
    <div class="folds">
      {files.map((name) => {
        const own = findings.filter(({ file }) => file === name)
        const summary = <strong class="mono">{`${name} (${count(own.length)})`}</strong>
        return (
          <Fold key={name} summary={summary} open>
            <InFile findings={own} />
          </Fold>
        )
      })}
      {more}
    </div>
  )
}

/** A review's findings by file. `data` is all of it, of which `review` is the part that was understood. */
export function Review({ review, data }: { review: ReviewData; data: object }): VNode {
  const { findings, setApart } = review
  const { findings: _, setApart: __, unread, ...rest } = data as Record<string, unknown>
  const counts = Severity.options.map(
    (severity) =>
      `${count(findings.filter((one) => one.severity === severity).length)} ${severity}`,
  )
  return (
    <div class="stack">
      <strong>{findings.length > 0 ? `Findings: ${counts.join(', ')}.` : 'No findings.'}</strong>
      {Array.isArray(unread) && unread.length > 0 && (
        <Notice tone="warn" title="Not reviewed, since the diff does not show their text">
          <Plain text={unread.join('\n')} />
        </Notice>
      )}
      <ByFile findings={findings} />
      {setApart.length > 0 && (
        <Fold summary={`Set apart, since they are not on the change (${count(setApart.length)})`}>
          <ByFile findings={setApart} />
        </Fold>
      )}
      {Object.keys(rest).length > 0 && <Tree value={rest} />}
    </div>
  )
}
