import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { Calls, FlightResult, Ranking, Verdict } from './flight.ts'
import { Decision, NodeStatus, Outcome } from './node.ts'
import { Vote } from './outputs.ts'
import { Format, launcherField } from './plan.ts'
import { Phase } from './plan-node.ts'
import { Usage } from './usage.ts'

const Hash = z.string().describe('SHA-256, in hex.')

export const ReceiptAttempt = z.object({
  model: z.string(),
  reportedModel: z.string().nullable(),
  outcome: Outcome.nullable(),
  usage: Usage,
  tools: z.array(
    z.object({
      name: z.string(),
      argumentsHash: Hash,
      resultHash: Hash.nullable(),
      isError: z.boolean().nullable(),
    }),
  ),
})

export type ReceiptAttempt = z.infer<typeof ReceiptAttempt>

export const ReceiptNode = z.object({
  nodeId: z.string(),
  phase: Phase.nullable(),
  status: NodeStatus,
  model: z.string().nullable(),
  agent: z.string().nullable(),
  inputsHash: Hash,
  outputHash: Hash.nullable(),
  dataHash: Hash.nullable(),
  patchHash: Hash.optional().describe('Of its patch, if it changed a repository.'),
  detailsHash: Hash.optional().describe("From format 2: of the node's other fields."),
  shown: z.array(z.string()).nullable(),
  scores: z.array(z.object({ nodeId: z.string(), score: z.number() })).nullable(),
  reusedFrom: z.string().nullable(),
  attempts: z.array(ReceiptAttempt),
})
export type ReceiptNode = z.infer<typeof ReceiptNode>

/** Who said what and what it cost. It holds hashes and no content, so it can be shown to anyone. */
export const Receipt = z
  .object({
    format: Format,
    flightId: z.string(),
    tenant: z.string(),
    ...launcherField,
    topologyId: z.string(),
    topologyVersion: z.int(),
    forkedFrom: z.string().nullable(),
    continues: z.string().optional().describe('For a follow-up. `planHash` covers what it saw.'),
    status: FlightResult.shape.status,
    verdict: Verdict.nullable(),
    winner: z.string().nullable(),
    errorCode: z.string().nullable(),
    simulated: z.boolean(),
    createdAt: Timestamp,
    endedAt: Timestamp,
    taskHash: Hash,
    planHash: Hash,
    outputHash: Hash.nullable(),
    patchHash: Hash.optional().describe("Of the output's patch, if it has one."),
    findingsHash: Hash.nullable(),
    detailsHash: Hash.optional().describe("From format 2: of the flight's other fields."),
    budgetUsd: z.number().nullable(),
    usage: Usage,
    calls: Calls,
    quorum: z.int().nullable(),
    ballots: z.array(
      z.object({ nodeId: z.string(), vote: Vote.nullable(), reasonHash: Hash.nullable() }),
    ),
    ranking: Ranking.nullable(),
    decisions: z.array(Decision.omit({ reason: true }).extend({ reasonHash: Hash })),
    sharedModels: z
      .array(z.object({ checker: z.string(), maker: z.string(), model: z.string() }))
      .describe('Where a checker or judge shared a model with the work that it judged.'),
    nodes: z.array(ReceiptNode),
  })
  .meta({ id: 'Receipt' })
export type Receipt = z.infer<typeof Receipt>

export const SignedReceipt = z
  .object({ receipt: Receipt, jws: z.string().describe('Compact JWS whose payload is `receipt`.') })
  .meta({ id: 'SignedReceipt' })
export type SignedReceipt = z.infer<typeof SignedReceipt>

export const PublicKey = z.object({
  kty: z.string(),
  crv: z.string(),
  x: z.string(),
  kid: z.string(),
  alg: z.string(),
  use: z.string(),
  imported: z
    .literal(true)
    .optional()
    .describe('It came with an import, so what it signed was not signed by this engine.'),
})
export type PublicKey = z.infer<typeof PublicKey>

export const Jwks = z.object({ keys: z.array(PublicKey) }).meta({ id: 'Jwks' })
export type Jwks = z.infer<typeof Jwks>
