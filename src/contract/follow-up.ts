import * as z from 'zod'
import { Claim, Verdict } from './outputs.ts'
import { Patch } from './patch.ts'
import { Binding, lengthFields, SourceMode } from './terms.ts'

/** What a follow-up sees of one flight before it. It names no node or model, so judges stay blind. */
export const EarlierFlight = z
  .object({
    flightId: z.string(),
    task: z.string(),
    status: z.enum(['landed', 'failed', 'cancelled']),
    verdict: Verdict.nullable(),
    output: z.string().nullable(),
    rejections: z.array(z.string()).describe('Why its output was rejected, if it was.'),
    evidence: z.array(
      Claim.extend({
        isOutdated: z
          .literal(true)
          .optional()
          .describe('Its source has been replaced or left behind since.'),
      }),
    ),
    gaps: z.array(z.string()),
  })
  .meta({ id: 'EarlierFlight' })
export type EarlierFlight = z.infer<typeof EarlierFlight>

const StartingPatch = Patch.extend({
  flightId: z.string().describe('The flight that made it.'),
  needsApproval: z.boolean().describe('That flight had checkers, and they did not approve it.'),
}).meta({ id: 'StartingPatch' })

export const UnusableWork = z
  .object({ flightId: z.string(), why: z.enum(['several_patches', 'diff_in_text']) })
  .meta({ id: 'UnusableWork' })

/** The choices of a launch that its nodes cannot tell apart from those of its topology. */
export const LaunchChoices = z
  .object({
    model: z.string().nullish(),
    seats: z.record(z.string(), Binding).nullish(),
    ...lengthFields,
    tools: z.array(z.string()).nullish(),
    sourceMode: SourceMode.nullish(),
    rounds: z.int().nullish(),
  })
  .meta({ id: 'LaunchChoices' })
export type LaunchChoices = z.infer<typeof LaunchChoices>

/** What both the plan and the flight of a follow-up say. Other flights leave these out. */
export const followUpFields = {
  continues: z.string().optional().describe('The flight that it follows up.'),
  startsFrom: StartingPatch.optional().describe('The earlier work that its agents start from.'),
}
