import { stringify } from 'yaml'
import { type StoredTopology, storedFields } from '../../contract/topology.ts'

/** The fields that a person writes, as a file to edit and push. */
export function topologyYaml(topology: StoredTopology): string {
  const written = Object.entries(topology).filter(([field]) => !Object.hasOwn(storedFields, field))
  const yaml = stringify(Object.fromEntries(written), (_, value) => value ?? undefined, {
    lineWidth: 0,
  })
  return `# version ${topology.version}\n${yaml}`
}
