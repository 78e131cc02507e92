import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { everyPage } from '../../contract/paging.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { useLoad } from '../hooks.ts'
import { href, type Place } from '../router.ts'
import { Await, Empty } from '../ui/states.tsx'
import { SavedVersion } from './saved-version.tsx'
import { WorkingCopy } from './working-copy.tsx'

/** The latest version with one's own edit laid over it, or at `?version=` one version as it was saved. */
export function TopologyView({ id, params }: Place): VNode {
  const history = useLoad(
    (client) =>
      Promise.all([client.topology(id), everyPage((page) => client.topologyVersions(id, page))]),
    [id],
  )
  const [saved, setSaved] = useState<StoredTopology>()
  const refresh = (made?: StoredTopology): void => {
    setSaved(made)
    history.reload()
  }
  return (
    <Await of={history}>
      {([loaded, versions]) => {
        const latest = saved && saved.version > loaded.version ? saved : loaded
        const shared = { latest, versions, refresh }
        if (!params.version)
          return <WorkingCopy {...shared} justSaved={latest.version === saved?.version} />
        const shown = [latest, ...versions].find(({ version }) => `${version}` === params.version)
        if (shown) return <SavedVersion key={shown.version} {...shared} shown={shown} />
        return (
          <Empty icon="topologies" title={`${id} has no version ${params.version}`}>
            <a href={href('topologies', id)}>Open the latest, version {latest.version}</a>
          </Empty>
        )
      }}
    </Await>
  )
}
