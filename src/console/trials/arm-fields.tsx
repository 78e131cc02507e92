import type { VNode } from 'preact'
import { LIMITS } from '../../contract/limits.ts'
import { randomHex } from '../../util/hash.ts'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { LengthFields } from '../ui/length-fields.tsx'
import { type ArmValues, defaultName } from './order.ts'

interface Props {
  arms: ArmValues[]
  topologyIds: string[]
  onChange(arms: ArmValues[]): void
}

export function ArmFields({ arms, topologyIds, onChange }: Props): VNode {
  const add = (): void =>
    onChange([...arms, { key: randomHex(4), topologyId: arms.at(-1)?.topologyId ?? '' }])
  return (
    <>
      {arms.map((arm, at) => {
        const bind = binder(arm, (changed) => onChange(arms.with(at, changed)), `arms[${at}].`)
        const title = at === 0 ? 'Arm 1, the baseline' : `Arm ${at + 1}`
        return (
          <section key={arm.key} class="card" aria-label={title}>
            <header>
              <h2>{title}</h2>
              {arms.length > 2 && (
                <button type="button" class="quiet" onClick={() => onChange(arms.toSpliced(at, 1))}>
                  Remove
                </button>
              )}
            </header>
            <div class="trial-fields">
              <SelectField label="Topology" options={topologyIds} {...bind('topologyId')} />
              <TextField label="Model" placeholder="Default" {...bind('model')} />
              <TextField label="Name" placeholder={defaultName(arm)} {...bind('name')} />
              <TextField label="Rounds" type="number" placeholder="Default" {...bind('rounds')} />
              <LengthFields bind={bind} />
            </div>
          </section>
        )
      })}
      {arms.length < LIMITS.trialArms && (
        <div class="row">
          <button type="button" onClick={add}>
            <Icon name="plus" />
            Add an arm
          </button>
        </div>
      )}
    </>
  )
}
