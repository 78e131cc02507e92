import { type Attributes, SpanKind } from '@opentelemetry/api'
import type { Flight } from '../contract/flight.ts'
import type { Attempt, FlightNode, Outcome, ToolCall } from '../contract/node.ts'
import type { Usage } from '../contract/usage.ts'
import { toolsetsOf } from '../engine/prompt-record.ts'
import { providerOf } from '../topology/deployment.ts'
import { clip } from '../util/text.ts'

// An ended flight as spans, in OpenTelemetry's GenAI conventions. Nothing here reads a task, a
// source, a reply or an error's message: `text.ts` adds those, if the operator wants them.

/** Where a span stands in its flight: a node's id, an attempt's index, a tool call's. Its id is made of this. */
export type Place = [nodeId?: string, attempt?: number, toolCall?: number]

export interface FlightSpan {
  place: Place
  parent: Place | undefined
  name: string
  kind: SpanKind
  startedAt: string
  endedAt: string
  /** Its `error.type`, if it failed. */
  error: string | undefined
  attributes: Attributes
}

export interface EndedFlight {
  flight: Flight
  /** When each tool call ended, which the flight does not keep. */
  toolEnds: Map<string, string>
}

export const keyOf = (place: Place): string => JSON.stringify(place)

/** The conventions' names for the providers that they name otherwise than we do. */
const PROVIDER_NAMES = new Map([['gemini', 'gcp.gemini']])

const FINISH_REASONS: Partial<Record<Outcome, string>> = {
  ok: 'stop',
  invalid: 'stop',
  empty: 'stop',
  tool_use: 'tool_call',
  truncated: 'length',
  refused: 'content_filter',
}

export const finishReasonOf = ({ outcome }: Attempt): string =>
  (outcome && FINISH_REASONS[outcome]) || 'error'

/** A call that the engine no longer needed did not fail. */
const NOT_ERRORS: (Outcome | null)[] = ['ok', 'tool_use', 'aborted']

type Fields = Record<string, Attributes[string] | null>

/** What is unknown is left out, and never sent as zero. */
function known(fields: Fields): Attributes {
  return Object.fromEntries(
    Object.entries(fields).filter(([, value]) => value != null),
  ) as Attributes
}

function operation(
  name: string,
  target: string,
  fields: Fields,
): Pick<FlightSpan, 'name' | 'attributes'> {
  return {
    name: `${name} ${target}`,
    attributes: known({ 'gen_ai.operation.name': name, ...fields }),
  }
}

function costFields({ costUsd, estimated, partial }: Usage): Fields {
  return {
    'flight.cost_usd': costUsd,
    'flight.cost_is_exact': costUsd === null ? null : !estimated && !partial,
  }
}

/** Only calls have these, or a receiver that adds up a trace would count each token three times. */
function tokenFields({
  inputTokens,
  outputTokens,
  cacheReadTokens,
  cacheWriteTokens,
}: Usage): Fields {
  const cached = (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0)
  return {
    // The conventions count cached tokens in, and the engine counts them apart.
    'gen_ai.usage.input_tokens': inputTokens === null ? null : inputTokens + cached,
    'gen_ai.usage.output_tokens': outputTokens,
    'gen_ai.usage.cache_read.input_tokens': cacheReadTokens || null,
    'gen_ai.usage.cache_write.input_tokens': cacheWriteTokens || null,
  }
}

function flightSpan(flight: Flight): FlightSpan {
  return {
    place: [],
    parent: undefined,
    kind: SpanKind.INTERNAL,
    startedAt: flight.createdAt,
    endedAt: flight.endedAt as string,
    error: flight.status === 'failed' ? flight.error?.code : undefined,
    ...operation('invoke_workflow', flight.topologyId, {
      'gen_ai.workflow.name': flight.topologyId,
      'flight.topology.version': flight.topologyVersion,
      'flight.status': flight.status,
      'flight.verdict': flight.verdict,
      'flight.tenant': flight.tenant,
      'flight.squad': flight.squad,
      'flight.project': flight.project,
      'flight.priority': flight.priority,
      'flight.label': flight.label,
      'flight.launched_by': flight.launchedBy?.name,
      'flight.forked_from': flight.forkedFrom,
      'flight.continues': flight.continues,
      'flight.trial': flight.trial,
      'flight.simulated': flight.simulated,
      ...costFields(flight.usage),
    }),
  }
}

