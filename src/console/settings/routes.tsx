import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { settingEtag } from '../../contract/etags.ts'
import { everyPage } from '../../contract/paging.ts'
import type { Route } from '../../contract/settings.ts'
import { randomHex } from '../../util/hash.ts'
import { useDraft } from '../drafts.ts'
import { useAction, useLoad } from '../hooks.ts'
import { useMay } from '../session.ts'
import { Conflict, isConflict } from '../ui/conflict.tsx'
import { DraftNotice } from '../ui/draft-notice.tsx'
import { binder, FieldGroup, Form, SelectField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Await, Empty, Failure, Notice } from '../ui/states.tsx'
import { TagFields, tagsOf } from '../ui/tag-fields.tsx'
import { About } from './section.tsx'

/** A row keeps its `key` while others are removed, and so keeps its fault. */
interface Row {
  key: string
  route: Route
}

/** An edit remembers the table that it began on, however long ago, and that guards its save. */
interface Edit {
  rows: Row[]
  base: Route[]
}

interface RowProps {
  route: Route
  at: number
  topologyIds: string[]
  onChange(route: Route): void
  onRemove(): void
}

function RouteRow({ route, at, topologyIds, onChange, onRemove }: RowProps): VNode {
  const bind = binder(route, onChange, `items[${at}].`)
  return (
    <FieldGroup class="card route" label={`Route ${at + 1}`} path={`items[${at}]`}>
      <div class="fields">
        <TagFields bind={bind} blank="Any" />
        <SelectField
          label="Flies on"
          required
          blank="Choose…"
          options={topologyIds}
          {...bind('topologyId')}
        />
      </div>
      <button type="button" class="quiet" title={`Remove route ${at + 1}`} onClick={onRemove}>
        <Icon name="close" />
      </button>
    </FieldGroup>
  )
}

function describe({ topologyId, ...tags }: Route): string {
  const conditions = Object.entries(tags).flatMap(([name, tag]) => (tag ? `${name} ${tag}` : []))
  return `${conditions.join(', ') || 'every flight'} → ${topologyId}`
}

function RouteList({ loaded, topologyIds }: { loaded: Route[]; topologyIds: string[] }): VNode {
  const [saved, setSaved] = useState(loaded)
  const [edited, setEdit, draft] = useDraft<Edit | null>('routes', null)
  const [justSaved, setJustSaved] = useState(false)
  const { rows, base } = edited ?? {
    rows: saved.map((route, at) => ({ key: `${at}`, route })),
    base: saved,
  }
  const theirs = settingEtag(base) !== settingEtag(saved) && saved
  const setRows = (next: Row[]): void => setEdit({ rows: next, base })
  const add = (): void => setRows([...rows, { key: randomHex(8), route: { topologyId: '' } }])
  const show = (stored: Route[], isOurs: boolean): void => {
    setSaved(stored)
    setJustSaved(isOurs)
    draft.discard()
  }
  const { run, busy, error } = useAction()
  const mayAdmin = useMay('admin')
  const save = (ifUnchanged: Route[]): Promise<void> =>
    run(async (client) => {
      const items = rows.map(({ route }) => ({ ...tagsOf(route), topologyId: route.topologyId }))
      try {
        show((await client.putRoutes(items, { ifUnchanged })).items, true)
      } catch (refusal) {
        if (!isConflict(refusal)) throw refusal
        setSaved((await client.routes()).items)
      }
    })
  return (
    <Form error={error} onSubmit={() => save(base)}>
      <fieldset class="stack" disabled={!mayAdmin}>
        <About text="A flight that names no topology takes the matching route with the most conditions.">
          <div class="row">
            {edited && (
              <button type="button" onClick={draft.discard}>
                Discard
              </button>
            )}
            <button type="button" onClick={add}>
              Add a route
            </button>
            <button type="submit" class="primary" disabled={busy || !edited || !!theirs}>
              Save routes
            </button>
          </div>
        </About>
        <Failure error={error} />
        {theirs && (
          <Conflict title="The routes have been changed since you began">
            <p>They now are:</p>
            <ul>
              {theirs.map((route, at) => (
                <li key={at}>{describe(route)}</li>
              ))}
              {theirs.length === 0 && <li>There are now no routes.</li>}
            </ul>
            <div class="row">
              <button type="button" onClick={() => save(theirs)}>
                Save mine over theirs
              </button>
              <button type="button" onClick={() => show(theirs, false)}>
                Drop mine and load theirs
              </button>
            </div>
          </Conflict>
        )}
        <DraftNotice of={draft} />
        {!edited && justSaved && <Notice tone="good" title="The routes are saved" />}
        {rows.length === 0 && (
          <Empty icon="fork" title="No routes yet">
            <p>Until there is one, such a flight flies solo.</p>
          </Empty>
        )}
        {rows.map(({ key, route }, at) => (
          <RouteRow
            key={key}
            {...{ route, at, topologyIds }}
            onChange={(next) => setRows(rows.with(at, { key, route: next }))}
            onRemove={() => setRows(rows.toSpliced(at, 1))}
          />
        ))}
      </fieldset>
    </Form>
  )
}

export function Routes(): VNode {
  const setup = useLoad(
    (client) => Promise.all([client.routes(), everyPage((page) => client.topologies(page))]),
    [],
  )
  return (
    <Await of={setup}>
      {([{ items }, topologies]) => (
        <RouteList loaded={items} topologyIds={topologies.map(({ id }) => id)} />
      )}
    </Await>
  )
}
