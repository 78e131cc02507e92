import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { everyPage } from '../../contract/paging.ts'
import type { Route } from '../../contract/settings.ts'
import { useDraft } from '../drafts.ts'
import { useAction, useLoad } from '../hooks.ts'
import { useMay } from '../session.ts'
import { Conflict, isConflict } from '../ui/conflict.tsx'
import { binder, Form, SelectField } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Await, Empty, Failure, Notice } from '../ui/states.tsx'
import { TagFields, tagsOf } from '../ui/tag-fields.tsx'

/** An edit remembers the table that it began on, however long ago, and that guards its save. */
interface Edit {
  routes: Route[]
  base: Route[]
}

function describe({ topologyId, ...tags }: Route): string {
  const conditions = Object.entries(tags).flatMap(([name, tag]) => (tag ? `${name} ${tag}` : []))
  return `${conditions.join(', ') || 'every flight'} → ${topologyId}`
}

function RouteList({ loaded, topologyIds }: { loaded: Route[]; topologyIds: string[] }): VNode {
  const [saved, setSaved] = useState(loaded)
  const [edited, setEdit, { discard }] = useDraft<Edit | null>('routes', null)
  const [theirs, setTheirs] = useState<Route[]>()
  const [justSaved, setJustSaved] = useState(false)
  const { routes, base } = edited ?? { routes: saved, base: saved }
  const setRoutes = (next: Route[]): void => setEdit({ routes: next, base })
  const show = (stored: Route[], isOurs: boolean): void => {
    setSaved(stored)
    setJustSaved(isOurs)
    setTheirs(undefined)
    discard()
  }
  const { run, busy, error } = useAction()
  const mayAdmin = useMay('admin')
  const save = (ifUnchanged: Route[]): Promise<void> =>
    run(async (client) => {
      const items = routes.map((route) => ({ ...tagsOf(route), topologyId: route.topologyId }))
      try {
        show((await client.putRoutes(items, { ifUnchanged })).items, true)
      } catch (refusal) {
        if (!isConflict(refusal)) throw refusal
        setTheirs((await client.routes()).items)
      }
    })
  return (
    <Form error={error} onSubmit={() => save(base)}>
      <fieldset class="stack" disabled={!mayAdmin}>
        <div class="row spread">
          <p class="muted">
            A flight that names no topology takes the matching route with the most conditions.
          </p>
          <div class="row">
            <button type="button" onClick={() => setRoutes([...routes, { topologyId: '' }])}>
              Add a route
            </button>
            <button type="submit" class="primary" disabled={busy || !edited}>
              Save routes
            </button>
          </div>
        </div>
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
        {!edited && justSaved && <Notice tone="good" title="The routes are saved" />}
        {routes.length === 0 && (
          <Empty icon="fork" title="No routes yet">
            <p>Until there is one, such a flight flies solo.</p>
          </Empty>
        )}
        {routes.map((route, at) => {
          const bind = binder(route, (next) => setRoutes(routes.with(at, next)), `items[${at}].`)
          return (
            <div key={at} class="card route">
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
              <button
                type="button"
                class="quiet"
                title={`Remove route ${at + 1}`}
                onClick={() => setRoutes(routes.toSpliced(at, 1))}
              >
                <Icon name="close" />
              </button>
            </div>
          )
        })}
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
