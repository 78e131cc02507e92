import * as z from 'zod'
import { boundedList } from './fields.ts'
import { LIMITS } from './limits.ts'
import { StoredTopology } from './topology.ts'

export const TopologyFile = z.strictObject({
  name: z.string().max(1000).optional().describe('What its faults give as their `file`.'),
  text: z.string().describe('JSON or YAML.'),
  replaces: z
    .object({ version: z.int(), archived: z.boolean().optional() })
    .optional()
    .describe('If the file differs from the stored topology, that must be in this state.'),
})
export type TopologyFile = z.infer<typeof TopologyFile>

export const PushRequest = z
  .strictObject({ files: boundedList('files', TopologyFile, LIMITS.pushedFiles) })
  .meta({ id: 'PushRequest' })

export const Pushed = z
  .object({
    items: z
      .array(
        z.object({
          file: z.string().optional(),
          change: z.enum(['created', 'updated', 'unchanged']),
          topology: StoredTopology,
        }),
      )
      .describe('Each comes after those that it uses.'),
  })
  .meta({ id: 'Pushed' })
export type Pushed = z.infer<typeof Pushed>
