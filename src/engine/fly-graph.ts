import {
  type Failure,
  type FlightNode,
  hasEnded,
  type NodeResult,
  resultOf,
} from '../contract/node.ts'
import { type PlanNode, parentsOf } from '../contract/plan-node.ts'
import { ballotOf, isBypassed } from '../flight-log/standing.ts'
import { Graph } from '../topology/graph.ts'
import { checkersOf } from '../topology/makers.ts'
import { verdictNote } from './brief.ts'
import { resultOfConditions } from './condition.ts'
import { isFatal, type Outcome, refereeOf } from './decide.ts'
import { execute, type Halt, type StopSignals } from './execute.ts'
import type { EngineHost } from './host.ts'
import { askPerson } from './person.ts'
import { DECIDED, DOOMED, skipped } from './results.ts'
import type { Run } from './rounds.ts'
import type { NodeRunner } from './run-node.ts'
import { earlierRejection } from './same-work.ts'
import { OPEN, type Ruling } from './strategies/strategy.ts'
import { Notifier } from './waiting.ts'

const UNSETTLED: Failure = {
  code: 'undecided',
  message: 'The voters disagreed, and nobody settled it before the deadline.',
}

const UNCHANGED: Failure = {
  ...DECIDED,
  message: 'The work came back as it was when it was rejected.',
}

/**
 * A call that is closed early is charged its whole reservation, and a team whose councils did that
 * all month would use up its cap on answers that cost cents. So under a cap it gets this long to end.
 */
const GRACE_MS = 15_000

/** Why a node cannot run after this result of one of its parents. */
function blockedBy(parent: PlanNode, result: FlightNode, child: PlanNode): Failure | undefined {
  const { nodeId } = parent
  if (child.afterVerdict) return undefined
  if (parent.gate && ballotOf(result)?.vote === 'reject')
    return { ...DECIDED, message: `"${nodeId}" rejected the work.` }
  // A judge goes on without a candidate that failed, but not without one that a gate has stopped.
  if (result.status === 'skipped' && result.error?.code === DECIDED.code) return result.error
  const isNeeded = child.inputs.some(({ fromNode, optional }) => fromNode === nodeId && !optional)
  if (!isNeeded || result.status === 'done' || isBypassed(result)) return undefined
  if (result.status === 'skipped') return result.error ?? DECIDED
  return { code: 'parent_failed', message: `"${nodeId}" did not finish.` }
}

/** The nodes that a chair hears out once the verdict is in. After a veto no new work is made. */
function heardByChair(nodes: PlanNode[], isVetoed: boolean): Set<string> {
  const chairs = nodes.filter(({ afterVerdict }) => afterVerdict)
  const ids = chairs.map(({ nodeId }) => nodeId)
  if (!isVetoed) return ids.length > 0 ? Graph.of(nodes).withAncestors(ids) : new Set()
  const parents = new Set(chairs.flatMap(parentsOf))
  const voters = nodes.filter(({ nodeId, contract }) => parents.has(nodeId) && contract === 'vote')
  return new Set([...ids, ...voters.map(({ nodeId }) => nodeId)])
}

/**
 * Flies a graph from wherever the journal says that it stands. The first ruling is final: whatever
 * ends after it, such as a chair or a late voter, cannot change it.
 */
