import type { VNode } from 'preact'
import { itemText, statusOf } from '../../client/nodes.ts'
import type { Flight } from '../../contract/flight.ts'
import { type FlightNode, labelAt } from '../../contract/node.ts'
import type { Input } from '../../contract/plan-node.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { nodeOf } from './nodes.tsx'
import { Output } from './output.tsx'
import { SourceFolds } from './sources.tsx'

const FROM_LAST_ROUND = { work: 'its last work', reason: 'why that was rejected' }

interface GivenProps {
  flight: Flight
  input: Input
  label?: string
  open?: boolean
}

/** One input: a parent's output or, for an item, only its part of the parent's list. */
export function Given({ flight, input, label, open }: GivenProps): VNode {
  const { fromNode, payloadKey, pointer, lastRound } = input
  const parent = nodeOf(flight, fromNode)
  const summary = (
    <>
      {`${fromNode}${pointer ?? ''}`}{' '}
      <Tag>{label ?? (lastRound ? FROM_LAST_ROUND[lastRound] : payloadKey)}</Tag>
      {parent && parent.status !== 'done' && <Status of={statusOf(flight, parent)} />}
    </>
  )
  return (
    <Fold summary={summary} open={open}>
      {pointer === undefined ? (
        parent && <Output flight={flight} node={parent} />
      ) : (
        <Verbatim text={itemText(flight, input)} />
      )}
    </Fold>
  )
}

/** What a node was given. A judge's candidates are in the order, and under the labels, that it saw. */
export function Inputs({ flight, node }: { flight: Flight; node: FlightNode }): VNode {
  const shown = node.shown ?? []
  const [inputs, more] = useSome<Pick<GivenProps, 'input' | 'label'>>(
    [
      ...shown.map((fromNode, at) => ({
        input: { fromNode, payloadKey: 'candidate' as const },
        label: `seen as ${labelAt(at)}`,
      })),
      ...node.inputs
        .filter(({ fromNode }) => !shown.includes(fromNode))
        .map((input) => ({ input })),
    ],
    20,
  )
  return (
    <div class="folds">
      <Fold summary="The task">
        <Verbatim text={flight.task} />
      </Fold>
      {node.onlySource !== undefined && (
        <SourceFolds flightId={flight.id} ids={[node.onlySource]} />
      )}
      {inputs.map((given, at) => (
        <Given key={`${at} ${given.input.fromNode}`} flight={flight} {...given} />
      ))}
      {more}
    </div>
  )
}
