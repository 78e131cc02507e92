import type { VNode } from 'preact'
import type { StoredTopology } from '../../contract/topology.ts'
import { useAction } from '../hooks.ts'
import { go, href } from '../router.ts'
import { useMay } from '../session.ts'
import { isConflict } from '../ui/conflict.tsx'
import { TextDiff } from '../ui/diff.tsx'
import { Failure, Notice } from '../ui/states.tsx'
import { Editor } from './editor.tsx'
import { type History, TopologyHead } from './head.tsx'
import { textOf } from './text.ts'
import { Versions } from './versions.tsx'

/** One version as it was saved, which no draft can hide, and what it changed. */
export function SavedVersion(props: History & { shown: StoredTopology }): VNode {
  const { latest, versions, shown, refresh } = props
  const { id, version } = shown
  const { run, busy, error } = useAction()
  const mayEdit = useMay('admin') && !latest.preset
  const isOld = version !== latest.version
  const before = versions.find((one) => one.version < version)
  const restore = (): Promise<void> =>
    run(async (client) => {
      try {
        refresh(await client.updateTopology(id, textOf(shown), latest))
        go(href('topologies', id))
      } catch (refusal) {
        if (isConflict(refusal)) refresh()
        throw refusal
      }
    })
  return (
    <>
      <TopologyHead {...{ latest, shown }}>
        <a class="button" href={href('topologies', id)}>
          {mayEdit ? 'Edit' : 'Open'} the latest
        </a>
        {mayEdit && isOld && (
          <button type="button" class="primary" disabled={busy} onClick={restore}>
            Restore
          </button>
        )}
      </TopologyHead>
      <Failure error={error} />
      {isOld && <Notice title={`This is version ${version}. The latest is ${latest.version}.`} />}
      {before && (
        <TextDiff
          name={`What version ${version} changed`}
          before={textOf(before)}
          after={textOf(shown)}
        />
      )}
      <Editor text={textOf(shown)} readOnly>
        {!latest.preset && <Versions versions={versions} shown={shown} />}
      </Editor>
    </>
  )
}
