import type { VNode } from 'preact'
import { plural } from '../../client/amounts.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import { words } from '../format.ts'
import { withParams } from '../router.ts'
import { toneOf } from '../ui/badge.tsx'
import { useSome } from '../ui/page.tsx'
import { Empty, Notice } from '../ui/states.tsx'
import { Copy, Download, Prose } from '../ui/text.tsx'
import { NodeHead } from './nodes.tsx'
import { Output } from './output.tsx'

function Live({ flight }: { flight: Flight }): VNode {
  const active = flight.nodes.filter(({ status }) => status === 'running' || status === 'waiting')
  const [nodes, more] = useSome(active, 4)
  if (flight.status === 'waiting')
    return <Empty icon="inbox" title="The result follows the decision" />
  return (
    <>
      <div class="columns">
        {nodes.map((node) => (
          <section key={node.nodeId} class="card">
            <header>
              <NodeHead flight={flight} node={node} />
            </header>
            <Output node={node} />
          </section>
        ))}
      </div>
      {more}
    </>
  )
}

function Outcome({ flight }: { flight: Flight }): VNode {
  const { error, verdict, tally, winner, ranking, status } = flight
  return (
    <>
      {error && (
        <Notice
          tone={toneOf(status)}
          title={status === 'failed' ? `Failed: ${words(error.code)}` : undefined}
        >
          <p>{error.message}</p>
        </Notice>
      )}
      {verdict && tally && (
        <Notice tone={toneOf(verdict)} title={verdict === 'approved' ? 'Approved' : 'Rejected'}>
          <p>
            {`${plural(tally.approvals, 'approval')} and ${plural(tally.rejections, 'rejection')}. `}
            <a href={withParams({ tab: 'ballots' })}>Read the ballots</a>
          </p>
        </Notice>
      )}
      {winner && (
        <Notice tone="good" title={`${winner} wins${ranking?.tie.length ? ' a tie' : ''}`}>
          <p>
            <a href={withParams({ tab: 'candidates' })}>Compare the candidates</a>
          </p>
        </Notice>
      )}
    </>
  )
}

export function Result({ flight }: { flight: Flight }): VNode {
  if (!isOver(flight)) return <Live flight={flight} />
  const { output, simulated, id } = flight
  return (
    <>
      <Outcome flight={flight} />
      {output !== null && (
        <section class="card result" aria-label="Result">
          <header>
            <h3>{simulated ? 'Simulated output: no model wrote this' : 'Output'}</h3>
            <div class="row">
              <Copy text={output} />
              <Download text={output} name={`${id}.md`} />
            </div>
          </header>
          <Prose text={output} />
        </section>
      )}
    </>
  )
}
