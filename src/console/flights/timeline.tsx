import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { duration, elapsed } from '../../client/amounts.ts'
import { statusOf } from '../../client/nodes.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import { outlineOf } from '../../flight-log/outline.ts'
import { words } from '../format.ts'
import { useNow } from '../hooks.ts'
import { toneOf } from '../ui/badge.tsx'
import { useSome } from '../ui/page.tsx'
import { NodeLink } from './nodes.tsx'

interface Span {
  start: number
  end: number
}

interface BarProps {
  span: Span
  of: { startedAt: string | null; endedAt: string | null }
  state: string
  class: string
}

function Bar({ span, of: { startedAt, endedAt }, state, ...rest }: BarProps): VNode | null {
  if (!startedAt) return null
  const share = (ms: number): string => `${(100 * ms) / (span.end - span.start)}%`
  const from = Date.parse(startedAt)
  const to = endedAt ? Date.parse(endedAt) : span.end
  const style = { left: share(from - span.start), width: share(to - from) }
  const title = `${words(state)}, ${duration(to - from)}`
  return <i {...rest} data-tone={toneOf(state)} style={style} title={title} />
}

interface LaneProps {
  flight: Flight
  node: FlightNode
  span: Span
}

function Lane({ flight, node, span }: LaneProps): VNode {
  const status = statusOf(flight, node)
  const { nodeId, attempts, startedAt, endedAt, reusedFrom } = node
  const time = startedAt ? elapsed(startedAt, endedAt, span.end) : status
  return (
    <div class="lane">
      <NodeLink id={nodeId} />
      <div class="track">
        <Bar
          class={attempts.length > 0 || node.actor === 'group' ? 'whole' : 'call'}
          span={span}
          of={node}
          state={status}
        />
        {attempts.map((attempt, at) => (
          <Bar
            key={at}
            class="call"
            span={span}
            of={attempt}
            state={attempt.outcome ?? 'running'}
          />
        ))}
      </div>
      <span class="mono muted">{reusedFrom ? 'reused' : time}</span>
    </div>
  )
}

/** A long list is one lane, and those of its items that went wrong, until all are asked for. */
function Lanes({ flight, span }: { flight: Flight; span: Span }): VNode {
  const [all, setAll] = useState(false)
  const rows = outlineOf(flight, { all })
  const [shown, more] = useSome(rows, 300)
  return (
    <>
      {shown.map(({ node }) => (
        <Lane key={node.nodeId} {...{ flight, node, span }} />
      ))}
      {more}
      {rows.length < flight.nodes.length && (
        <button type="button" class="more" onClick={() => setAll(true)}>
          Show every item
        </button>
      )}
    </>
  )
}

export function Timeline({ flight }: { flight: Flight }): VNode {
  const tick = Math.floor(useNow(!isOver(flight)) / 250)
  return useMemo(() => {
    const start = Date.parse(flight.createdAt)
    const end = Math.max(start + 1, flight.endedAt ? Date.parse(flight.endedAt) : Date.now())
    return (
      <section class="card timeline" aria-label="Timeline">
        <div class="lane mono muted">
          <span />
          <div class="row spread">
            <span>0</span>
            <span>{duration((end - start) / 2)}</span>
            <span>{duration(end - start)}</span>
          </div>
        </div>
        <Lanes flight={flight} span={{ start, end }} />
        <small class="muted">
          Each bar is one call. The pale stretches are tools, back-off and waits.
        </small>
      </section>
    )
  }, [flight.endedAt ?? tick])
}
