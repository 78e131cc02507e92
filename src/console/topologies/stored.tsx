import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { yamlOf } from '../../client/topology-yaml.ts'
import type { TopologyState } from '../../contract/etags.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { useDraft } from '../drafts.ts'
import { useAction } from '../hooks.ts'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { Conflict, isConflict } from '../ui/conflict.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead } from '../ui/page.tsx'
import { Remove } from '../ui/remove.tsx'
import { Failure, Needs, Notice } from '../ui/states.tsx'
import { Editor } from './editor.tsx'
import { TopologyTags } from './list.tsx'
import { Versions } from './versions.tsx'

interface Props {
  latest: StoredTopology
  shown: StoredTopology
  versions: StoredTopology[]
  /** Shows the latest version, which is `saved` if this page has just made it. */
  refresh(saved?: StoredTopology): void
  justSaved: boolean
}

export function Stored({ latest, shown, versions, refresh, justSaved }: Props): VNode {
  const { id } = latest
  const saved = useMemo(() => shown.yaml ?? yamlOf(shown), [shown])
  const old = shown.version !== latest.version
  // The edit remembers the version that it began on, however long ago, and that guards the save.
  const [edit, setEdit, { discard }] = useDraft(`topology ${old ? shown.version : 0} ${id}`, {
    text: saved,
    base: { version: latest.version, archived: latest.archived },
  })
  // What a refused save found in its way. Only that may then be saved over.
  const [theirs, setTheirs] = useState<StoredTopology>()
  const { run, busy, error } = useAction()
  const [mayFly, mayAdmin] = [useMay('fly'), useMay('admin')]
  const editable = mayAdmin && !latest.preset
  const changed = edit.text !== saved
  const showLatest = (made?: StoredTopology): void => {
    discard()
    setTheirs(undefined)
    go(href('topologies', id))
    refresh(made)
  }
  const save = (base: TopologyState): Promise<void> =>
    run(async (client) => {
      try {
        showLatest(await client.updateTopology(id, edit.text, base))
      } catch (refusal) {
        if (!isConflict(refusal)) throw refusal
        setTheirs(await client.topology(id))
      }
    })
  const lead = (
    <>
      <TopologyTags topology={shown} />
      <span role="status">
        {changed ? <Tag>unsaved</Tag> : justSaved && !old && <Status of="saved" />}
      </span>
      <a href={href('flights', '', { topologyId: id })}>Its flights</a>
    </>
  )
  return (
    <>
      <PageHead title={shown.name} lead={lead}>
        {editable && !latest.archived && (
          <Remove
            label="Archive"
            name={id}
            reload={() => refresh()}
            act={(client, force) =>
              client
                .archiveTopology(id, { ifUnchanged: latest, force })
                .then(() => go(href('topologies')))
            }
          >
            It can no longer be launched. Its versions and its flights stay readable.
          </Remove>
        )}
        {mayAdmin && (
          <a class="button" href={href('new-topology', '', { from: id })}>
            Copy
          </a>
        )}
        {mayFly && !latest.archived && (
          <a class="button" href={href('launch', '', { topology: id })}>
            <Icon name="launch" />
            Fly it
          </a>
        )}
        {changed && (
          <button type="button" onClick={discard}>
            Discard
          </button>
        )}
        {editable && (
          <button
            type="button"
            class="primary"
            disabled={busy || !(changed || old || latest.archived)}
            onClick={() => save(edit.base)}
          >
            {old || latest.archived ? 'Restore' : 'Save'}
          </button>
        )}
      </PageHead>
      {theirs && (
        <Conflict
          title={`Somebody else has ${theirs.archived ? 'archived' : 'saved'} this since you began`}
        >
          <p>Their version stays in the history either way.</p>
          <div class="row">
            <button type="button" onClick={() => save(theirs)}>
              {theirs.archived ? 'Restore it with my edit' : 'Save mine over theirs'}
            </button>
            <button type="button" onClick={() => showLatest()}>
              Drop mine and load theirs
            </button>
          </div>
        </Conflict>
      )}
      <Failure error={error} />
      {old && (
        <Notice
          title={`This is version ${shown.version}. Flights now use version ${latest.version}.`}
        />
      )}
      {latest.preset && <Notice title="A preset is read-only. Copy it to make your own." />}
      {!mayAdmin && !latest.preset && <Needs scope="admin" to="edit it" />}
      <Editor
        text={edit.text}
        readOnly={!editable || busy}
        onText={(text) => setEdit({ ...edit, text })}
      >
        {!latest.preset && <Versions versions={versions} shown={shown} />}
      </Editor>
    </>
  )
}
