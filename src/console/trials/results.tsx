import type { VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { duration, usd } from '../../client/amounts.ts'
import type { Judgement, Trial, TrialResult, TrialRun } from '../../contract/trial.ts'
import { titleOf } from '../../flight-log/opening.ts'
import { useLoad } from '../hooks.ts'
import { href } from '../router.ts'
import { Status, Tag, toneOf } from '../ui/badge.tsx'
import { Facts, Fold, Pager, useSome } from '../ui/page.tsx'
import { Await, Empty, Notice } from '../ui/states.tsx'
import { Prose } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'

const PAGE = 20

/** One word for how an arm did. A judged baseline has no outcome of its own. */
function stateOf({ status, passed, outcome }: TrialRun): string {
  if (status !== 'landed') return status
  if (passed !== null) return passed ? 'passed' : 'wrong'
  return outcome ?? 'answered'
}

function Run({ run }: { run: TrialRun }): VNode {
  const { arm, flightId, output, outputCut, reason } = run
  return (
    <section class="card">
      <header>
        <strong>{arm}</strong>
        <Status of={stateOf(run)} />
      </header>
      {output !== null && <Prose text={output} />}
      {outputCut && <p class="muted">This is its start. The flight has the whole output.</p>}
      {reason && <Notice tone="warn">{reason}</Notice>}
      {flightId && (
        <p class="row muted">
          <a href={href('flights', flightId)}>Flight</a>
          <span>{`${usd(run.costUsd)} · ${duration(run.ms)}`}</span>
        </p>
      )}
    </section>
  )
}

function Judgements({ of }: { of: Judgement[] }): VNode {
  const [shown, more] = useSome(of, 12)
  return (
    <>
      <h3>The judges' reasons (model-labelled)</h3>
      <div class="columns">
        {shown.map(({ judge, first, second, preferred, failed, reason, flightId }, at) => (
          <section key={at} class="card">
            <header>
              <span class="mono">
                {flightId ? <a href={href('flights', flightId)}>{judge}</a> : judge}
              </span>
              {failed ? (
                <Status of="failed" />
              ) : (
                <Tag>{preferred === null ? 'A tie' : `Prefers ${preferred}`}</Tag>
              )}
            </header>
            <p class="muted">{`A is ${first}, and B is ${second}.`}</p>
            <Prose text={reason} />
          </section>
        ))}
      </div>
      {more}
    </>
  )
}

function Result({ result }: { result: TrialResult }): VNode {
  const { task, taskCut, expected, leftOut, runs, judgements } = result
  const summary = (
    <span class="trial-task">
      <span>{titleOf(task)}</span>
      <span class="row">
        {leftOut ? (
          <Tag>Left out</Tag>
        ) : (
          runs.map((run) => (
            <span key={run.arm} class="legend" data-tone={toneOf(stateOf(run))}>
              {`${run.arm}: ${stateOf(run)}`}
            </span>
          ))
        )}
      </span>
    </span>
  )
  const wanted =
    typeof expected === 'string' ? expected : expected !== null && JSON.stringify(expected)
  return (
    <Fold summary={summary}>
      <div class="stack">
        <Verbatim text={taskCut ? `${task}…` : task} />
        <Facts of={{ Id: result.taskId, Expected: wanted, 'Graded by': result.gradedBy }} />
        {leftOut && <Notice title="Left out for all arms">{leftOut.message}</Notice>}
        <div class="columns">
          {runs.map((run) => (
            <Run key={run.arm} run={run} />
          ))}
        </div>
        {judgements.length > 0 && <Judgements of={judgements} />}
      </div>
    </Fold>
  )
}

/** Each task's outputs side by side. */
export function Results({ trial, cursor }: { trial: Trial; cursor?: string }): VNode {
  const refreshMs = trial.status === 'running' ? 4000 : undefined
  const page = useLoad(
    (client) => client.trialResults(trial.id, { cursor, limit: PAGE }),
    [cursor],
    refreshMs,
  )
  useEffect(page.reload, [trial.status])
  return (
    <Await of={page}>
      {({ items, nextCursor }) => (
        <>
          {items.length === 0 && <Empty icon="trials" title="No task has ended" />}
          <div class="folds">
            {items.map((result) => (
              <Result key={result.index} result={result} />
            ))}
          </div>
          <Pager cursor={cursor} next={nextCursor} />
        </>
      )}
    </Await>
  )
}
