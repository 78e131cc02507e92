import type { VNode } from 'preact'
import { everyPage } from '../../contract/paging.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { useLoad } from '../hooks.ts'
import { choiceOf, ownFirst } from '../launch/picker.tsx'
import { href, type Place, withParams } from '../router.ts'
import { useMay, useSession } from '../session.ts'
import { Tag } from '../ui/badge.tsx'
import { Icon } from '../ui/icon.tsx'
import { PageHead, Tabs } from '../ui/page.tsx'
import { Await, Empty } from '../ui/states.tsx'
import { editName } from './edit.ts'

export function TopologyTags({ topology }: { topology: StoredTopology }): VNode {
  return (
    <span class="row">
      <span class="mono">{topology.id}</span>
      <Tag>{topology.kind}</Tag>
      <Tag>{topology.preset ? 'preset' : `version ${topology.version}`}</Tag>
      {topology.locked && <Tag>locked</Tag>}
      {topology.archived && <Tag>archived</Tag>}
    </span>
  )
}

function TopologyCards({ topologies }: { topologies: StoredTopology[] }): VNode {
  const { drafts } = useSession()
  if (topologies.length === 0) {
    return (
      <Empty icon="topologies" title="There are none here">
        <p>Write a topology in YAML, or open a preset and copy it.</p>
      </Empty>
    )
  }
  return (
    <div class="choices wide">
      {topologies.map((topology) => {
        const { name, note, figures } = choiceOf(topology)
        return (
          <a key={topology.id} class="choice" href={href('topologies', topology.id)}>
            <strong>{name}</strong>
            <TopologyTags topology={topology} />
            {drafts.get(editName(topology.id)) && (
              <span class="warning">You have an unsaved edit</span>
            )}
            <span class="muted">{note}</span>
            <span class="mono">{figures}</span>
          </a>
        )
      })}
    </div>
  )
}

const TABS = new Map<string, (topology: StoredTopology) => boolean>([
  ['all', ({ archived }) => !archived],
  ['yours', ({ archived, preset }) => !archived && !preset],
  ['presets', ({ preset }) => preset],
  ['archived', ({ archived }) => archived],
])

export function TopologyList({ params: { show = 'all' } }: Place): VNode {
  const archived = show === 'archived'
  const all = useLoad(
    (client) => everyPage((page) => client.topologies({ ...page, archived })),
    [archived],
  )
  const inTab = (list: StoredTopology[]): StoredTopology[] =>
    list.filter((one) => TABS.get(show)?.(one)).sort(ownFirst)
  return (
    <>
      <PageHead title="Topologies" lead="The graphs of agents that a task can be given to.">
        {useMay('admin') && (
          <a class="button primary" href={href('new-topology')}>
            <Icon name="plus" />
            New topology
          </a>
        )}
      </PageHead>
      <Tabs
        label="Show"
        names={[...TABS.keys()]}
        current={show}
        to={(name) => withParams({ show: name })}
      />
      <Await of={all}>{(list) => <TopologyCards topologies={inTab(list)} />}</Await>
    </>
  )
}
