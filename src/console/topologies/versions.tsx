import type { VNode } from 'preact'
import type { StoredTopology } from '../../contract/topology.ts'
import { href } from '../router.ts'
import { useSome, When } from '../ui/page.tsx'

interface Props {
  versions: StoredTopology[]
  shown?: StoredTopology
}

export function Versions({ versions, shown }: Props): VNode {
  const [some, more] = useSome(versions, 6)
  return (
    <nav class="card versions" aria-label="Versions">
      <h3>Versions</h3>
      {some.map(({ id, version, author, updatedAt }) => (
        <a
          key={version}
          href={href('topologies', id, { version: `${version}` })}
          aria-current={version === shown?.version}
        >
          <span class="mono">v{version}</span>
          <span>{author && `by ${author}`}</span>
          <When at={updatedAt} />
        </a>
      ))}
      {more}
    </nav>
  )
}
