import type { VNode } from 'preact'
import type { FlightClient } from '../../client/client.ts'
import { type Key, type KeyChange, type NewKey, Scope } from '../../contract/keys.ts'
import { useDraft } from '../drafts.ts'
import { given, listOf, numberOf } from '../format.ts'
import { Dialog } from '../ui/dialog.tsx'
import { type Bound, binder, SelectField, TextField } from '../ui/form.tsx'
import { useProviderCheck } from '../ui/providers.ts'

const SCOPES: Record<Scope, string> = {
  read: 'Sees flights, spend and settings',
  fly: 'Reads, launches, cancels and forks',
  decide: 'Reads, approves and rejects',
  runner: 'Only takes work for agents',
  admin: 'Does everything, keys too',
}

type LimitValues = { [Name in keyof KeyChange]?: string }

/** A blank lifts its limit. One that was never typed in is left out, and so stays as it is. */
function limitsOf({ monthlyBudgetUsd, models, squad, expiresAt }: LimitValues): KeyChange {
  const read = <T,>(typed: string | undefined, as: (text: string) => T): T | null | undefined =>
    typed === undefined ? undefined : (as(typed) ?? null)
  return {
    monthlyBudgetUsd: read(monthlyBudgetUsd, numberOf),
    models: read(models, listOf),
    squad: read(squad, given),
    expiresAt: read(expiresAt, (day) => given(day) && `${day}T23:59:59Z`),
  }
}

function LimitFields({ bind }: { bind(name: keyof LimitValues): Bound }): VNode {
  const models = listOf(bind('models').value ?? '') ?? []
  const warning = useProviderCheck()(...models.filter((model) => !/^[^/]*[*:]/.test(model)))
  return (
    <>
      <div class="fields">
        <TextField
          label="Monthly cap (USD)"
          type="number"
          placeholder="None"
          hint="Hard, by UTC month"
          {...bind('monthlyBudgetUsd')}
        />
        <TextField label="Squad" placeholder="Any" hint="Of all its flights" {...bind('squad')} />
        <TextField label="Last day (UTC)" type="date" hint="Blank: no end" {...bind('expiresAt')} />
      </div>
      <TextField
        label="Models"
        placeholder="Any"
        hint="With commas, such as openai/*, agent:claude"
        warning={warning}
        {...bind('models')}
      />
    </>
  )
}

interface NewProps {
  tenant: string
  /** The names of the keys that there are. */
  names: string[]
  onMade(key: NewKey): void
  onClose(): void
}

export function NewKeyDialog({ tenant, names, onMade, onClose }: NewProps): VNode {
  const blank: LimitValues & { name: string; scope: Scope } = { name: '', scope: 'fly' }
  const [values, setValues, draft] = useDraft(`new key ${tenant}`, blank)
  const bind = binder(values, setValues)
  const name = values.name.trim()
  const act = async (client: FlightClient): Promise<void> =>
    onMade(await client.createKey({ tenant, name, scope: values.scope, ...limitsOf(values) }))
  return (
    <Dialog title="New key" verb="Make the key" {...{ act, draft, onClose }}>
      <div class="fields">
        <TextField
          label="Name"
          required
          hint="Who holds it, as gates name them"
          warning={
            names.includes(name)
              ? 'Another key has this name. A gate takes either, and in one browser they share drafts.'
              : undefined
          }
          {...bind('name')}
        />
        <SelectField
          label="Scope"
          options={Scope.options}
          hint={SCOPES[values.scope]}
          {...bind('scope')}
        />
      </div>
      <LimitFields bind={bind} />
    </Dialog>
  )
}

interface ChangeProps {
  of: Key
  isOwn: boolean
  onClose(): void
}

/** It sends only what was typed, so two people who change different limits both have their way. */
export function ChangeKeyDialog({ of: key, isOwn, onClose }: ChangeProps): VNode {
  const [typed, setTyped, draft] = useDraft<LimitValues>(`key ${key.id}`, {})
  const stored: LimitValues = {
    monthlyBudgetUsd: key.monthlyBudgetUsd?.toString(),
    models: key.models?.join(', '),
    squad: key.squad ?? undefined,
    expiresAt: key.expiresAt?.slice(0, 10),
  }
  const bind = (name: keyof LimitValues): Bound => ({
    ...binder(typed, setTyped)(name),
    value: typed[name] ?? stored[name],
  })
  const act = (client: FlightClient): Promise<Key> => client.updateKey(key.id, limitsOf(typed))
  return (
    <Dialog title={`Limits of ${key.name}`} verb="Save" {...{ act, draft, onClose }}>
      {isOwn && (
        <p class="warning">
          This is your own key. Once it has a limit it can change no key, not even to lift that.
        </p>
      )}
      <LimitFields bind={bind} />
    </Dialog>
  )
}
