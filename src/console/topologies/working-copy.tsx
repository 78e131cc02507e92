import type { VNode } from 'preact'
import { useEffect, useMemo } from 'preact/hooks'
import { type TopologyState, topologyEtag } from '../../contract/etags.ts'
import { useDraft } from '../drafts.ts'
import { useAction } from '../hooks.ts'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { Status, Tag } from '../ui/badge.tsx'
import { isConflict } from '../ui/conflict.tsx'
import { Confirm } from '../ui/dialog.tsx'
import { TextDiff } from '../ui/diff.tsx'
import { Form } from '../ui/form.tsx'
import { Fold } from '../ui/page.tsx'
import { Remove } from '../ui/remove.tsx'
import { Failure, Needs, Notice } from '../ui/states.tsx'
import { BothSides } from './both-sides.tsx'
import { type Edit, editName } from './edit.ts'
import { Editor } from './editor.tsx'
import { type History, TopologyHead } from './head.tsx'
import { textOf } from './text.ts'
import { Versions } from './versions.tsx'

export function WorkingCopy(props: History & { justSaved: boolean }): VNode {
  const { latest, versions, refresh, justSaved } = props
  const { id, version, archived } = latest
  const saved = useMemo(() => textOf(latest), [latest])
  const fresh: Edit = { text: saved, base: { version, archived }, baseText: saved }
  const [kept, setEdit, draft] = useDraft(editName(id), fresh)
  const { run, busy, error } = useAction()
  const mayAdmin = useMay('admin')
  const mayEdit = mayAdmin && !latest.preset
  const isEdited = mayEdit && kept.text !== saved
  // A save whose answer was lost leaves a draft that is the saved text.
  useEffect(() => {
    if (draft.isKept && kept.text === saved) draft.discard()
  }, [draft.revision, saved])
  const edit = isEdited ? kept : fresh
  const isOvertaken = topologyEtag(edit.base) !== topologyEtag(latest)
  const save = (base: TopologyState): Promise<void> =>
    run(async (client) => {
      try {
        refresh(await client.updateTopology(id, edit.text, base))
        draft.discard()
      } catch (refusal) {
        if (!isConflict(refusal)) throw refusal
        refresh()
      }
    })
  const type = (text: string): void => setEdit(text === edit.baseText ? fresh : { ...edit, text })
  const status = isEdited ? <Tag>unsaved</Tag> : justSaved && <Status of="saved" />
  return (
    <>
      <TopologyHead {...{ latest, isEdited, status }} shown={latest}>
        {mayEdit && !archived && (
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
        {isEdited && (
          <Confirm
            label="Discard"
            title="Discard your edit?"
            verb="Discard it"
            act={async () => draft.discard()}
          >
            The editor goes back to version {version}.
          </Confirm>
        )}
        {mayEdit && (
          <button
            type="button"
            class="primary"
            disabled={busy || isOvertaken || !(isEdited || archived)}
            onClick={() => save(edit.base)}
          >
            {archived ? 'Restore' : 'Save'}
          </button>
        )}
      </TopologyHead>
      {isOvertaken && (
        <BothSides
          {...{ latest, versions, edit }}
          onMerge={(text) => setEdit({ ...fresh, text })}
          onReplace={() => save(latest)}
          onDrop={draft.discard}
        />
      )}
      {latest.preset && <Notice title="A preset is read-only. Copy it to make your own." />}
      {!mayAdmin && !latest.preset && <Needs scope="admin" to="edit it" />}
      <Form class="stack" error={error} onSubmit={() => save(edit.base)}>
        <Failure error={error} />
        <Editor text={edit.text} readOnly={!mayEdit || busy} onText={type}>
          {isEdited && !isOvertaken && (
            <Fold summary="Your unsaved changes">
              <TextDiff name={`From version ${version}`} before={saved} after={edit.text} />
            </Fold>
          )}
          {!latest.preset && <Versions versions={versions} />}
        </Editor>
      </Form>
    </>
  )
}
