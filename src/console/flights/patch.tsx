import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { fileSize } from '../../client/amounts.ts'
import type { FlightClient } from '../../client/client.ts'
import type { FlightNode } from '../../contract/node.ts'
import type { Patch } from '../../contract/patch.ts'
import { useLoad } from '../hooks.ts'
import { Diff, TextDiff } from '../ui/diff.tsx'
import { type DiffFile, splitDiffs } from '../ui/diff-files.ts'
import { interdiff } from '../ui/interdiff.ts'
import { Await } from '../ui/states.tsx'
import { Download } from '../ui/text.tsx'
import { Verbatim } from '../ui/verbatim.tsx'

const decoded = (bytes: Uint8Array): string => new TextDecoder().decode(bytes)

/** An output without the diff that a runner attached beside its patch, which leaves out large files. */
export function replyOf(made: Pick<FlightNode, 'output' | 'patch'>): string {
  const output = made.output ?? ''
  if (!made.patch?.bytes) return output
  const attached = [...output.matchAll(/^(`{3,})diff\ndiff --git /gm)].at(-1)
  const isLast = attached && output.trimEnd().endsWith(`\n${attached[1]}`)
  return isLast ? output.slice(0, attached.index) : output
}

interface Props {
  flightId: string
  /** Without one, it is the patch of the flight's output. */
  nodeId?: string
  patch: Patch
}

function Loaded({ bytes, name, patch }: { bytes: Uint8Array; name: string; patch: Patch }): VNode {
  return (
    <>
      <div class="row spread">
        <span class="mono muted">{`Patch of ${fileSize(patch.bytes)}, on ${patch.base.slice(0, 7)}`}</span>
        <Download text={bytes} name={name} label="Download the patch" />
      </div>
      <Verbatim text={useMemo(() => decoded(bytes), [bytes])} />
    </>
  )
}

/** The stored patch: all that `flight apply` would write. */
export function PatchView({ flightId, nodeId, patch }: Props): VNode {
  const bytes = useLoad((client) => client.patch(flightId, { node: nodeId }), [patch.hash])
  const name = `${[flightId, nodeId].filter(Boolean).join('.')}.patch`
  return (
    <div class="stack patch">
      <Await of={bytes}>{(value) => <Loaded bytes={value} {...{ name, patch }} />}</Await>
    </div>
  )
}

interface ChangeProps {
  flightId: string
  before: FlightNode
  after: FlightNode
}

function PatchChange({ flightId, before, after }: ChangeProps): VNode {
  const filesOf = async (client: FlightClient, node: FlightNode): Promise<DiffFile[]> => {
    if (!node.patch?.bytes) return []
    const text = decoded(await client.patch(flightId, { node: node.nodeId }))
    return splitDiffs(text).filter(Array.isArray).flat()
  }
  const changed = useLoad(
    async (client) =>
      interdiff(...(await Promise.all([filesOf(client, before), filesOf(client, after)]))),
    [before.nodeId, after.nodeId],
  )
  return (
    <Await of={changed}>
      {(files) =>
        files.length > 0 ? <Diff files={files} /> : <p class="muted">No file differs.</p>
      }
    </Await>
  )
}

function comparable({ contract, data, output }: FlightNode): string {
  return contract === 'schema' ? JSON.stringify(data, null, 2) : (output ?? '')
}

/** How one node's work differs from an earlier one's: in the files if both made a patch. */
export function WorkChange(props: ChangeProps): VNode {
  const { before, after } = props
  if (after.patch && after.patch.base === before.patch?.base) return <PatchChange {...props} />
  const name = `${before.nodeId} → ${after.nodeId}`
  return <TextDiff before={comparable(before)} after={comparable(after)} name={name} />
}
