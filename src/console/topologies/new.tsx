import type { VNode } from 'preact'
import { yamlOf } from '../../client/topology-yaml.ts'
import { useDraft } from '../drafts.ts'
import { useAction, useLoad } from '../hooks.ts'
import { go, href, type Place } from '../router.ts'
import { useMay } from '../session.ts'
import { PageHead } from '../ui/page.tsx'
import { Await, Failure, Needs } from '../ui/states.tsx'
import { Editor } from './editor.tsx'
import { STARTER } from './starter.ts'

function NewTopologyForm({ from, start }: { from: string; start: string }): VNode {
  const [text, setText, { discard }] = useDraft(`new topology ${from}`, start)
  const { run, busy, error } = useAction()
  const mayAdmin = useMay('admin')
  const save = (): Promise<void> =>
    run(async (client) => {
      const { id } = await client.createTopology(text)
      discard()
      go(href('topologies', id))
    })
  return (
    <>
      <PageHead title="New topology" lead="Write YAML or JSON. The graph follows as you type.">
        <button type="button" class="primary" disabled={busy || !mayAdmin} onClick={save}>
          Save
        </button>
      </PageHead>
      {!mayAdmin && <Needs scope="admin" to="save a topology" />}
      <Failure error={error} />
      <Editor text={text} onText={setText} />
    </>
  )
}

export function NewTopology({ params: { from = '' } }: Place): VNode {
  const start = useLoad(
    async (client) => {
      if (!from) return STARTER
      const original = await client.topology(from)
      return yamlOf({ ...original, id: `${from}-copy`, name: `${original.name} (copy)` })
    },
    [from],
  )
  return <Await of={start}>{(text) => <NewTopologyForm from={from} start={text} />}</Await>
}
