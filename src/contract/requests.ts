import * as z from 'zod'
import { FLIGHT_ID } from '../util/ids.ts'
import { quote } from '../util/suggest.ts'
import { byteLength } from '../util/text.ts'
import { Rounds } from './control.ts'
import {
  boundedList,
  counted,
  filledText,
  Id,
  jsonObject,
  ModelName,
  Name,
  NodeId,
  PageQuery,
  sizeLimit,
} from './fields.ts'
import { FlightStatus, Verdict } from './flight.ts'
import { LIMITS } from './limits.ts'
import { Vote } from './outputs.ts'
import { PriorityTag, Tags } from './settings.ts'
import { Source } from './source.ts'
import { Tag } from './tags.ts'
import { BindingInput, lengthFields, SourceMode, ToolNames, UserSchema } from './topology.ts'

export { Source }

const Sources = boundedList('sources', Source, LIMITS.sources)
  .refine(
    (all) => all.reduce((sum, { text }) => sum + byteLength(text), 0) <= LIMITS.allSourcesBytes,
    sizeLimit('The total of all sources', LIMITS.allSourcesBytes),
  )
  .superRefine((all, context) => {
    const seen = new Set<string>()
    for (const [at, { id }] of all.entries()) {
      if (seen.has(id))
        context.addIssue({
          code: 'custom',
          path: [at, 'id'],
          message: `${quote(id)} is used twice.`,
        })
      seen.add(id)
    }
  })

const Metadata = jsonObject('Metadata', LIMITS.metadataBytes, 16)

const Seats = counted('seats', LIMITS.nodes, z.record(Name, BindingInput)).describe(
  'Bindings by seat name.',
)
export type Seats = z.output<typeof Seats>

const Budget = z.number().positive().describe('A hard ceiling on spend, in US dollars.')

const FlightId = z.string().regex(FLIGHT_ID, 'Give the whole id of a flight.')

const launchFields = {
  task: filledText('The task', LIMITS.taskBytes),
  continues: FlightId.nullish().describe(
    'An ended flight to follow up. Its tasks, outputs, evidence and sources are seen without being sent again, and its topology, seats, tags and budget apply unless others are given.',
  ),
  withoutPatch: z
    .boolean()
    .nullish()
    .describe("With `continues`: agents do not start from that flight's patch."),
  withoutSources: boundedList('sources', Source.shape.id, LIMITS.sources)
    .nullish()
    .describe("With `continues`: the ids of that flight's sources to leave behind."),
  ...Tags.shape,
  model: ModelName.nullish().describe('Fills every seat that nothing else binds.'),
  ...lengthFields,
  seats: Seats.nullish(),
  sources: Sources.nullish(),
  sourceMode: SourceMode.nullish().describe(
    '`whole` puts the sources in every prompt. `search` gives tools to search them, and is the default of an ultra plan above 256 KiB.',
  ),
  tools: ToolNames.nullish(),
  schema: UserSchema.nullish().describe('For the nodes whose text can be the output.'),
  budgetUsd: Budget.nullish(),
  metadata: Metadata.nullish().describe('Yours. It is stored and returned, and no model sees it.'),
}

export const FlightRequest = z
  .strictObject({ ...launchFields, topologyId: Id.nullish(), rounds: Rounds.nullish() })
  .meta({ id: 'FlightRequest' })
export type FlightRequest = z.input<typeof FlightRequest>

export const Planner = z.enum(['crossreview', 'duel', 'debate'])
export type Planner = z.infer<typeof Planner>

/** The id of the preset that a planner flies. */
export const plannerId = (planner: Planner): string => `${planner}-v1`

export const UltraRequest = z
  .strictObject({ ...launchFields, topology: Planner.nullish().describe('By default, `duel`.') })
  .meta({ id: 'UltraRequest' })
export type UltraRequest = z.input<typeof UltraRequest>

/** What a flight and an ultra plan both ask for, once parsed. */
export type Order = Omit<z.output<typeof FlightRequest>, 'topologyId'>

