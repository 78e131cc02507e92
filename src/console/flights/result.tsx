import type { VNode } from 'preact'
import { plural } from '../../client/amounts.ts'
import { lostItems, workingNodes } from '../../client/nodes.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import type { Vote } from '../../contract/outputs.ts'
import { ballotOf } from '../../flight-log/standing.ts'
import { checkedWork, isApprovalStale } from '../../flight-log/unchecked.ts'
import { checkersIn, decidingRound } from '../../flight-log/verdict.ts'
import { words } from '../format.ts'
import { withParams } from '../router.ts'
import { toneOf } from '../ui/badge.tsx'
import { isJsonOf } from '../ui/json.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Empty, Notice } from '../ui/states.tsx'
import { Copy, Download } from '../ui/text.tsx'
import { Winner } from './arena.tsx'
import { NodeHead } from './nodes.tsx'
import { Output } from './output.tsx'
import { WorkChange } from './patch.tsx'
import { Work } from './work.tsx'

function Live({ flight }: { flight: Flight }): VNode {
  const active = workingNodes(flight).filter(
    ({ status }) => status === 'running' || status === 'waiting',
  )
  const [nodes, more] = useSome(active, 4)
  if (flight.status === 'waiting' && flight.waits.every(({ kind }) => kind === 'person'))
    return <Empty icon="inbox" title="The result follows the decision" />
  return (
    <>
      <div class="columns">
        {nodes.map((node) => (
          <section key={node.nodeId} class="card">
            <header>
              <NodeHead flight={flight} node={node} />
            </header>
            <Output flight={flight} node={node} />
          </section>
        ))}
      </div>
      {more}
    </>
  )
}

function Unchecked({ flight }: { flight: Flight }): VNode {
  const before = checkedWork(flight).at(-1)
  const after = flight.nodes.find(
    ({ patch, actor }) => actor !== 'group' && patch?.hash === flight.patch?.hash,
  )
  return (
    <>
      <Notice tone="warn" title="An earlier patch was approved, and not this one">
        <p>
          {`${after?.nodeId ?? 'An agent'} changed the work after its last check. No test or checker saw the patch below. `}
          <a href={withParams({ tab: 'ballots' })}>Read the ballots</a>
        </p>
      </Notice>
      {before && after && (
        <Fold summary="What changed after the last check" open>
          <WorkChange flightId={flight.id} {...{ before, after }} />
        </Fold>
      )}
    </>
  )
}

function Outcome({ flight }: { flight: Flight }): VNode {
  const { error, verdict, status, rounds = 1 } = flight
  const round = decidingRound(flight)
  // The tally leaves out gates, and one of those may be what rejected.
  const cast = (vote: Vote): number =>
    checkersIn(flight, undefined, round).filter((node) => ballotOf(node)?.vote === vote).length
  const when = rounds > 1 ? ` in round ${round}` : ''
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
      {isApprovalStale(flight) && <Unchecked flight={flight} />}
      {verdict && !isApprovalStale(flight) && (
        <Notice tone={toneOf(verdict)} title={verdict === 'approved' ? 'Approved' : 'Rejected'}>
          <p>
            {`${plural(cast('approve'), 'approval')} and ${plural(cast('reject'), 'rejection')}${when}. `}
            <a href={withParams({ tab: 'ballots' })}>Read the ballots</a>
          </p>
          {round < rounds && <p>{`Round ${rounds} made the same work again.`}</p>}
        </Notice>
      )}
      {lostItems(flight).map(([list, lost]) => (
        <Notice
          key={list.nodeId}
          tone="warn"
          title={`${list.nodeId} has null for ${plural(lost.length, 'item')}`}
        >
          <p>
            <a href={withParams({ node: list.nodeId })}>See which, and why</a>
          </p>
        </Notice>
      ))}
      <Winner flight={flight}>
        <p>
          <a href={withParams({ tab: 'candidates' })}>Compare the candidates</a>
        </p>
      </Winner>
    </>
  )
}

export function Result({ flight }: { flight: Flight }): VNode {
  if (!isOver(flight)) return <Live flight={flight} />
  const { output, data, simulated, id } = flight
  return (
    <>
      <Outcome flight={flight} />
      {output !== null && (
        <section class="card result" aria-label="Result">
          <header>
            <h3>{simulated ? 'Simulated output: no model wrote this' : 'Output'}</h3>
            <div class="row">
              <Copy text={output} />
              <Download text={output} name={`${id}.${isJsonOf(output, data) ? 'json' : 'md'}`} />
            </div>
          </header>
          <Work flight={flight} />
        </section>
      )}
    </>
  )
}
