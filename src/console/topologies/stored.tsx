import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { yamlOf } from '../../client/topology-yaml.ts'
import { Problem } from '../../contract/problem.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { useAction, useDraft, useUnsaved } from '../hooks.ts'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { Confirm } from '../ui/dialog.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead } from '../ui/page.tsx'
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
  const saved = useMemo(() => yamlOf(shown), [shown])
  const old = shown.version !== latest.version
  // The edit remembers the version that it began on, however long ago, and that guards the save.
  const [edit, setEdit, discard] = useDraft(`topology ${old ? shown.version : 0} ${id}`, {
    text: saved,
    base: latest.version,
  })
  const { run, busy, error } = useAction()
  const [mayFly, mayAdmin] = [useMay('fly'), useMay('admin')]
  const editable = mayAdmin && !latest.preset
  const changed = edit.text !== saved
  useUnsaved(changed)
  const showLatest = (made?: StoredTopology): void => {
    discard()
    go(href('topologies', id))
    refresh(made)
  }
  const save = (base?: number): Promise<void> =>
    run(async (client) => {
      const version = base ?? (await client.topology(id)).version
      showLatest(await client.updateTopology(id, edit.text, version))
    })
  const overtaken =
    error instanceof Problem && ['version_mismatch', 'edit_conflict'].includes(error.code)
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
          <Confirm
            label="Archive"
            title={`Archive ${id}?`}
            verb="Archive it"
            act={(client) => client.archiveTopology(id).then(() => go(href('topologies')))}
          >
            It can no longer be launched. Its versions and its flights stay readable.
          </Confirm>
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
      {overtaken ? (
        <Notice tone="bad" title="Somebody else has saved this since you began">
          <p>Your edit is still here, unsaved. Their version stays in the history either way.</p>
          <div class="row">
            <button type="button" onClick={() => save()}>
              Save mine over theirs
            </button>
            <button type="button" onClick={() => showLatest()}>
              Drop mine and load theirs
            </button>
          </div>
        </Notice>
      ) : (
        <Failure error={error} />
      )}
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
