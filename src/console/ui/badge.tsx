import type { ComponentChildren, VNode } from 'preact'
import { NOT_TAKEN } from '../../client/labels.ts'
import type { FlightSummary } from '../../contract/flight.ts'
import { words } from '../format.ts'

export type Tone = 'idle' | 'live' | 'wait' | 'good' | 'bad' | 'warn'

const STATES: [Tone, string[]][] = [
  [
    'idle',
    ['pending', 'skipped', 'stopped', 'low', NOT_TAKEN, 'cancelled', 'aborted', 'unanswered'],
  ],
  ['live', ['running', 'tool_use']],
  ['wait', ['waiting', 'queued', 'cap', 'throttled', 'overloaded', 'unreachable']],
  ['good', ['landed', 'done', 'ok', 'approve', 'approved', 'accepted', 'saved', 'delivered']],
  ['warn', ['reject', 'rejected', 'retrying', 'unchecked', 'medium']],
  // Those of trials.
  ['idle', ['answered', 'tie', 'inconclusive']],
  ['good', ['finished', 'passed', 'win', 'better', 'equal']],
]

/** The colour of any status, verdict, vote or outcome. Those not listed are failures. */
export function toneOf(state: string): Tone {
  return STATES.find(([, states]) => states.includes(state))?.[0] ?? 'bad'
}

export function Status({ of }: { of: string }): VNode {
  return (
    <span class="status" data-tone={toneOf(of)}>
      {words(of)}
    </span>
  )
}

export function Tag({ children }: { children: ComponentChildren }): VNode {
  return <span class="tag">{children}</span>
}

export function Simulated(): VNode {
  return <span class="tag simulated">Simulated</span>
}

export function FlightTags({ flight }: { flight: FlightSummary }): VNode {
  const tags = (['priority', 'squad', 'project', 'label'] as const).filter((name) => flight[name])
  return (
    <>
      {flight.simulated && <Simulated />}
      {flight.ultra && <span class="tag mark">ultra plan</span>}
      {flight.forkedFrom && <span class="tag mark">fork</span>}
      {flight.continues && <span class="tag mark">follow-up</span>}
      {tags.map((name) => (
        <span key={name} class="tag" title={name}>
          {flight[name]}
        </span>
      ))}
    </>
  )
}
