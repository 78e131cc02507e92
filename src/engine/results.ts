import type { Failure, NodeResult } from '../contract/node.ts'
import type { NodeData, VoteData } from '../contract/outputs.ts'

export type Results = ReadonlyMap<string, NodeResult>

export const DOOMED: Failure = { code: 'flight_failed', message: 'The flight had already failed.' }

export function done(output: string, data: NodeData | null = null): NodeResult {
  return { status: 'done', output, data, error: null }
}

export function failed(code: string, message: string): NodeResult {
  return { status: 'failed', output: null, data: null, error: { code, message } }
}

export function skipped(error: Failure): NodeResult {
  return { status: 'skipped', output: null, data: null, error }
}

/** A voter that failed or was stopped has none. */
export function ballotOf(result: NodeResult | undefined): VoteData | undefined {
  return result?.status === 'done' ? (result.data as VoteData) : undefined
}

/** Why the first of these nodes to have failed did so. */
export function firstFailure(
  results: Results,
  among: (nodeId: string) => boolean = () => true,
): Failure | undefined {
  for (const [nodeId, { status, error }] of results) {
    if (status === 'failed' && error && among(nodeId)) return error
  }
  return undefined
}
