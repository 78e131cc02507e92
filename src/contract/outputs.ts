import * as z from 'zod'

/** The structured replies, as a node's `data` holds them once they have been checked. */

export const Vote = z.enum(['approve', 'reject'])
export type Vote = z.infer<typeof Vote>

export const VoteData = z.object({ reason: z.string(), vote: Vote })
export type VoteData = z.infer<typeof VoteData>

const Score = z.object({
  candidate: z.string().describe('The label that the judge saw.'),
  nodeId: z.string(),
  reason: z.string(),
  score: z.number(),
})
export const ScoresData = z.object({ scores: z.array(Score) })
export type ScoresData = z.infer<typeof ScoresData>

export const CritiqueData = z.object({
  points: z.array(z.object({ id: z.string(), point: z.string() })),
})
export type CritiqueData = z.infer<typeof CritiqueData>

export const PointDecision = z.enum(['accepted', 'rejected'])

export const RevisionData = z.object({
  points: z.array(z.object({ id: z.string(), decision: PointDecision, reason: z.string() })),
  plan: z.string(),
})
export type RevisionData = z.infer<typeof RevisionData>

export const Claim = z.object({
  claim: z.string(),
  source: z.string(),
  quote: z.string().describe("The source's own text."),
  line: z.int().optional().describe('Where the quote starts, from 1. Absent in format 1.'),
})
export type Claim = z.infer<typeof Claim>

/** Whole lines of a source, from `line` on. A very long one is cut, with `…`. */
export const Passage = z.object({ source: z.string(), line: z.int(), text: z.string() })
export type Passage = z.infer<typeof Passage>

const EvidenceData = z.object({
  claims: z.array(Claim),
  gaps: z.array(z.string()),
  passages: z
    .array(Passage)
    .optional()
    .describe("The lines round quotes from an agent's repository."),
})

export const Verdict = z.enum(['approved', 'rejected'])
export type Verdict = z.infer<typeof Verdict>

/** A node's `contract` says what its `data` is, once it has any. Of `text` nodes, only scripts and groups do. */
export const DataByContract = z.discriminatedUnion('contract', [
  z.object({ contract: z.enum(['text', 'schema']), data: z.unknown() }),
  z.object({ contract: z.literal('vote'), data: VoteData.nullable() }),
  z.object({ contract: z.literal('scores'), data: ScoresData.nullable() }),
  z.object({ contract: z.literal('critique'), data: CritiqueData.nullable() }),
  z.object({ contract: z.literal('revision'), data: RevisionData.nullable() }),
  z.object({ contract: z.literal('evidence'), data: EvidenceData.nullable() }),
])
