import type { VNode } from 'preact'
import type { Flight } from '../../contract/flight.ts'
import { type FlightNode, labelAt } from '../../contract/node.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Prose } from '../ui/text.tsx'
import { nodeOf } from './nodes.tsx'
import { Output } from './output.tsx'

/** What a node was given. A judge's candidates are in the order, and under the labels, that it saw. */
export function Inputs({ flight, node }: { flight: Flight; node: FlightNode }): VNode {
  // Somebody who must decide should have the work in front of them.
  const deciding = node.actor === 'person' && node.status === 'waiting' && node.inputs.length <= 2
  const shown = node.shown ?? []
  const [inputs, more] = useSome(
    [
      ...shown.map((fromNode, at) => ({ fromNode, label: `seen as ${labelAt(at)}` })),
      ...node.inputs
        .filter(({ fromNode }) => !shown.includes(fromNode))
        .map(({ fromNode, payloadKey }) => ({ fromNode, label: payloadKey })),
    ],
    20,
  )
  return (
    <div class="folds">
      <Fold summary="The task" open={deciding && node.inputs.length === 0}>
        <Prose text={flight.task} />
      </Fold>
      {inputs.map(({ fromNode, label }) => {
        const parent = nodeOf(flight, fromNode) as FlightNode
        const summary = (
          <>
            {fromNode} <Tag>{label}</Tag>
            {parent.status !== 'done' && <Status of={parent.status} />}
          </>
        )
        return (
          <Fold key={`${fromNode}\n${label}`} summary={summary} open={deciding}>
            <Output node={parent} />
          </Fold>
        )
      })}
      {more}
    </div>
  )
}
