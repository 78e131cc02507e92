import type { VNode } from 'preact'
import type { Seat } from '../../contract/settings.ts'
import { given, listOf, numberOf } from '../format.ts'
import { type Bound, TextField } from '../ui/form.tsx'
import { LengthFields, lengthsOf } from '../ui/length-fields.tsx'
import { useProviderCheck } from '../ui/providers.ts'
import { Collection, type Kind } from './collection.tsx'
import { LongText } from './long-text.tsx'

/** A seat may be saved before its provider is set up, so a misspelt one is warned of and not refused. */
function Models({ names }: { names: string }): VNode {
  const warning = useProviderCheck()(...names.split(','))
  return (
    <>
      {names}
      {warning && <small class="warning">{warning}</small>}
    </>
  )
}

function Fields({ bind }: { bind(name: string): Bound }): VNode {
  const checkProviders = useProviderCheck()
  const warningFor = (name: string): string | undefined =>
    checkProviders(...(bind(name).value ?? '').split(','))
  return (
    <>
      <div class="fields">
        <TextField
          label="Model"
          placeholder="provider/model"
          warning={warningFor('model')}
          {...bind('model')}
        />
        <TextField label="Agent" hint="Run by a runner" {...bind('agent')} />
        <TextField label="Temperature" type="number" {...bind('temperature')} />
        <LengthFields bind={bind} />
      </div>
      <TextField
        label="Fallbacks"
        hint="Models to try in order, with commas"
        warning={warningFor('fallbacks')}
        {...bind('fallbacks')}
      />
      <TextField
        label="Instructions"
        rows={4}
        hint="Sent as the system message"
        {...bind('instructions')}
      />
    </>
  )
}

const SEAT: Kind<Seat> = {
  noun: 'seat',
  about: 'A seat names the model or agent behind a role, such as architect, in every topology.',
  loss: 'New flights will fill this seat from their request, or with the default model.',
  head: ['Model', 'Agent', 'Fallbacks', 'Temperature', 'Effort', 'Instructions'],
  list: (client, page) => client.seats(page),
  valuesOf: (seat) => ({
    name: seat.name,
    model: seat.model ?? '',
    agent: seat.agent ?? '',
    fallbacks: seat.fallbacks?.join(', '),
    temperature: seat.temperature?.toString(),
    effort: seat.effort ?? '',
    maxOutputTokens: seat.maxOutputTokens?.toString(),
    instructions: seat.instructions ?? '',
  }),
  cells: ({ model, agent, fallbacks, temperature, effort, instructions }) => [
    model && <Models key="model" names={model} />,
    agent,
    fallbacks && <Models key="fallbacks" names={fallbacks} />,
    temperature,
    effort,
    instructions && <LongText key="instructions" text={instructions} />,
  ],
  Fields,
  save: (
    client,
    name,
    { model, agent, fallbacks = '', temperature, instructions, ...lengths },
    options,
  ) =>
    client.putSeat(
      name,
      {
        model: given(model),
        agent: given(agent),
        fallbacks: listOf(fallbacks),
        temperature: numberOf(temperature),
        ...lengthsOf(lengths),
        instructions: instructions || undefined,
      },
      options,
    ),
  remove: (client, name, options) => client.deleteSeat(name, options),
}

export function Seats(): VNode {
  return <Collection kind={SEAT} />
}
