import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { StoredTopology } from '../../contract/topology.ts'
import { useSession } from '../session.ts'
import { Conflict } from '../ui/conflict.tsx'
import { TextDiff } from '../ui/diff.tsx'
import type { Edit } from './edit.ts'
import type { History } from './head.tsx'
import { merged, textOf } from './text.ts'

interface Props extends Pick<History, 'latest' | 'versions'> {
  edit: Edit
  /** Goes on with this text, as an edit of the latest version. */
  onMerge(text: string): void
  onReplace(): void
  onDrop(): void
}

function whoSaved(versions: StoredTopology[], myKeyId: string): string {
  const names = versions.map(({ author = 'somebody', authorKeyId }) =>
    authorKeyId === myKeyId ? 'you' : author,
  )
  return new Intl.ListFormat('en').format(new Set(names))
}

/** An edit that began on a version that is no longer the latest, beside what has happened since. */
export function BothSides({ latest, versions, edit, onMerge, onReplace, onDrop }: Props): VNode {
  const { me } = useSession()
  const { base, baseText, text } = edit
  const theirs = textOf(latest)
  const newer = versions.filter(({ version }) => version > base.version)
  const both = useMemo(() => merged(baseText, text, theirs), [baseText, text, theirs])
  const isNewer = latest.version > base.version
  const saves = newer.length > 1 ? `${newer.length} versions` : `version ${latest.version}`
  const happened = [
    isNewer && `${whoSaved(newer, me.keyId)} saved ${saves}`,
    latest.archived && 'it was archived',
  ]
  return (
    <Conflict title={`Since this edit began, ${happened.filter(Boolean).join(', and ')}`}>
      <div class="columns">
        {isNewer && (
          <TextDiff
            name={`Saved: version ${base.version} to ${latest.version}`}
            before={baseText}
            after={theirs}
          />
        )}
        <TextDiff name={`Your edit of version ${base.version}`} before={baseText} after={text} />
      </div>
      {both === undefined && <p>Both change the same lines, so they cannot be merged.</p>}
      <div class="row">
        {isNewer && both !== undefined && (
          <button type="button" onClick={() => onMerge(both)}>
            Merge both in the editor
          </button>
        )}
        <button type="button" onClick={onReplace}>
          {latest.archived ? 'Restore it with my edit' : `Save mine over version ${latest.version}`}
        </button>
        <button type="button" onClick={onDrop}>
          Drop my edit
        </button>
      </div>
    </Conflict>
  )
}
