import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { count } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import { type Flight, isOver } from '../../contract/flight.ts'
import { LIMITS } from '../../contract/limits.ts'
import type { Source } from '../../contract/requests.ts'
import { titleOf } from '../../flight-log/opening.ts'
import { clip } from '../../util/text.ts'
import { useDraft } from '../drafts.ts'
import { numberOf } from '../format.ts'
import { useLoad } from '../hooks.ts'
import { Sources } from '../launch/sources.tsx'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { BudgetField } from '../ui/budget-field.tsx'
import { Dialog, Opener } from '../ui/dialog.tsx'
import { binder, SelectField, TextField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Fold, useSome } from '../ui/page.tsx'
import { Await } from '../ui/states.tsx'
import { Prose } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { usePlan } from './use-plan.ts'

interface KeptProps {
  ids: string[]
  left: string[]
  onChange(left: string[]): void
}

/** The earlier flight's sources, each of which can be left behind. */
function KeptSources({ ids, left, onChange }: KeptProps): VNode {
  const [shown, more] = useSome(ids, 20)
  const summary = `Its sources: ${count(ids.length - left.length)} of ${count(ids.length)} go along`
  return (
    <Fold summary={summary} open={left.length > 0}>
      <div class="checks">
        {shown.map((id) => (
          <label key={id}>
            <input
              type="checkbox"
              checked={!left.includes(id)}
              onChange={({ currentTarget }) =>
                onChange(currentTarget.checked ? left.filter((one) => one !== id) : [...left, id])
              }
            />
            {id}
          </label>
        ))}
        <div class="row">
          {more}
          <button type="button" class="quiet" onClick={() => onChange(left.length > 0 ? [] : ids)}>
            {left.length > 0 ? 'Take them all' : 'Leave them all behind'}
          </button>
        </div>
      </div>
    </Fold>
  )
}

const BLANK = { task: '', budgetUsd: '', start: '', withoutSources: [] as string[] }
const NO_SOURCES: Source[] = []

function FollowUpDialog({ flight, onClose }: { flight: Flight; onClose(): void }): VNode {
  const [values, setValues, typed] = useDraft(`follow-up ${flight.id}`, BLANK)
  const [sources, setSources, added] = useDraft(`follow-up sources ${flight.id}`, NO_SOURCES)
  const draft = {
    isKept: typed.isKept || added.isKept,
    revision: typed.revision + (added.isKept ? added.revision : ''),
    discard(): void {
      typed.discard()
      added.discard()
    },
  }
  const bind = binder(values, setValues)
  const act = async (client: FlightClient): Promise<void> => {
    const request = {
      continues: flight.id,
      task: values.task,
      sources,
      budgetUsd: numberOf(values.budgetUsd) ?? undefined,
      withoutSources: values.withoutSources,
      withoutPatch: values.start !== '',
    }
    go(href('flights', (await client.launch(request, { idempotencyKey: draft.revision })).id))
  }
  return (
    <Dialog
      title="Follow up on this flight"
      verb="Launch the follow-up"
      {...{ act, draft, onClose }}
    >
      <p class="muted">
        A new flight with the same topology and seats. It sees the tasks, outputs, evidence and
        sources so far. A file that you add replaces a source of the same name.
      </p>
      <TextField label="Task" rows={4} required {...bind('task')} />
      {flight.sourceIds.length > 0 && (
        <KeptSources
          ids={flight.sourceIds}
          left={values.withoutSources}
          onChange={(withoutSources) => setValues({ ...values, withoutSources })}
        />
      )}
      <Sources sources={sources} onChange={setSources} />
      {flight.nodes.some(({ actor }) => actor === 'agent') && (
        <SelectField
          label="Agents start from"
          blank="This flight's changes"
          options={['The repository as it is now']}
          {...bind('start')}
        />
      )}
      <BudgetField inherited={flight.budgetUsd} {...bind('budgetUsd')} />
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
      <Await of={usePlan(flightId)}>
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
