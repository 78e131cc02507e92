import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import { ReviewData } from '../../contract/review.ts'
import { hasVisibleText } from '../../util/text.ts'
import { isJsonOf, isNested, Json } from '../ui/json.tsx'
import { Fold } from '../ui/page.tsx'
import { Prose } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { Citing } from './citations.tsx'
import { PatchView, replyOf } from './patch.tsx'
import { Review } from './review.tsx'

/** The node that first gave an output. Groups, gates and the flight itself only hand it on. */
function writerOf(flight: Flight, output: string | null): FlightNode | undefined {
  return flight.nodes.find((node) => node.actor !== 'group' && node.output === output)
}

interface SaidProps {
  flight: Flight
  by: FlightNode | undefined
  text: string
}

/** Models and agents write Markdown. What people, scripts and commands write is shown as it is. */
export function Said({ flight, by, text }: SaidProps): VNode {
  if (by?.actor !== 'model' && by?.actor !== 'agent') return <Verbatim text={text} />
  return (
    <Citing flight={flight} node={by}>
      <Prose text={text} />
    </Citing>
  )
}

function Data({ data }: { data: object }): VNode {
  const review = useMemo(() => ReviewData.safeParse(data).data, [data])
  return <Json value={data}>{review && <Review {...{ review, data }} />}</Json>
}

/** The output of a node or, without one, of the flight: its text, its data and its patch. */
export function Work({ flight, node }: { flight: Flight; node?: FlightNode }): VNode {
  const { output, data, patch } = node ?? flight
  const by = node && node.actor !== 'group' ? node : writerOf(flight, output)
  const text = useMemo(() => replyOf({ output, patch }), [output])
  const isOnlyData = isJsonOf(text, data)
  return (
    <div class="stack">
      {!isOnlyData && hasVisibleText(text) && <Said {...{ flight, by, text }} />}
      {isNested(data) &&
        (isOnlyData ? (
          <Data data={data} />
        ) : (
          <Fold summary="Data">
            <Data data={data} />
          </Fold>
        ))}
      {patch?.bytes === 0 && <p class="muted">No file was changed.</p>}
      {!!patch?.bytes && <PatchView flightId={flight.id} nodeId={node?.nodeId} patch={patch} />}
    </div>
  )
}
