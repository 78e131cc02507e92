import type { ComponentChildren, VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { plural } from '../../client/amounts.ts'
import { describeCalls } from '../../client/nodes.ts'
import type { Fault } from '../../contract/problem.ts'
import type { Topology, Validation } from '../../contract/topology.ts'
import { TopologyGraph } from '../graph/topology-graph.tsx'
import { useLoad, useSettled } from '../hooks.ts'
import { describeQuorum } from '../launch/quorum.ts'
import { useSome } from '../ui/page.tsx'
import { Failure, Notice } from '../ui/states.tsx'
import { faultInWords, faultsOf } from '../ui/wording.ts'
import { Code, selectLine } from './code.tsx'

interface Props {
  text: string
  readOnly?: boolean
  onText?(text: string): void
  children?: ComponentChildren
}

function Faults({ of, onLine }: { of: Fault[]; onLine(line: number): void }): VNode {
  const [faults, more] = useSome(of, 8)
  return (
    <Notice tone="bad" title={plural(of.length, 'fault')}>
      {faults.map((fault, at) => (
        <button key={at} type="button" class="fault" onClick={() => onLine(fault.line ?? 1)}>
          {faultInWords(fault)}
        </button>
      ))}
      {more}
    </Notice>
  )
}

function summaryOf({ topology, calls, rule }: Validation): string {
  const parts = ['Valid', describeCalls(topology, calls, ' a flight'), describeQuorum(rule)]
  return parts.filter(Boolean).join(' · ')
}

/** YAML beside its graph. The engine checks each pause in typing, so both agree with a save. */
export function Editor({ text, readOnly = false, onText, children }: Props): VNode {
  const area = useRef<HTMLTextAreaElement>(null)
  const settled = useSettled(text, 300)
  const check = useLoad((client) => client.validateTopology(settled), [settled])
  // The last finding and the last sound graph stay in view until the next ones come.
  const last = useRef(check)
  const sound = useRef<Topology>(null)
  if (check.value || check.error) last.current = check
  if (check.value) sound.current = check.value.topology
  const { value, error } = last.current
  const faults = faultsOf(error).filter(({ line }) => line)
  return (
    <div class="editor">
      <Code {...{ area, text, faults, readOnly, onText }} />
      <div class="stack">
        <div id="faults">
          {faults.length > 0 ? (
            <Faults of={faults} onLine={(line) => area.current && selectLine(area.current, line)} />
          ) : (
            <Failure error={error} />
          )}
          {value && <Notice tone="good" title={summaryOf(value)} />}
        </div>
        {sound.current && (
          <div class={error ? 'stale' : undefined}>
            <TopologyGraph topology={sound.current} />
          </div>
        )}
        {children}
      </div>
    </div>
  )
}
