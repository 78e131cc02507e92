import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { usd } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import { LIMITS } from '../../contract/limits.ts'
import type { Source } from '../../contract/requests.ts'
import { titleOf } from '../../flight-log/opening.ts'
import { randomHex } from '../../util/hash.ts'
import { clip } from '../../util/text.ts'
import { numberOf } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { Sources } from '../launch/sources.tsx'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { Dialog, Opener } from '../ui/dialog.tsx'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Fold } from '../ui/page.tsx'
import { Await } from '../ui/states.tsx'
import { Prose } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'

function FollowUpDialog({ flight, onClose }: { flight: Flight; onClose(): void }): VNode {
  const [values, setValues] = useState({ task: '', budgetUsd: '', start: '' })
  const [sources, setSources] = useState<Source[]>([])
  const idempotencyKey = useMemo(() => randomHex(16), [values, sources])
  const bind = binder(values, setValues)
  const act = async (client: FlightClient): Promise<void> => {
    const request = {
      continues: flight.id,
      task: values.task,
      sources,
      budgetUsd: numberOf(values.budgetUsd) ?? undefined,
      withoutPatch: values.start !== '',
    }
    go(href('flights', (await client.launch(request, { idempotencyKey })).id))
  }
  return (
    <Dialog title="Follow up on this flight" verb="Launch the follow-up" {...{ act, onClose }}>
      <p class="muted">
        A new flight with the same topology and seats. It sees the tasks, outputs, evidence and
        sources so far. A file that you add replaces a source of the same name.
      </p>
      <TextField label="Task" rows={4} required {...bind('task')} />
      <Sources sources={sources} onChange={setSources} />
      {flight.nodes.some(({ actor }) => actor === 'agent') && (
        <SelectField
          label="Agents start from"
          blank="This flight's changes"
          options={['The repository as it is now']}
          {...bind('start')}
        />
      )}
      <TextField
        label="Budget (USD)"
        type="number"
        placeholder={flight.budgetUsd === null ? 'No limit' : usd(flight.budgetUsd)}
        {...bind('budgetUsd')}
      />
    </Dialog>
  )
}

export function FollowUp({ flight }: { flight: Flight }): VNode | null {
  if (!useMay('fly') || !isOver(flight)) return null
  const label = (
    <>
      <Icon name="plus" />
      Follow up
    </>
  )
  return <Opener label={label}>{(onClose) => <FollowUpDialog {...{ flight, onClose }} />}</Opener>
}

/** To the flight that this one continues, and to those that continue it. */
export function FollowUpLinks({ flight }: { flight: Flight }): VNode {
  const { id, continues } = flight
  const [limit, setLimit] = useState(3)
  const { value: page } = useLoad((client) => client.flights({ continues: id, limit }), [id, limit])
  return (
    <>
      {continues && <a href={href('flights', continues)}>continues an earlier flight</a>}
      {page?.items.map((next) => (
        <a key={next.id} href={href('flights', next.id)}>
          continued by “{clip(next.title, 40)}”
        </a>
      ))}
      {page?.nextCursor && limit < LIMITS.pageSize && (
        <button type="button" class="quiet" onClick={() => setLimit(LIMITS.pageSize)}>
          More follow-ups
        </button>
      )}
    </>
  )
}

/** From the follow-up's own plan, so it is there after the earlier flights have been deleted. */
export function EarlierFlights({ flightId }: { flightId: string }): VNode {
  return (
    <section class="card">
      <h3>Earlier flights</h3>
      <Await of={useLoad((client) => client.plan(flightId), [flightId])}>
        {(plan) => (
          <div class="folds">
            {plan.format !== 1 &&
              plan.earlier?.map(({ flightId, task, status, verdict, output }) => (
                <Fold key={flightId} summary={`${titleOf(task)} · ${verdict ?? status}`}>
                  <Verbatim text={task} />
                  <h4>Output</h4>
                  <Prose text={output ?? 'There was none.'} />
                </Fold>
              ))}
          </div>
        )}
      </Await>
    </section>
  )
}
