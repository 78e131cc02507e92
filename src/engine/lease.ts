import type { Flight } from '../contract/flight.ts'
import { formatBytes, LIMITS } from '../contract/limits.ts'
import type { AttemptEnd, PromptRecord } from '../contract/node.ts'
import type { AgentNode, CommandNode } from '../contract/plan-node.ts'
import type { Assignment, Completion } from '../contract/runner.ts'
import { UNKNOWN_USAGE } from '../contract/usage.ts'
import { byteLength } from '../util/text.ts'
import type { StopSignals } from './execute.ts'
import type { EngineHost, WaitEnd, WaitRequest } from './host.ts'
import { type Changes, changesFor } from './patches.ts'
import { fingerprintOf, type Sent, sentToAgent } from './prompt-record.ts'
import { type Call, promptTooLarge } from './turn.ts'

export type LeaseEnd = Pick<AttemptEnd, 'outcome' | 'message'> & { result?: Completion }

/** What a node leaves in its worktree while it passes judgement is not work. */
const JUDGING: AgentNode['contract'][] = ['vote', 'scores', 'critique', 'evidence']

/** A chair runs after the verdict, so what it changed would pass as checked. */
const makesPatch = ({ contract, afterVerdict }: AgentNode): boolean =>
  !afterVerdict && !JUDGING.includes(contract)

function endOf({ type, result = {} }: WaitEnd): LeaseEnd {
  const { error, final, output = '' } = result
  if (type === 'withdrawn') return { outcome: 'aborted' }
  if (type === 'expired')
    return { outcome: 'lease_expired', message: 'Its runner stopped sending heartbeats.' }
  if (type === 'timed_out')
    return { outcome: 'runner_timeout', message: 'No runner finished it before the deadline.' }
  if (error !== undefined)
    return { outcome: final ? 'patch_failed' : 'agent_failed', message: error }
  if (byteLength(output) <= LIMITS.outputBytes) return { outcome: 'ok', result }
  const message = `An output is limited to ${formatBytes(LIMITS.outputBytes)}.`
  return { outcome: 'too_large', message, result: { patch: result.patch } }
}

/** Has a runner do the work. Each lease is one attempt, and it outlives a restart. */
export async function leaseOut(
  host: EngineHost,
  { nodeId, agent, timeoutMs }: AgentNode | CommandNode,
  model: string,
  work: WaitRequest['work'],
  { signal, hangUp }: StopSignals,
  prompt?: PromptRecord,
): Promise<LeaseEnd> {
  if (host.node(nodeId).attempts.at(-1)?.outcome !== null) {
    host.record({ type: 'attempt.started', nodeId, model, reservedUsd: null, prompt })
  }
  // Work that no runner has taken yet is withdrawn at once, like a call that has not been made.
  const unclaimed = new AbortController()
  const withdrawIfUnclaimed = (): void => {
    if (host.node(nodeId).status === 'waiting') unclaimed.abort()
  }
  if (signal.aborted) withdrawIfUnclaimed()
  signal.addEventListener('abort', withdrawIfUnclaimed)
  const request: WaitRequest = { kind: 'runner', nodeId, agent, deciders: null, timeoutMs, work }
  return endOf(await host.wait(request, AbortSignal.any([hangUp, unclaimed.signal])))
}

export function leasedPatch(start: Changes['start']): Assignment['patch'] {
  return start ? { ...start.patch, nodeId: start.maker.nodeId, isOwn: start.isOwn } : null
}

const wantsFiles = ({ contract }: AgentNode): boolean => contract === 'evidence'

/** A follow-up's worktrees start from the earlier flight's patch, until a newer one reaches them. */
export function inheritedPatch(
  { startsFrom }: Flight,
  { start, others }: Changes,
  isOwn: boolean,
): Assignment['patch'] {
  if (!startsFrom || start || others.length > 0) return null
  const { hash, bytes, base, flightId } = startsFrom
  return { hash, bytes, base, nodeId: flightId, isOwn }
}

function assignmentOf(host: EngineHost, node: AgentNode): Assignment {
  const { nodeId } = node
  const { start, others } = changesFor(host.flight(), node)
  // An agent whose reply must be corrected keeps the files that it changed.
  const earlier = host.node(nodeId).attempts.findLast(({ patch }) => patch?.bytes)?.patch
  // Another's empty patch is no reason to start from an old commit, or from another repository's.
  const given = start?.isOwn || start?.patch.bytes ? leasedPatch(start) : null
  const inherited = inheritedPatch(host.flight(), { start, others }, makesPatch(node))
  return {
    kind: 'agent',
    patch: earlier ? { ...earlier, nodeId, isOwn: true } : (given ?? inherited),
    otherPatches: others.length,
    unapplied: null,
    wantsPatch: makesPatch(node),
    wantsFiles: wantsFiles(node),
  }
}

/** A call that a runner makes for us. */
export function agentCaller(host: EngineHost): Call<AgentNode> {
  return async (turn, settle) => {
    const { node, model, prompt, history, format } = turn
    if (prompt.bytes > LIMITS.promptBytes) return promptTooLarge(node)
    const sent = (): Sent => sentToAgent(node.instructions, prompt, history)
    const work: WaitRequest['work'] = () => ({
      ...assignmentOf(host, node),
      prompt: sent().prompt.pieces().join(''),
      structured: format !== null,
    })
    const record = { fingerprint: fingerprintOf(host.plan, sent()) }
    const { result = {}, ...end } = await leaseOut(host, node, model, work, turn, record)
    const text = result.output ?? ''
    const patch = makesPatch(node) ? result.patch : undefined
    const isSilent = end.outcome === 'ok' && !/\S/.test(text)
    const said = isSilent
      ? ({ outcome: 'empty', message: 'The agent printed nothing.' } as const)
      : end
    const files = wantsFiles(node) ? result.files : undefined
    const ended = settle({ ...said, text, files, usage: UNKNOWN_USAGE, ...(patch && { patch }) })
    return ended?.status === 'done' && patch ? { ...ended, patch } : ended
  }
}
