import type { ComponentChildren, VNode } from 'preact'
import { pinned } from '../../contract/pin.ts'
import type { StoredTopology } from '../../contract/topology.ts'
import { href } from '../router.ts'
import { useMay } from '../session.ts'
import { Icon } from '../ui/icon.tsx'
import { PageHead } from '../ui/page.tsx'
import { TopologyTags } from './list.tsx'

export interface History {
  latest: StoredTopology
  /** Newest first. */
  versions: StoredTopology[]
  /** Loads it again. `saved` is the version that this page has just made, if it has. */
  refresh(saved?: StoredTopology): void
}

interface Props {
  latest: StoredTopology
  shown: StoredTopology
  /** What is on screen is an unsaved edit. */
  isEdited?: boolean
  status?: ComponentChildren
  children: ComponentChildren
}

/** Copy takes what is on screen. Only a saved version can fly, so Fly names it where they differ. */
export function TopologyHead({ latest, shown, isEdited, status, children }: Props): VNode {
  const { id, version } = shown
  const isOld = version !== latest.version
  const [mayFly, mayAdmin] = [useMay('fly'), useMay('admin')]
  const copy = isEdited ? { edited: 'true' } : { version: shown.preset ? undefined : `${version}` }
  const lead = (
    <>
      <TopologyTags topology={{ ...shown, archived: latest.archived }} />
      <span role="status">{status}</span>
      <a href={href('flights', '', { topologyId: id })}>Its flights</a>
    </>
  )
  return (
    <PageHead title={shown.name} lead={lead}>
      {mayAdmin && (
        <a class="button" href={href('new-topology', '', { from: id, ...copy })}>
          Copy
        </a>
      )}
      {mayFly && !latest.archived && (
        <a class="button" href={href('launch', '', { topology: isOld ? pinned(shown) : id })}>
          <Icon name="launch" />
          {isEdited || isOld ? `Fly saved version ${version}` : 'Fly it'}
        </a>
      )}
      {children}
    </PageHead>
  )
}