export async function flyGraph(
  host: EngineHost,
  { graph, round, repeats }: Run,
  groupId: string | null,
  runner: NodeRunner,
  stop: StopSignals,
): Promise<Outcome> {
  const { nodes, tiebreak } = graph
  const referee = refereeOf(graph)
  const checkers = new Set(checkersOf(graph))
  const results = new Map<string, FlightNode>()
  const ruled = new Notifier()
  const graceOver = new AbortController()
  let grace: ReturnType<typeof setTimeout> | null = null
  let ruling: Ruling = OPEN
  let halt: Halt<PlanNode> | undefined
  let repeated: Outcome | undefined

  const earlier = nodes
    .map(({ nodeId }) => host.node(nodeId))
    .filter(hasEnded)
    .sort((one, other) => host.endOrder(one.nodeId) - host.endOrder(other.nodeId))
  const reused = earlier.filter(({ reusedFrom }) => reusedFrom)
  // A fork whose reused results have decided it still runs what it was asked to.
  const insists = referee.decide(new Map(reused.map((one) => [one.nodeId, one]))).type === 'landed'

  function rule(next: Ruling): void {
    ruling = next
    if (next.type === 'open') return
    if (next.type === 'failed') halt = { reason: DOOMED, letsCallsFinish: !isFatal(next.error) }
    if (next.type === 'landed') {
      const heard = heardByChair(nodes, next.isVeto ?? false)
      const spares = ({ nodeId, actor }: PlanNode): boolean =>
        actor !== 'person' && (insists || heard.has(nodeId))
      halt = { reason: DECIDED, spares, letsCallsFinish: host.caps.isCapped }
      const endGrace = (): void => {
        halt = { reason: DECIDED, spares }
        graceOver.abort()
      }
      if (halt.letsCallsFinish) grace = setTimeout(endGrace, GRACE_MS)
    }
    ruled.notify()
  }

  function count(node: FlightNode): void {
    results.set(node.nodeId, node)
    if (ruling.type !== 'open') return
    repeated = repeats?.(results)
    rule(repeated ? { type: 'failed', error: UNCHANGED } : referee.decide(results))
    if (repeated) halt = { reason: UNCHANGED }
  }

  /** Waits for the ruling, and for a person if it is a split. */
  async function finalRuling(): Promise<Ruling> {
    if (ruling.type === 'open') await ruled.next(stop.signal)
    if (ruling.type !== 'split' || !tiebreak) return ruling
    const decision = await askPerson(
      host,
      { nodeId: groupId, round: round > 1 ? round : undefined, ...tiebreak },
      stop.signal,
    )
    rule(decision ? referee.decide(results, decision.vote) : { type: 'failed', error: UNSETTLED })
    return ruling
  }

  async function run(node: PlanNode, own: StopSignals): Promise<NodeResult> {
    if (own.signal.aborted) return runner.run(node, own)
    const rejection = checkers.has(node) && earlierRejection(host.flight(), host.node(node.nodeId))
    if (rejection) return resultOfConditions(host, node) ?? resultOf(rejection)
    if (!node.afterVerdict) return runner.run(node, own)
    const final = await finalRuling()
    if (final.type !== 'landed') return skipped(stop.signal.reason ?? halt?.reason ?? DOOMED)
    const { tally } = referee.present(results, final)
    if (!tally || tally.approvals + tally.rejections === 0) return skipped(DECIDED)
    return runner.run(node, own, verdictNote(final.verdict, tally))
  }

  // An empty list of items has no node whose end could decide it.
  if (nodes.length === 0) rule(referee.decide(results))
  earlier.forEach(count)
  runner.expect(graph)
  await execute<PlanNode>({
    nodes,
    hasEnded: (nodeId) => results.has(nodeId),
    run,
    onEnd: ({ nodeId }, result) => {
      host.record({ type: 'node.ended', nodeId, ...result })
      count(host.node(nodeId))
    },
    blocks: (parent, child) => blockedBy(parent, host.node(parent.nodeId), child),
    halt: () => halt,
    askAgain: graceOver.signal,
    stop,
  })

  const final = await finalRuling()
  clearTimeout(grace)
  if (repeated) return { ...repeated, isRepeat: true }
  // A round that was rejected before a restart stays so, so that a stop reaches the one in the air.
  // No other ruling is trusted under a stop, since it may count stopped nodes as merely lost.
  const wasOver =
    earlier.length === nodes.length && final.type === 'landed' && final.verdict === 'rejected'
  if (!stop.signal.aborted || wasOver) return referee.present(results, final)
  const stopped = referee.present(results, { type: 'failed', error: stop.signal.reason })
  return { ...stopped, status: 'cancelled' }
}
