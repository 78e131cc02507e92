import type { VNode } from 'preact'
import { everyPage } from '../../contract/paging.ts'
import { useDraft } from '../drafts.ts'
import { useAction, useLoad } from '../hooks.ts'
import { go, href, type Place } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { DraftNotice } from '../ui/draft-notice.tsx'
import { Form } from '../ui/form.tsx'
import { PageHead } from '../ui/page.tsx'
import { Await, Failure, Needs } from '../ui/states.tsx'
import { type Edit, editName } from './edit.ts'
import { Editor } from './editor.tsx'
import { STARTER } from './starter.ts'
import { copyOf, textOf } from './text.ts'

interface Props {
  /** What it is a copy of, in words. Each has a draft of its own. */
  origin: string
  start: string
}

function NewTopologyForm({ origin, start }: Props): VNode {
  const [text, setText, draft] = useDraft(`new topology ${origin}`, start)
  const { run, busy, error } = useAction()
  const mayAdmin = useMay('admin')
  const save = (): Promise<void> =>
    run(async (client) => {
      const { id } = await client.createTopology(text)
      draft.discard()
      go(href('topologies', id))
    })
  const lead = origin ? `A copy of ${origin}.` : 'Write YAML or JSON.'
  return (
    <Form class="stack" error={error} onSubmit={save}>
      <PageHead title="New topology" lead={`${lead} The graph follows as you type.`}>
        <button type="submit" class="primary" disabled={busy || !mayAdmin}>
          Save
        </button>
      </PageHead>
      {!mayAdmin && <Needs scope="admin" to="save a topology" />}
      <DraftNotice of={draft} />
      <Failure error={error} />
      <Editor text={text} readOnly={busy} onText={setText} />
    </Form>
  )
}

/** From the starter, from a version of another topology, or from one's own unsaved edit of it. */
export function NewTopology({ params: { from, version, edited } }: Place): VNode {
  const { drafts } = useSession()
  const start = useLoad(
    async (client): Promise<Props> => {
      if (!from) return { origin: '', start: STARTER }
      const [original, all] = await Promise.all([
        client.topology(from, { version: version ? Number(version) : undefined }),
        everyPage((page) => client.topologies({ ...page, archived: true })),
      ])
      const edit = edited ? (drafts.get(editName(from))?.value as Edit | undefined) : undefined
      const saved = original.preset ? from : `version ${original.version} of ${from}`
      const takenIds = all.map(({ id }) => id)
      return {
        origin: edit ? `your unsaved edit of ${from}` : saved,
        start: copyOf(edit?.text ?? textOf(original), original, takenIds),
      }
    },
    [from, version, edited],
  )
  return <Await of={start}>{(props) => <NewTopologyForm {...props} />}</Await>
}