function nodeOperation(node: FlightNode, fields: Fields): Pick<FlightSpan, 'name' | 'attributes'> {
  const { actor, use, name = node.nodeId } = node
  if (actor === 'model' || actor === 'agent')
    return operation('invoke_agent', name, { 'gen_ai.agent.name': name, ...fields })
  if (!use || node.forEach)
    return { name: `${node.forEach ? 'for_each' : actor} ${name}`, attributes: known(fields) }
  const { topologyId } = use
  return operation('invoke_workflow', topologyId, { 'gen_ai.workflow.name': topologyId, ...fields })
}

function nodeSpan(node: FlightNode, flightEnd: string): FlightSpan {
  const endedAt = node.endedAt ?? flightEnd
  return {
    place: [node.nodeId],
    parent: node.group === undefined ? [] : [node.group],
    kind: SpanKind.INTERNAL,
    // A node that was skipped or reused took no time.
    startedAt: node.startedAt ?? endedAt,
    endedAt,
    error: node.status === 'failed' ? node.error?.code : undefined,
    ...nodeOperation(node, {
      'flight.node.status': node.status,
      'flight.node.seat': node.seat,
      'flight.node.role': node.role,
      'flight.node.round': node.round,
      'flight.node.item': node.item,
      'flight.node.vote': node.contract === 'vote' ? node.data?.vote : null,
      'flight.node.skipped_for': node.status === 'skipped' ? node.error?.code : null,
      'flight.node.reused_from': node.reusedFrom,
    }),
  }
}

function callOperation(
  node: FlightNode,
  attempt: Attempt,
  fields: Fields,
): Pick<FlightSpan, 'name' | 'attributes'> {
  const { actor, agent } = node
  if (actor === 'command') return { name: `run ${agent}`, attributes: known(fields) }
  if (actor === 'agent') {
    const names = { 'gen_ai.agent.name': agent, 'gen_ai.provider.name': 'runner' }
    return operation('invoke_agent', `${agent}`, { ...names, ...fields })
  }
  const provider = providerOf(attempt.model)
  const model = attempt.model.slice(provider.length + 1)
  return operation('chat', model, {
    'gen_ai.provider.name': PROVIDER_NAMES.get(provider) ?? provider,
    'gen_ai.request.model': model,
    'gen_ai.request.stream': true,
    'gen_ai.output.type': node.contract === 'text' ? 'text' : 'json',
    'gen_ai.response.model': attempt.reportedModel,
    'gen_ai.response.finish_reasons': [finishReasonOf(attempt)],
    ...tokenFields(attempt.usage),
    ...costFields(attempt.usage),
    ...fields,
  })
}

function callSpan(node: FlightNode, attempt: Attempt, at: number, flightEnd: string): FlightSpan {
  const { outcome, startedAt, endedAt } = attempt
  return {
    place: [node.nodeId, at],
    parent: [node.nodeId],
    kind: SpanKind.CLIENT,
    startedAt,
    endedAt: endedAt ?? flightEnd,
    error: NOT_ERRORS.includes(outcome) ? undefined : (outcome ?? 'interrupted'),
    ...callOperation(node, attempt, {
      'flight.attempt': at + 1,
      'flight.attempt.outcome': outcome,
    }),
  }
}

function toolOperation(
  node: FlightNode,
  call: ToolCall,
  offered: Set<string>,
): Pick<FlightSpan, 'name' | 'attributes'> {
  // A name that the model made up is its own text, and there could be any number of them.
  const name = offered.has(call.name) ? call.name : 'unknown'
  return operation('execute_tool', name, {
    'gen_ai.tool.name': name,
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.call.id': clip(call.id, 100),
    'gen_ai.agent.name': node.name ?? node.nodeId,
  })
}

/** Always in the same order, so that an export can go on from a count. */
export function* spansOf({ flight, toolEnds }: EndedFlight): Generator<FlightSpan> {
  const flightEnd = flight.endedAt as string
  const offered = new Set([...toolsetsOf(flight).values()].flat().map(({ name }) => name))
  yield flightSpan(flight)
  for (const node of flight.nodes) {
    const own = nodeSpan(node, flightEnd)
    yield own
    for (const [at, attempt] of node.attempts.entries()) {
      const call = callSpan(node, attempt, at, flightEnd)
      yield call
      for (const [index, toolCall] of (attempt.toolCalls ?? []).entries()) {
        const place: Place = [node.nodeId, at, index]
        yield {
          place,
          parent: own.place,
          kind: SpanKind.INTERNAL,
          startedAt: call.endedAt,
          endedAt: toolEnds.get(keyOf(place)) ?? own.endedAt,
          error: toolCall.result?.isError ? 'tool_error' : undefined,
          ...toolOperation(node, toolCall, offered),
        }
      }
    }
  }
}
