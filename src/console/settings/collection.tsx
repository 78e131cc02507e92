import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { FlightClient, RemoveOptions, SaveOptions } from '../../client/client.ts'
import type { Page, PageQuery } from '../../contract/fields.ts'
import { everyPage } from '../../contract/paging.ts'
import { useDraft } from '../drafts.ts'
import { useLoad } from '../hooks.ts'
import { useMay } from '../session.ts'
import { Conflict, isConflict } from '../ui/conflict.tsx'
import { Dialog, Opener } from '../ui/dialog.tsx'
import { faultAt } from '../ui/faults.ts'
import { type Bound, binder, TextField } from '../ui/form.tsx'
import { Facts } from '../ui/page.tsx'
import { Remove } from '../ui/remove.tsx'
import { Await } from '../ui/states.tsx'
import { Verbatim } from '../ui/verbatim.tsx'
import { About, type SettingRow, SettingTable } from './section.tsx'

type Values = Record<string, string | undefined>

/** A kind of named setting: how to list it, show it, edit it and delete it. */
export interface Kind<T> {
  noun: string
  about: string
  /** What follows from deleting one. */
  loss: string
  head: string[]
  list(client: FlightClient, page: PageQuery): Promise<Page<T>>
  /** An item as the text of its form, with its `name`. */
  valuesOf(item: T): Values & { name: string }
  cells(values: Values): ComponentChildren[]
  Fields(props: { bind(name: string): Bound }): VNode
  save(
    client: FlightClient,
    name: string,
    values: Values,
    options: SaveOptions<T>,
  ): Promise<unknown>
  remove(client: FlightClient, name: string, options: RemoveOptions<T>): Promise<unknown>
}

interface EditProps<T> {
  kind: Kind<T>
  /** Null for a new one. */
  item: T | null
  onClose(): void
}

function loadAll<T>(client: FlightClient, kind: Kind<T>): Promise<T[]> {
  return everyPage((page) => kind.list(client, page))
}

function Theirs<T>({ kind, item }: Pick<EditProps<T>, 'kind' | 'item'>): VNode {
  if (!item) return <Conflict title={`This ${kind.noun} has been deleted since you began`} />
  const { name: _name, ...values } = kind.valuesOf(item)
  const shown = Object.entries(values).map(([name, text]) => [
    name,
    text && <Verbatim key={name} text={text} />,
  ])
  return (
    <Conflict title={`This ${kind.noun} has been changed since you began`}>
      <p>It now is:</p>
      <Facts of={Object.fromEntries(shown)} />
    </Conflict>
  )
}

function Edit<T>({ kind, item, onClose }: EditProps<T>): VNode {
  // The draft holds what it began from, however long ago, and that guards its save.
  const [start] = useState({ read: item, values: (item ? kind.valuesOf(item) : {}) as Values })
  const [{ read, values }, keep, draft] = useDraft(`${kind.noun} ${start.values.name ?? ''}`, start)
  // What a refused save found in its way. It is on screen, so the next save may replace it.
  const [theirs, setTheirs] = useState<T | null>()
  const bind = binder(values, (next) => keep({ read, values: next }))
  const act = async (client: FlightClient): Promise<void> => {
    const name = values.name?.trim()
    if (!name) throw faultAt('name', 'A name cannot be blank.')
    try {
      await kind.save(client, name, values, { ifUnchanged: theirs === undefined ? read : theirs })
    } catch (error) {
      if (!isConflict(error)) throw error
      if (!item) throw faultAt('name', `There is already a ${kind.noun} named ${name}.`)
      const all = await loadAll(client, kind)
      setTheirs(all.find((one) => kind.valuesOf(one).name === name) ?? null)
      throw new Error('Nothing was saved.')
    }
  }
  return (
    <Dialog
      title={item ? `Edit ${start.values.name}` : `New ${kind.noun}`}
      verb={theirs === undefined ? 'Save' : 'Save mine over theirs'}
      act={act}
      draft={draft}
      onClose={onClose}
    >
      {!item && <TextField label="Name" required {...bind('name')} />}
      <kind.Fields bind={bind} />
      {theirs !== undefined && <Theirs kind={kind} item={theirs} />}
    </Dialog>
  )
}

export function Collection<T>({ kind }: { kind: Kind<T> }): VNode {
  const all = useLoad((client) => loadAll(client, kind), [])
  const { reload } = all
  const mayAdmin = useMay('admin')
  const row = (item: T): SettingRow => {
    const values = kind.valuesOf(item)
    const { name } = values
    const actions = mayAdmin && (
      <>
        <Opener label="Edit" onClosed={reload}>
          {(onClose) => <Edit {...{ kind, item, onClose }} />}
        </Opener>
        <Remove
          label="Delete"
          name={name}
          reload={reload}
          act={(client, force) =>
            kind.remove(client, name, { ifUnchanged: item, force }).then(reload)
          }
        >
          {kind.loss}
        </Remove>
      </>
    )
    return { key: name, name, cells: kind.cells(values), actions }
  }
  return (
    <>
      <About text={kind.about}>
        {mayAdmin && (
          <Opener class="primary" label={`New ${kind.noun}`} onClosed={reload}>
            {(onClose) => <Edit {...{ kind, onClose }} item={null} />}
          </Opener>
        )}
      </About>
      <Await of={all}>
        {(items) => (
          <SettingTable noun={kind.noun} head={['Name', ...kind.head]} rows={items.map(row)} />
        )}
      </Await>
    </>
  )
}
