import type { VNode } from 'preact'
import { cost, elapsed, tokenFlow, usd } from '../../client/amounts.ts'
import type { Attempt, ToolCall } from '../../contract/node.ts'
import { Status } from '../ui/badge.tsx'
import { Facts, Fold, useSome } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'

function Tool({ call: { name, result, ...call } }: { call: ToolCall }): VNode {
  const state = result ? (result.isError ? 'failed' : 'ok') : 'unanswered'
  const summary = (
    <>
      <span class="mono">{name}</span> <Status of={state} />
    </>
  )
  return (
    <Fold summary={summary}>
      <h4>Arguments</h4>
      <Verbatim text={call.arguments} />
      {result && <h4>Result</h4>}
      {result && <Verbatim text={result.output} />}
    </Fold>
  )
}

function AttemptEntry({ attempt, number }: { attempt: Attempt; number: number }): VNode {
  const { outcome, usage, reportedModel, reservedUsd, thought, reply, toolCalls = [] } = attempt
  const facts = {
    Time: elapsed(attempt.startedAt, attempt.endedAt),
    Tokens: outcome && tokenFlow(usage),
    'Cache reads': usage.cacheReadTokens || null,
    Cost: outcome && cost(usage),
    Reserved: reservedUsd !== null && usd(reservedUsd),
    'Answered by': reportedModel,
  }
  return (
    <div>
      <div class="row mono">
        {number}. {attempt.model} <Status of={outcome ?? 'running'} />
      </div>
      {attempt.message && <p>{attempt.message}</p>}
      <Facts of={facts} />
      <div class="folds">
        {thought && (
          <Fold summary="Its thinking">
            <Verbatim text={thought} />
          </Fold>
        )}
        {reply && (
          <Fold summary="Its reply">
            <Verbatim text={reply} />
          </Fold>
        )}
        {toolCalls.map((call, at) => (
          <Tool key={at} call={call} />
        ))}
      </div>
    </div>
  )
}

export function Attempts({ of }: { of: Attempt[] }): VNode {
  const [attempts, more] = useSome(of, 20)
  return (
    <div class="entries">
      {attempts.map((attempt, at) => (
        <AttemptEntry key={at} attempt={attempt} number={at + 1} />
      ))}
      {more}
    </div>
  )
}
