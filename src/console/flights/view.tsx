import type { FunctionComponent, VNode } from 'preact'
import { cacheSaving, cost, count, elapsed, tokenFlow, usd } from '../../client/amounts.ts'
import { workingNodes } from '../../client/nodes.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import type { Usage } from '../../contract/usage.ts'
import { outcomeOf } from '../../flight-log/unchecked.ts'
import { checkersIn } from '../../flight-log/verdict.ts'
import { useNow } from '../hooks.ts'
import { href, type Params, type Place, withParams } from '../router.ts'
import { FlightTags, Status } from '../ui/badge.tsx'
import { Facts, PageHead, Tabs, When } from '../ui/page.tsx'
import { Await } from '../ui/states.tsx'
import { Actions } from './actions.tsx'
import { Arena } from './arena.tsx'
import { Ballots } from './ballots.tsx'
import { CitedSource } from './cited-source.tsx'
import { Decisions } from './decide.tsx'
import { Critique, Evidence } from './findings.tsx'
import { FlightGraph } from './flight-graph.tsx'
import { FollowUpLinks } from './follow-up.tsx'
import { NodePanel } from './node-panel.tsx'
import { nodeOf } from './nodes.tsx'
import { ReceiptTab } from './receipt.tsx'
import { Result } from './result.tsx'
import { Changes, previousRun } from './rounds.tsx'
import { scopeOf, scopeParams } from './scope.ts'
import { Settled } from './settled.tsx'
import { Task } from './task.tsx'
import { Timeline } from './timeline.tsx'
import { type Followed, useFlight } from './use-flight.ts'

const makes = (contract: string) => (flight: Flight) =>
  flight.nodes.some((node) => node.contract === contract)

interface Tab {
  name: string
  Body: FunctionComponent<{ flight: Flight }>
  fits?(flight: Flight): boolean
}

const RESULT: Tab = { name: 'result', Body: Result }
const TABS: Tab[] = [
  RESULT,
  { name: 'candidates', Body: Arena, fits: ({ rule }) => rule.type === 'score' },
  { name: 'ballots', Body: Ballots, fits: (flight) => checkersIn(flight).length > 0 },
  {
    name: 'changes',
    Body: Changes,
    fits: (flight) => flight.nodes.some((node) => previousRun(flight, node)),
  },
  { name: 'evidence', Body: Evidence, fits: makes('evidence') },
  { name: 'critique', Body: Critique, fits: makes('critique') },
  { name: 'timeline', Body: Timeline },
  { name: 'task', Body: Task },
  { name: 'receipt', Body: ReceiptTab },
]

/** What the mark before a cost means. */
function costNote({ known, partial, estimated }: Usage): string {
  if (known?.costUsd !== undefined) return 'a call has no price or no count'
  if (estimated) return 'a call was charged its reservation'
  return partial ? 'a call was cut before its count came' : ''
}

function Figures({ flight }: { flight: Flight }): VNode {
  const now = useNow(!isOver(flight))
  const { usage, budgetUsd, calls, rounds = 1 } = flight
  const nodes = workingNodes(flight)
  const figures = {
    Done: `${count(nodes.filter(({ status }) => status === 'done').length)} of ${count(nodes.length)}`,
    Rounds: rounds > 1 && rounds,
    Time: elapsed(flight.createdAt, flight.endedAt, now),
    Calls: `${count(calls.total)}${calls.retries > 0 ? ` (${calls.retries} repeated)` : ''}`,
    Cost: (
      <>
        {`${cost(usage)}${budgetUsd === null ? '' : ` of ${usd(budgetUsd)}`}`}
        <small>{costNote(usage)}</small>
        <small>{cacheSaving(flight)}</small>
      </>
    ),
    Tokens: tokenFlow(usage),
  }
  return <Facts class="figures-bar" of={figures} />
}

function Body({ flight, closed, params }: Followed & { params: Params }): VNode {
  const tabs = TABS.filter(({ fits }) => fits?.(flight) ?? true)
  const tab = tabs.find(({ name }) => name === params.tab) ?? RESULT
  const node = nodeOf(flight, params.node)
  const scope = scopeOf(flight, params)
  const version = `${flight.topologyVersion}`
  const lead = (
    <>
      <span class="row" role="status">
        <Status of={flight.status} />
        {flight.verdict && <Status of={outcomeOf(flight)} />}
      </span>
      <FlightTags
        flight={{ ...flight, ultra: flight.nodes.some(({ phase }) => phase) || undefined }}
      />
      <a class="mono" href={href('topologies', flight.topologyId, { version })}>
        {flight.topologyId}
      </a>
      <span>
        <When at={flight.createdAt} />
        {flight.launchedBy && ` by ${flight.launchedBy.name}`}
      </span>
      {flight.trial && <a href={href('trials', flight.trial)}>part of a trial</a>}
      {flight.forkedFrom && (
        <a href={href('flights', flight.forkedFrom)}>forked from an earlier flight</a>
      )}
      <FollowUpLinks flight={flight} />
    </>
  )
  return (
    <div class="flight">
      <div class="stack">
        <PageHead title={flight.title} lead={lead}>
          <Actions flight={flight} />
        </PageHead>
        <Figures flight={flight} />
        <Settled flight={flight} closed={closed} first={params.wait} />
        <Decisions flight={flight} first={params.wait} />
        <FlightGraph flight={flight} scope={scope} />
        <Tabs
          label="Flight"
          names={tabs.map(({ name }) => name)}
          current={tab.name}
          to={(name) => withParams({ tab: name })}
        />
        <div class="stack tab-body">
          <tab.Body flight={flight} />
        </div>
      </div>
      <CitedSource flight={flight} params={params} />
      {node && (
        <NodePanel
          key={node.nodeId}
          flight={flight}
          node={node}
          closeTo={withParams(scopeParams(flight, scope))}
        />
      )}
    </div>
  )
}

export function FlightView({ id, params }: Place): VNode {
  return <Await of={useFlight(id)}>{(followed) => <Body {...followed} params={params} />}</Await>
}
