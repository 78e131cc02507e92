import type { VNode } from 'preact'
import { cacheSaving, cost, elapsed, tokenFlow, usd } from '../../client/amounts.ts'
import type { Attempt, FlightNode, ToolCall } from '../../contract/node.ts'
import { Status } from '../ui/badge.tsx'
import { Facts, Fold, useSome } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { Prompt } from './prompt.tsx'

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

interface Props {
  flightId: string
  node: FlightNode
}

/** Whether its work starts from a prompt. A command is sent none. */
export const hasPrompt = ({ actor }: FlightNode): boolean => actor === 'model' || actor === 'agent'

function AttemptEntry({
  flightId,
  node,
  attempt,
  number,
}: Props & { attempt: Attempt; number: number }): VNode {
  const { outcome, usage, reportedModel, reservedUsd, thought, reply, toolCalls = [] } = attempt
  const facts = {
    Time: elapsed(attempt.startedAt, attempt.endedAt),
    Tokens: outcome && tokenFlow(usage),
    'Cache writes': usage.cacheWriteTokens || null,
    Cost: outcome && cost(usage),
    Cache: cacheSaving(attempt),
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
        {hasPrompt(node) && <Prompt flightId={flightId} node={node.nodeId} attempt={number} />}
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

export function Attempts({ flightId, node }: Props): VNode {
  const [attempts, more] = useSome(node.attempts, 20)
  return (
    <div class="entries">
      {attempts.map((attempt, at) => (
        <AttemptEntry key={at} {...{ flightId, node, attempt }} number={at + 1} />
      ))}
      {more}
    </div>
  )
}
