import type { VNode } from 'preact'
import { formatPath } from '../../contract/parse.ts'
import type { Binding } from '../../contract/topology.ts'
import { TextField } from '../ui/form.tsx'
import { useSome } from '../ui/page.tsx'
import { useProviderCheck } from '../ui/providers.ts'

/** Text by seat name. */
export type SeatValues = Map<string, string>

/** What was typed for those of `seats`, as a request's bindings. */
export function bindingsOf(
  values: SeatValues,
  seats: SeatValues,
): Record<string, Binding> | undefined {
  const bindings = [...seats.keys()].flatMap((name) => {
    const text = values.get(name)?.trim()
    if (!text) return []
    return [[name, text.startsWith('agent:') ? { agent: text.slice(6) } : { model: text }]]
  })
  return bindings.length > 0 ? Object.fromEntries(bindings) : undefined
}

interface Props {
  /** Each seat, and what fills it if nothing is typed. */
  seats: SeatValues
  values: SeatValues
  onChange(values: SeatValues): void
}

export function SeatFields({ seats, values, onChange }: Props): VNode | null {
  const [shown, more] = useSome([...seats], 8)
  const checkProviders = useProviderCheck()
  if (seats.size === 0) return null
  return (
    <fieldset class="stack">
      <legend>
        Seats <small>Each takes provider/model, or agent:NAME for a runner.</small>
      </legend>
      <div class="fields">
        {shown.map(([name, filler]) => (
          <TextField
            key={name}
            label={name}
            path={formatPath(['seats', name])}
            placeholder={filler}
            warning={checkProviders(values.get(name))}
            value={values.get(name)}
            onValue={(value) => onChange(new Map(values).set(name, value))}
          />
        ))}
      </div>
      {more}
    </fieldset>
  )
}
