import type { VNode } from 'preact'
import { SourceMode } from '../../contract/terms.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { useSession } from '../session.ts'
import { BudgetField } from '../ui/budget-field.tsx'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { LengthFields } from '../ui/length-fields.tsx'
import { useProviderCheck } from '../ui/providers.ts'
import { TagFields } from '../ui/tag-fields.tsx'
import type { Order } from './order.ts'
import { SeatFields, type SeatValues } from './seats.tsx'

interface Props {
  order: Order
  setOrder(order: Order): void
  seats: SeatValues
  topology?: StoredTopology
  isUltra: boolean
}

/** All that a launch may leave blank. */
export function Options({ order, setOrder, seats, topology, isUltra }: Props): VNode {
  const { me } = useSession()
  const checkProviders = useProviderCheck()
  const bind = binder(order, setOrder)
  return (
    <>
      <section class="card">
        <h2>Models</h2>
        <div class="fields">
          <TextField
            label="Model"
            placeholder={me.defaultModel ?? 'provider/model'}
            hint={
              me.models
                ? `Your key may use ${me.models.join(', ')}`
                : `Providers: ${me.providers.join(', ') || 'none'}`
            }
            warning={checkProviders(order.model)}
            {...bind('model')}
          />
          <LengthFields bind={bind} />
        </div>
        <SeatFields
          seats={seats}
          values={order.seats}
          onChange={(next) => setOrder({ ...order, seats: next })}
        />
      </section>
      <section class="card">
        <h2>How it works</h2>
        <div class="fields">
          <BudgetField {...bind('budgetUsd')} />
          {!isUltra && (
            <TextField
              label="Rounds"
              type="number"
              placeholder={topology ? `${topology.rounds ?? 1}` : 'Default'}
              hint="Tries, if work is rejected"
              {...bind('rounds')}
            />
          )}
          <TextField
            label="Tools"
            placeholder="None"
            hint="Such as run_js, fetch_url"
            {...bind('tools')}
          />
          <SelectField
            label="Reading of sources"
            options={SourceMode.options}
            blank="Default"
            hint="Sent whole, or searched"
            {...bind('sourceMode')}
          />
        </div>
        <TextField
          label="Schema"
          rows={order.schema ? 8 : 2}
          code
          placeholder='{"type": "object", "properties": {…}}'
          hint="A JSON Schema, in JSON or YAML, that the result must fit"
          {...bind('schema')}
        />
      </section>
      <section class="card">
        <h2>Filed under</h2>
        <div class="fields">
          <TagFields bind={bind} blank="None" />
        </div>
        {me.squad && <p class="muted">Your key files every flight under the squad {me.squad}.</p>}
      </section>
    </>
  )
}
