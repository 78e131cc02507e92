import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { Calls, type Flight, FlightResult, Ranking, Verdict } from './flight.ts'
import { hashJson, hashText } from './hash.ts'
import { sharedModels } from './independence.ts'
import { type Attempt, Decision, type FlightNode, NodeStatus, Outcome } from './node.ts'
import { type ScoresData, Vote } from './outputs.ts'
import { Phase } from './plan.ts'
import { Usage } from './usage.ts'

const Hash = z.string().describe('SHA-256, in hex.')

const ReceiptAttempt = z.object({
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

const ReceiptNode = z.object({
  nodeId: z.string(),
  phase: Phase.nullable(),
  status: NodeStatus,
  model: z.string().nullable(),
  agent: z.string().nullable(),
  inputsHash: Hash,
  outputHash: Hash.nullable(),
  dataHash: Hash.nullable(),
  shown: z.array(z.string()).nullable(),
  scores: z.array(z.object({ nodeId: z.string(), score: z.number() })).nullable(),
  reusedFrom: z.string().nullable(),
  attempts: z.array(ReceiptAttempt),
})

/** Who said what and what it cost. It holds hashes and no content, so it can be shown to anyone. */
export const Receipt = z
  .object({
    format: z.literal(1),
    flightId: z.string(),
    tenant: z.string(),
    topologyId: z.string(),
    topologyVersion: z.int(),
    forkedFrom: z.string().nullable(),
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
    findingsHash: Hash.nullable(),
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
})
export type PublicKey = z.infer<typeof PublicKey>

export const Jwks = z.object({ keys: z.array(PublicKey) }).meta({ id: 'Jwks' })
export type Jwks = z.infer<typeof Jwks>

async function hashOrNull(value: string | object | null | undefined): Promise<string | null> {
  if (value === null || value === undefined) return null
  return typeof value === 'string' ? hashText(value) : hashJson(value)
}

async function attemptEntry(attempt: Attempt): Promise<z.infer<typeof ReceiptAttempt>> {
  const { model, reportedModel = null, outcome, usage, toolCalls = [] } = attempt
  const tools = toolCalls.map(async ({ name, arguments: given, result }) => ({
    name,
    argumentsHash: await hashText(given),
    resultHash: await hashOrNull(result?.output),
    isError: result?.isError ?? null,
  }))
  return { model, reportedModel, outcome, usage, tools: await Promise.all(tools) }
}

async function nodeEntry(
  node: FlightNode,
  outputHashes: Map<string, string | null>,
): Promise<z.infer<typeof ReceiptNode>> {
  const { nodeId, phase, status, model, agent, shown, reusedFrom, contract, data } = node
  const inputs = node.inputs.map((input) => ({ ...input, hash: outputHashes.get(input.fromNode) }))
  const scores = contract === 'scores' && data ? (data as ScoresData).scores : null
  return {
    nodeId,
    phase,
    status,
    model,
    agent,
    inputsHash: await hashJson(inputs),
    outputHash: outputHashes.get(nodeId) ?? null,
    dataHash: await hashOrNull(data),
    shown,
    scores: scores?.map(({ nodeId, score }) => ({ nodeId, score })) ?? null,
    reusedFrom,
    attempts: await Promise.all(node.attempts.map(attemptEntry)),
  }
}

/** The receipt of an ended flight. Anyone who holds the flight can work it out again and compare. */
export async function receiptOf(flight: Flight, planHash: string): Promise<Receipt> {
  const outputHashes = new Map<string, string | null>()
  for (const node of flight.nodes) outputHashes.set(node.nodeId, await hashOrNull(node.output))
  const ballots = (flight.tally?.ballots ?? []).map(async ({ reason, ...ballot }) => ({
    ...ballot,
    reasonHash: await hashOrNull(reason),
  }))
  const decisions = flight.decisions.map(async ({ reason, ...decision }) => ({
    ...decision,
    reasonHash: await hashText(reason),
  }))
  return {
    format: 1,
    flightId: flight.id,
    tenant: flight.tenant,
    topologyId: flight.topologyId,
    topologyVersion: flight.topologyVersion,
    forkedFrom: flight.forkedFrom,
    status: flight.status as Receipt['status'],
    verdict: flight.verdict,
    winner: flight.winner,
    errorCode: flight.error?.code ?? null,
    simulated: flight.simulated,
    createdAt: flight.createdAt,
    endedAt: flight.endedAt as string,
    taskHash: await hashText(flight.task),
    planHash,
    outputHash: await hashOrNull(flight.output),
    findingsHash: await hashOrNull(flight.findings),
    budgetUsd: flight.budgetUsd,
    usage: flight.usage,
    calls: flight.calls,
    quorum: flight.tally?.quorum ?? null,
    ballots: await Promise.all(ballots),
    ranking: flight.ranking,
    decisions: await Promise.all(decisions),
    sharedModels: sharedModels(flight.nodes),
    nodes: await Promise.all(flight.nodes.map((node) => nodeEntry(node, outputHashes))),
  }
}
