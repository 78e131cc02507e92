import type { FlightResult } from '../contract/flight.ts'
import type { Failure } from '../contract/node.ts'
import type { Vote } from '../contract/outputs.ts'
import type { PlanNode, Rule } from '../contract/plan.ts'
import { ballotOf, firstFailure, type Results } from './results.ts'
import { pick } from './strategies/pick.ts'
import { score } from './strategies/score.ts'
import { OPEN, type Ruling, type Strategy } from './strategies/strategy.ts'
import { undecided, vote } from './strategies/vote.ts'

const STRATEGIES: { [T in Rule['type']]: Strategy<Extract<Rule, { type: T }>> } = {
  pick,
  vote,
  score,
}

/** Failures of the whole flight, which no strategy may absorb as one node's absence. */
const FATAL = ['budget_exceeded', 'limit_exceeded']

export const isFatal = ({ code }: Failure): boolean => FATAL.includes(code)

export interface Referee {
  decide(results: Results, tiebreak?: Vote): Ruling
  /** The flight's result. Only a flight that landed has an output or a winner. */
  conclude(
    results: Results,
    ending: Pick<FlightResult, 'status' | 'verdict' | 'error'>,
  ): FlightResult
}

/** The plan's strategy, under what outranks it: the budget, and each person whose approval is needed. */
export function refereeOf(
  rule: Rule,
  nodes: Pick<PlanNode, 'nodeId' | 'actor' | 'gate'>[],
): Referee {
  const strategy = STRATEGIES[rule.type] as Strategy<Rule>
  const gates = nodes.filter(({ gate }) => gate).map(({ nodeId }) => nodeId)
  const people = new Set(
    nodes.filter(({ actor }) => actor === 'person').map(({ nodeId }) => nodeId),
  )
  const isPerson = (nodeId: string): boolean => people.has(nodeId)
  const vetoIn = (results: Results): string | undefined =>
    gates.find((nodeId) => ballotOf(results.get(nodeId))?.vote === 'reject')

  function decide(results: Results, tiebreak?: Vote): Ruling {
    for (const { status, error } of results.values()) {
      if (status === 'failed' && error && isFatal(error)) return { type: 'failed', error }
    }
    const ruling = strategy.decide(rule, { results, isPerson, tiebreak })
    const veto = vetoIn(results)
    if (veto !== undefined) {
      const chairListens = rule.type === 'vote' && rule.chair !== null && rule.voters.includes(veto)
      const isUnheard = (nodeId: string): boolean => !results.has(nodeId) && !isPerson(nodeId)
      return chairListens && rule.voters.some(isUnheard)
        ? OPEN
        : { type: 'landed', verdict: 'rejected' }
    }
    if (ruling.type === 'failed' || (ruling.type === 'landed' && ruling.verdict === 'rejected'))
      return ruling
    const lost = gates.map((nodeId) => results.get(nodeId)).find((result) => result?.error)
    if (lost?.error) {
      if (rule.type === 'vote') return undecided(rule, results)
      return { type: 'failed', error: firstFailure(results) ?? lost.error }
    }
    if (!gates.every((nodeId) => results.has(nodeId))) return OPEN
    return ruling.type === 'landed' && gates.length > 0
      ? { type: 'landed', verdict: 'approved' }
      : ruling
  }

  const conclude: Referee['conclude'] = (results, ending) => {
    const { output, winner = null, tally = null, ranking = null } = strategy.present(rule, results)
    if (ending.status !== 'landed')
      return { ...ending, output: null, winner: null, tally, ranking: null }
    const veto = vetoIn(results)
    const refusal = veto === undefined ? null : (results.get(veto)?.output ?? null)
    return { ...ending, output: output || refusal, winner, tally, ranking }
  }

  return { decide, conclude }
}
