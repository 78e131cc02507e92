import type { FlightClient } from '../../client/client.ts'
import { pinOf } from '../../contract/pin.ts'
import type { StoredTopology } from '../../contract/topology.ts'

/**
 * The versions named as `ID@VERSION` by a launch of `root`, or by anything that it uses, each
 * under that name. No list has them.
 */
export async function loadPinned(
  client: FlightClient,
  root: string | undefined,
  listed: StoredTopology[],
): Promise<StoredTopology[]> {
  const found: StoredTopology[] = []
  const names = new Set(root ? [root] : [])
  for (const name of names) {
    let topology = listed.find(({ id }) => id === name)
    if (!topology && pinOf(name)) {
      topology = await client.topology(name)
      found.push({ ...topology, id: name, name: `${topology.name}, version ${topology.version}` })
    }
    for (const { use } of topology?.nodes ?? []) if (use) names.add(use)
  }
  return found
}
