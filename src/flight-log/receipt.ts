import { type Flight, formatOf } from '../contract/flight.ts'
import type { Attempt, FlightNode } from '../contract/node.ts'
import type { Format } from '../contract/plan.ts'
import type { Receipt, ReceiptAttempt, ReceiptNode } from '../contract/receipt.ts'
import { hashJson, hashText } from '../util/hash.ts'
import { flightDetailsHash, nodeDetailsHash } from './details.ts'
import { sharedModels } from './independence.ts'

async function hashOrNull(value: string | object | null | undefined): Promise<string | null> {
  if (value === null || value === undefined) return null
  return typeof value === 'string' ? hashText(value) : hashJson(value)
}

function patchEntry({ patch }: Flight | FlightNode, format: Format): { patchHash?: string } {
  return format > 1 && patch?.bytes ? { patchHash: patch.hash } : {}
}

async function attemptEntry(attempt: Attempt): Promise<ReceiptAttempt> {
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
  format: Format,
): Promise<ReceiptNode> {
  const { nodeId, phase, status, model, agent, shown, reusedFrom, data } = node
  const inputs = node.inputs.map((input) => ({ ...input, hash: outputHashes.get(input.fromNode) }))
  const scores = node.contract === 'scores' ? node.data?.scores : null
  return {
    nodeId,
    phase,
    status,
    model,
    agent,
    inputsHash: await hashJson(inputs),
    outputHash: outputHashes.get(nodeId) ?? null,
    dataHash: data === null || data === undefined ? null : await hashJson(data),
    ...patchEntry(node, format),
    ...(format > 1 && { detailsHash: await nodeDetailsHash(node) }),
    shown,
    scores: scores?.map(({ nodeId, score }) => ({ nodeId, score })) ?? null,
    reusedFrom,
    attempts: await Promise.all(node.attempts.map(attemptEntry)),
  }
}

/** The receipt of an ended flight. Anyone who holds the flight can work it out again and compare. */
export async function receiptOf(flight: Flight, planHash: string): Promise<Receipt> {
  const format = formatOf(flight)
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
    format,
    flightId: flight.id,
    tenant: flight.tenant,
    ...(flight.launchedBy && { launchedBy: flight.launchedBy }),
    topologyId: flight.topologyId,
    topologyVersion: flight.topologyVersion,
    forkedFrom: flight.forkedFrom,
    ...(flight.continues && { continues: flight.continues }),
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
    ...patchEntry(flight, format),
    findingsHash: await hashOrNull(flight.findings),
    ...(format > 1 && { detailsHash: await flightDetailsHash(flight) }),
    budgetUsd: flight.budgetUsd,
    usage: flight.usage,
    calls: flight.calls,
    quorum: flight.tally?.quorum ?? null,
    ballots: await Promise.all(ballots),
    ranking: flight.ranking,
    decisions: await Promise.all(decisions),
    sharedModels: sharedModels(flight.nodes),
    nodes: await Promise.all(flight.nodes.map((node) => nodeEntry(node, outputHashes, format))),
  }
}
