import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { cost, elapsed, tokenFlow } from '../../client/amounts.ts'
import { describeList, statusOf } from '../../client/nodes.ts'
import type { Flight } from '../../contract/flight.ts'
import type { FlightNode } from '../../contract/node.ts'
import { nameOf, usageOf } from '../../flight-log/groups.ts'
import { useNow } from '../hooks.ts'
import { go, href } from '../router.ts'
import { Status } from '../ui/badge.tsx'
import { Icon } from '../ui/icon.tsx'
import { Facts } from '../ui/page.tsx'
import { Copy } from '../ui/text.tsx'
import { Attempts, hasPrompt } from './attempts.tsx'
import { Fork } from './fork.tsx'
import { Inputs } from './inputs.tsx'
import { Members } from './members.tsx'
import { hasSeat, NodeLink, whoFilled } from './nodes.tsx'
import { Output } from './output.tsx'
import { Prompt } from './prompt.tsx'
import { SinceLastRound } from './rounds.tsx'

interface Props {
  flight: Flight
  node: FlightNode
  /** The address of the page without the panel. */
  closeTo: string
}

export function NodePanel({ flight, node, closeTo }: Props): VNode {
  const way = useRef(closeTo)
  way.current = closeTo
  const close = (): void => go(way.current)
  const panel = useRef<HTMLElement>(null)
  useLayoutEffect(() => {
    const element = panel.current as HTMLElement
    const opener = document.activeElement as HTMLElement | null
    const onKey = ({ key }: KeyboardEvent): void => {
      if (key === 'Escape' && !document.querySelector('dialog[open]')) close()
    }
    // The arrow keys of the node finder open one node after another, so it keeps the focus.
    if (!(opener instanceof HTMLSelectElement)) element.focus({ preventScroll: true })
    addEventListener('keydown', onKey)
    return () => {
      removeEventListener('keydown', onKey)
      const active = document.activeElement
      if (active === document.body || element.contains(active))
        opener?.focus({ preventScroll: true })
    }
  }, [])
  const { nodeId, attempts, reusedFrom, group, use, actor } = node
  const usage = usageOf(flight, node)
  const now = useNow(node.startedAt !== null && node.endedAt === null)
  const spent =
    actor === 'group' ? node.startedAt !== null : attempts.some(({ outcome }) => outcome)
  const facts = {
    'Filled by': use ? (
      <a href={href('topologies', use.topologyId, { version: `${use.version}` })}>
        {use.topologyId}
      </a>
    ) : (
      whoFilled(flight, node)
    ),
    'Part of': group !== undefined && <NodeLink id={group} />,
    Runs: node.forEach && describeList(node.forEach.list),
    Source: node.onlySource,
    Role: [node.role, node.phase].filter(Boolean).join(' · '),
    Seat: hasSeat(node) && node.seat !== nameOf(node) && node.seat,
    'Runs on': node.target !== 'worker_v8' && node.target,
    Time: node.startedAt && elapsed(node.startedAt, node.endedAt, now),
    Tokens: spent && tokenFlow(usage),
    Cost: spent && cost(usage),
    Reused: reusedFrom && (
      <a href={href('flights', reusedFrom, { node: nodeId })}>from an earlier flight</a>
    ),
  }
  return (
    <aside ref={panel} class="panel" tabIndex={-1} aria-label={`Node ${nodeId}`}>
      <header>
        <h2>{nodeId}</h2>
        <Status of={statusOf(flight, node)} />
        <button type="button" class="quiet" title="Close" onClick={close}>
          <Icon name="close" />
        </button>
      </header>
      <Facts of={facts} />
      <Members flight={flight} group={node} />
      <h3>Inputs</h3>
      <Inputs flight={flight} node={node} />
      <div class="row spread">
        <h3>Output</h3>
        {node.output && <Copy text={node.output} />}
      </div>
      <Output flight={flight} node={node} />
      <SinceLastRound flight={flight} node={node} />
      {reusedFrom && hasPrompt(node) && node.status === 'done' && (
        <Prompt flightId={flight.id} node={nodeId} />
      )}
      {attempts.length > 0 && <h3>Attempts</h3>}
      {attempts.length > 0 && <Attempts flightId={flight.id} node={node} />}
      <div class="row">
        <Fork flight={flight} from={nodeId} />
      </div>
    </aside>
  )
}
