import * as z from 'zod'
import { storedFields, Topology } from './topology.ts'

/** The JSON Schema of a topology file, for editors. */
export function topologyJsonSchema(): object {
  const file = Topology.extend({
    ...z.object(storedFields).partial().shape,
    $schema: z.string().optional(),
  })
  return {
    ...z.toJSONSchema(file, { target: 'draft-7' }),
    title: 'Flight topology',
    patternProperties: { '^x-': { description: 'Ignored. A place for YAML anchors.' } },
  }
}
