import type { VNode } from 'preact'
import { Tag } from '../ui/badge.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Await } from '../ui/states.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { usePlan } from './use-plan.ts'

function SourceText({ flightId, id }: { flightId: string; id: string }): VNode {
  return (
    <Await of={usePlan(flightId)}>
      {({ sources }) => <Verbatim text={sources.find((one) => one.id === id)?.text ?? ''} />}
    </Await>
  )
}

interface Props {
  flightId: string
  ids: string[]
  open?: boolean
}

/** A fold for each source. Their texts are fetched when the first is opened. */
export function SourceFolds({ flightId, ids, open }: Props): VNode {
  const [shown, more] = useSome(ids, 10)
  return (
    <>
      {shown.map((id) => {
        const summary = (
          <>
            {id} <Tag>source</Tag>
          </>
        )
        return (
          <Fold key={id} summary={summary} open={open}>
            <SourceText flightId={flightId} id={id} />
          </Fold>
        )
      })}
      {more}
    </>
  )
}
