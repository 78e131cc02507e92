import type { VNode } from 'preact'
import type { Flight } from '../../contract/flight.ts'
import { fillerOf } from '../../contract/independence.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { ScoresData, VoteData } from '../../contract/outputs.ts'
import type { Card } from '../graph/card.tsx'
import { withParams } from '../router.ts'
import { toneOf } from '../ui/badge.tsx'

export function nodeOf(flight: Flight, nodeId?: string | null): FlightNode | undefined {
  return flight.nodes.find((node) => node.nodeId === nodeId)
}

export function whoFills(node: Pick<FlightNode, 'model' | 'agent'>): string {
  return fillerOf(node) ?? 'a person'
}

export function ballotOf({ contract, data }: FlightNode): VoteData | null {
  return contract === 'vote' ? (data as VoteData | null) : null
}

export function scoresOf({ contract, data }: FlightNode): ScoresData['scores'] {
  return contract === 'scores' && data ? (data as ScoresData).scores : []
}

/** A voter that has voted is known by its vote. */
export function stateOf(node: FlightNode): string {
  return ballotOf(node)?.vote ?? node.status
}

export function cardOf(node: FlightNode): Card {
  const state = stateOf(node)
  return {
    id: node.nodeId,
    inputs: node.inputs,
    caption: whoFills(node),
    state,
    tone: toneOf(state),
    text: node.draft ?? node.error?.message ?? ballotOf(node)?.reason ?? node.output ?? '',
    streaming: node.draft !== undefined,
  }
}

export function NodeLink({ id }: { id: string }): VNode {
  return (
    <a class="node-link" href={withParams({ node: id })}>
      {id}
    </a>
  )
}
