import { stringify } from 'yaml'
import { EXTENSION, type Topology, writtenOf } from '../contract/topology.ts'

export function yamlOf(topology: Topology): string {
  // A null field is one that is not set. Deeper down, as in a schema or an `x-` key, a null is a value.
  const filled = (fields: object): object =>
    Object.fromEntries(
      Object.entries(fields).filter(([name, value]) => value !== null || EXTENSION.test(name)),
    )
  return stringify(filled({ ...writtenOf(topology), nodes: topology.nodes.map(filled) }), {
    lineWidth: 0,
  })
}
