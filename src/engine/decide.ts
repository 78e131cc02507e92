import type { FlightResult, Verdict } from '../contract/flight.ts'
import { LIMITS } from '../contract/limits.ts'
import type { Failure, FlightNode } from '../contract/node.ts'
import type { Vote } from '../contract/outputs.ts'
import { type PlanNode, parentsOf } from '../contract/plan-node.ts'
import { decidersOf, type Rule } from '../contract/rule.ts'
import { ballotOf, isBypassed } from '../flight-log/standing.ts'
import { clip } from '../util/text.ts'
import { DOOMED, firstFailure, type Results } from './results.ts'
import { collect } from './strategies/collect.ts'
import { pick } from './strategies/pick.ts'
import { score } from './strategies/score.ts'
import { OPEN, type Ruling, type Shown, type Strategy } from './strategies/strategy.ts'
import { vote } from './strategies/vote.ts'

const STRATEGIES: { [T in Rule['type']]: Strategy<Extract<Rule, { type: T }>> } = {
  pick,
  vote,
  score,
  collect,
}

/** Failures of the whole flight, which no strategy may absorb as one node's absence. */
const FATAL = ['budget_exceeded', 'cap_reached', 'limit_exceeded']

export const isFatal = ({ code }: Failure): boolean => FATAL.includes(code)

/** How a graph ended. */
export interface Outcome extends FlightResult {
  /** What its checkers said, for a graph that stands in for a voter. */
  reason?: string
  /** It is that of an earlier round, whose work came back unchanged. */
  isRepeat?: boolean
}

export function failedOutcome(error: Failure): Outcome {
  const nothing = {
    output: null,
    data: null,
    verdict: null,
    winner: null,
    tally: null,
    ranking: null,
  }
  return { status: 'failed', ...nothing, error }
}

export interface Referee {
  decide(results: Results, tiebreak?: Vote): Ruling
  /** The outcome under a ruling. Only one that landed has an output or a winner. */
  present(results: Results, ruling: Ruling): Outcome
}

interface Refereed {
  rule: Rule
  nodes: Pick<PlanNode, 'nodeId' | 'actor' | 'gate' | 'inputs' | 'when'>[]
}

/** The graph's strategy, under what outranks it: the budget, and each gate. */
export function refereeOf({ rule, nodes }: Refereed): Referee {
  const strategy: Strategy<Rule> = STRATEGIES[rule.type]
  const gates = nodes.filter(({ gate }) => gate).map(({ nodeId }) => nodeId)
  const people = new Set(
    nodes.filter(({ actor }) => actor === 'person').map(({ nodeId }) => nodeId),
  )
  const isPerson = (nodeId: string): boolean => people.has(nodeId)
  const vetoIn = (results: Results): string | undefined =>
    gates.find((nodeId) => ballotOf(results.get(nodeId))?.vote === 'reject')

  const byId = new Map(nodes.map((node) => [node.nodeId, node]))
  const hasConditions = nodes.some(({ when }) => when)

  /** If conditions have left the rule nothing to decide: the tested node, whose output stands instead. */
  function standIn(results: Results): string | undefined {
    if (!hasConditions) return undefined
    const bypassed = new Set<string>()
    for (const node of nodes) {
      const parents = parentsOf(node)
      const isCutOff = parents.length > 0 && parents.every((parent) => bypassed.has(parent))
      if (isCutOff || isBypassed(results.get(node.nodeId))) bypassed.add(node.nodeId)
    }
    const deciders = decidersOf(rule)
    let [nodeId] = deciders.every((id) => bypassed.has(id)) ? deciders : []
    while (nodeId !== undefined && bypassed.has(nodeId)) {
      const node = byId.get(nodeId)
      nodeId = node?.when?.node ?? node?.inputs[0]?.fromNode
    }
    return nodeId
  }

  function decide(results: Results, tiebreak?: Vote): Ruling {
    if (vetoIn(results) !== undefined) return { type: 'landed', verdict: 'rejected', isVeto: true }
    for (const { status, error } of results.values()) {
      if (status === 'failed' && error && isFatal(error)) return { type: 'failed', error }
    }
    const instead = standIn(results)
    // Each node of a branch that is not taken must get to say so, before a ruling stops them all.
    if (instead !== undefined && !decidersOf(rule).every((id) => results.has(id))) return OPEN
    const ruling =
      instead === undefined
        ? strategy.decide(rule, { results, isPerson, tiebreak })
        : pick.decide({ type: 'pick', nodeId: instead }, { results, isPerson })
    if (ruling.type === 'failed' || (ruling.type === 'landed' && ruling.verdict === 'rejected'))
      return ruling
    const ended = gates.flatMap((nodeId) => results.get(nodeId) ?? [])
    // A gate that a condition passed by had no work to approve.
    const lost = ended.find((gate) => gate.error && !isBypassed(gate))?.error
    if (lost) {
      const error = strategy.whyUndecided?.(rule, results) ?? firstFailure(results) ?? lost
      return { type: 'failed', error }
    }
    if (ended.length < gates.length) return OPEN
    // Only its voters can approve a council, and a gate above them cannot do so in their absence.
    const isApproved = ruling.type === 'landed' && rule.type !== 'vote' && ended.some(ballotOf)
    return isApproved ? { type: 'landed', verdict: 'approved' } : ruling
  }

  /** The reasons of the checkers that carried the verdict. */
  function reasonFor(verdict: Verdict, results: Results): string {
    const carried = verdict === 'approved' ? 'approve' : 'reject'
    const reasons = Array.from(results.values(), (node) => ({ node, ballot: ballotOf(node) }))
      .filter(({ ballot }) => ballot?.vote === carried)
      .map(({ node, ballot }) => `${node.nodeId}: ${ballot?.reason}`)
    return clip(reasons.join('\n'), LIMITS.outputBytes / 4)
  }

  function present(results: Results, ruling: Ruling): Outcome {
    const {
      from,
      text,
      winner = null,
      tally = null,
      ranking = null,
      ...shown
    } = strategy.present(rule, results)
    if (ruling.type !== 'landed')
      return { ...failedOutcome(ruling.type === 'failed' ? ruling.error : DOOMED), tally }
    const finished = (ids: Shown['from']): FlightNode[] =>
      ids.flatMap((id) => results.get(id ?? '') ?? []).filter(({ status }) => status === 'done')
    const sources = finished([standIn(results), ...from])
    const [source] = sources.length > 0 || text ? sources : finished([vetoIn(results)])
    const patch = sources.find((node) => node.patch)?.patch
    const { verdict } = ruling
    return {
      status: 'landed',
      output: source?.output ?? (text || null),
      data: source?.data ?? shown.data ?? null,
      ...(patch && { patch }),
      ...{ verdict, winner, tally, ranking, error: null },
      ...(verdict && { reason: reasonFor(verdict, results) }),
    }
  }

  return { decide, present }
}