export const ForkRequest = z
  .strictObject({
    from: NodeId.nullish().describe('The node to run again. By default, what did not finish.'),
    seats: Seats.nullish(),
    nodes: counted('nodes', LIMITS.items, z.record(NodeId, BindingInput))
      .nullish()
      .describe('Bindings by node. Other nodes in the same seat keep their work.'),
    budgetUsd: Budget.nullish(),
  })
  .meta({ id: 'ForkRequest' })
export type ForkRequest = z.input<typeof ForkRequest>

export const DecisionRequest = z
  .strictObject({
    nodeId: NodeId.nullish().describe('Needed only if the key could fill more than one node.'),
    waitId: z
      .string()
      .max(20)
      .nullish()
      .describe('The wait that was read. If it has ended, the decision lands on no other.'),
    vote: Vote,
    reason: filledText('The reason', LIMITS.metadataBytes),
  })
  .meta({ id: 'DecisionRequest' })
export type DecisionRequest = z.input<typeof DecisionRequest>

const Seconds = z.coerce.number().min(0).max(LIMITS.waitSeconds).default(0)

export const Flag = z
  .preprocess(
    (value) => (typeof value === 'boolean' ? String(value) : value),
    z.enum(['true', 'false']),
  )
  .transform((value) => value === 'true')

export const WaitQuery = z.strictObject({
  wait: Seconds.describe('Seconds to hold the answer, until the flight ends or needs a person.'),
  until: z.enum(['ended']).optional().describe('Keep holding while it waits for a person.'),
  brief: Flag.optional().describe("Leave out each node's output, data and attempts."),
})
export type WaitQuery = z.output<typeof WaitQuery>

export const LaunchQuery = WaitQuery.extend({
  dryRun: Flag.optional().describe(
    'Return the plan and an estimate of its cost, and spend nothing.',
  ),
})

export const ClaimQuery = z.strictObject({
  wait: Seconds.describe('Seconds to wait for work.'),
  callBack: Flag.optional().describe(
    'Lease nothing after waiting, but answer 204 when it is worth asking again. No lease then goes to a caller who has left.',
  ),
})
export type ClaimQuery = z.output<typeof ClaimQuery>

export const VersionQuery = z.strictObject({
  version: z.coerce.number().int().min(1).optional().describe('By default, the newest.'),
})

export const DryRunQuery = z.strictObject({
  dryRun: Flag.optional().describe('Say what would change, and store nothing.'),
})

export const ForceQuery = z.strictObject({
  force: Flag.optional().describe('Go ahead even if topologies or routes use it.'),
})

export const ArchivedQuery = PageQuery.extend({
  archived: Flag.optional().describe('Include archived topologies.'),
})

export const WaitsQuery = PageQuery.extend({
  decidable: Flag.optional().describe('Only what this key can decide.'),
})
export type WaitsQuery = Partial<z.output<typeof WaitsQuery>>

const Moment = z.union([z.iso.datetime({ offset: true }), z.iso.date()], 'Use an ISO date or time.')

export const FlightQuery = PageQuery.extend({
  cursor: z.string().regex(FLIGHT_ID, 'Use the `nextCursor` of the page before.').optional(),
  q: z
    .string()
    .max(LIMITS.searchLength, `A search has at most ${LIMITS.searchLength} characters.`)
    .optional()
    .describe('Words that the task holds, in any order. The start of a word will do.'),
  status: FlightStatus.optional(),
  verdict: Verdict.optional(),
  topologyId: Id.optional(),
  squad: Tag.optional(),
  project: Tag.optional(),
  priority: PriorityTag.optional(),
  label: Tag.optional(),
  continues: FlightId.optional().describe('Only the follow-ups of this flight.'),
  trial: z.string().max(64).optional().describe('Only the flights of this trial.'),
  since: Moment.optional().describe('Launched at or after this time.'),
  before: Moment.optional().describe('Launched before this time.'),
  from: z.iso.date().optional().describe('Ended on or after this UTC day, as usage counts it.'),
  to: z.iso.date().optional().describe('Ended on or before this UTC day.'),
})
export type FlightQuery = Partial<z.output<typeof FlightQuery>>
