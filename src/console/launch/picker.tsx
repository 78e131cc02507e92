import type { VNode } from 'preact'
import { plural } from '../../client/amounts.ts'
import { describeCalls } from '../../client/nodes.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { ULTRA_STAGES } from './order.ts'

export interface Choice {
  value: string
  name: string
  note: string
  figures: string
}

export function choiceOf(topology: StoredTopology, value: string = topology.id): Choice {
  const { name, bestFor, description, kind, calls, costProfile } = topology
  // A profile such as "Five planning calls" counts. It may be out of date in anything but a preset.
  const isCount = /\bcalls?\b/.test(costProfile ?? '')
  const count = describeCalls(topology, calls)
  const figures = isCount ? [topology.preset ? costProfile : count] : [count, costProfile]
  return {
    value,
    name,
    note: bestFor ?? description ?? `${plural(topology.nodes.length, 'node')}, of kind ${kind}`,
    figures: figures.filter(Boolean).join(' · '),
  }
}

/** The tenant's own, then the presets, then the stages of an ultra plan; the cheapest first. */
export function ownFirst(one: StoredTopology, other: StoredTopology): number {
  const shelf = ({ preset, id }: StoredTopology): number =>
    Number(preset) + Number(ULTRA_STAGES.includes(id))
  return shelf(one) - shelf(other) || one.calls - other.calls
}

interface Props {
  legend: string
  choices: Choice[]
  chosen: string
  onChoose(value: string): void
}

export function Picker({ legend, choices, chosen, onChoose }: Props): VNode {
  return (
    <fieldset>
      <legend>{legend}</legend>
      <div class="choices">
        {choices.map(({ value, name, note, figures }) => (
          <label key={value} class="choice">
            <input
              type="radio"
              name="choice"
              checked={value === chosen}
              onChange={() => onChoose(value)}
            />
            <strong>{name}</strong>
            <span class="muted">{note}</span>
            <span class="mono">{figures}</span>
          </label>
        ))}
      </div>
    </fieldset>
  )
}
