import { stringify } from 'yaml'
import { storedFields, type Topology } from '../contract/topology.ts'

/** A topology as its author would write it, without the fields that the engine adds. */
export function yamlOf(topology: Topology): string {
  const written = Object.entries(topology).filter(([name]) => !Object.hasOwn(storedFields, name))
  return stringify(Object.fromEntries(written), (_, value) => value ?? undefined, { lineWidth: 0 })
}
