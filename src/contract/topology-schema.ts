import * as z from 'zod'
import { Edge, EXTENSION, NodeDefinition, storedFields, Topology } from './topology.ts'

/** The JSON Schema of a topology file, for editors. */
export function topologyJsonSchema(): object {
  const file = Topology.extend({
    ...z.object(storedFields).partial().shape,
    $schema: z.string().optional(),
  })
  const schema = z.toJSONSchema(file, {
    target: 'draft-7',
    override: ({ zodSchema, jsonSchema }) => {
      if ([file, NodeDefinition, Edge].some((holder) => holder === zodSchema))
        jsonSchema.patternProperties = {
          [EXTENSION.source]: { description: 'Your own. It is kept.' },
        }
    },
  })
  return { ...schema, title: 'Flight topology' }
}
