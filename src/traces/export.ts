import { trace } from '@opentelemetry/api'
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer'
import type { ReadableSpan } from '@opentelemetry/sdk-trace'
import type { Flight } from '../contract/flight.ts'
import type { TraceContext } from '../contract/trace-context.ts'
import { type LoggedPlan, LogReader } from '../flight-log/chunks.ts'
import { findNode } from '../flight-log/node-index.ts'
import { reduce } from '../flight-log/reduce.ts'
import { logError } from '../logger.ts'
import type { Stores } from '../store/blobs.ts'
import { readChunks } from '../store/chunks.ts'
import { withPlan } from '../store/sources.ts'
import { upgrade } from '../topology/upgrade.ts'
import { hashText } from '../util/hash.ts'
import type { FlightRef } from '../util/ids.ts'
import { type Posted, post } from '../util/post.ts'
import { contextOf } from './context.ts'
import { isSampled, spanConverter } from './otlp.ts'
import type { TraceSettings } from './settings.ts'
import { type EndedFlight, keyOf, spansOf } from './spans.ts'
import { textReader } from './text.ts'

const ENCODINGS = {
  'http/protobuf': { type: 'application/x-protobuf', serializer: ProtobufTraceSerializer },
  'http/json': { type: 'application/json', serializer: JsonTraceSerializer },
}

/** A request is closed once it has either. The first is the batch size of OpenTelemetry's SDKs. */
const BATCH = { spans: 512, characters: 512 * 1024 }

const TIMEOUT_MS = 10_000

/** OTLP allows another try after these answers, or after none, and forbids it after any other. */
const PASSING: Posted['status'][] = [null, 429, 502, 503, 504]

export interface Exporter {
  stores: Stores
  settings: TraceSettings
  redact(text: string): string
}

export interface Refusal extends Pick<Posted, 'message' | 'retryAfterMs'> {
  mayPass: boolean
}

/** Undefined if the flight has been deleted. */
async function readEnded(
  stores: Stores,
  ref: FlightRef,
): Promise<(EndedFlight & { logged: LoggedPlan }) | undefined> {
  const reader = new LogReader()
  const toolEnds = new Map<string, string>()
  let flight: Flight | null = null
  for await (const chunk of readChunks(stores, ref, 'log')) {
    for (const event of reader.read(chunk)) {
      flight = reduce(flight, event)
      if (event.type !== 'tool.ended') continue
      const attempt = (findNode(flight, event.nodeId)?.attempts.length ?? 0) - 1
      toolEnds.set(keyOf([event.nodeId, attempt, event.index]), event.at)
    }
  }
  return flight ? { flight, toolEnds, logged: reader.logged as LoggedPlan } : undefined
}

function* inBatches(spans: Iterable<ReadableSpan>): Generator<ReadableSpan[]> {
  let batch: ReadableSpan[] = []
  let characters = 0
  for (const span of spans) {
    batch.push(span)
    for (const value of Object.values(span.attributes)) characters += `${value}`.length
    if (batch.length < BATCH.spans && characters < BATCH.characters) continue
    yield batch
    batch = []
    characters = 0
  }
  if (batch.length > 0) yield batch
}

/** A collector may take a request, and say in its answer that it threw some of the spans away. */
function rejectedIn(answer: Uint8Array, { protocol }: TraceSettings): number {
  try {
    const { partialSuccess } = ENCODINGS[protocol].serializer.deserializeResponse(answer)
    return Number(partialSuccess?.rejectedSpans ?? 0)
  } catch {
    return 0
  }
}

/**
 * Sends an ended flight's spans from its stored log, after the `sent` that have gone already.
 * Undefined means that nothing more is owed.
 */
export async function exportTrace(
  { stores, settings, redact }: Exporter,
  owed: { tenant: string; flightId: string; traceContext?: TraceContext; sent: number },
  onProgress: (sent: number) => void,
): Promise<Refusal | undefined> {
  const { tenant, flightId } = owed
  const launch = contextOf(owed.traceContext)
  const traceId = trace.getSpanContext(launch)?.traceId ?? (await hashText(flightId)).slice(0, 32)
  if (!isSampled(settings, { flightId, traceId, launch })) return undefined
  const ended = await readEnded(stores, { tenant, id: flightId })
  if (!ended) return undefined
  const convert = spanConverter(settings, { flightId, traceId, launch })
  const { type, serializer } = ENCODINGS[settings.protocol]
  const headers = { ...settings.headers, 'content-type': type }
  const unsent = spansOf(ended).drop(owed.sent)

  async function send(spans: Iterable<ReadableSpan>): Promise<Refusal | undefined> {
    let { sent } = owed
    for (const batch of inBatches(spans)) {
      // Not after the last batch, which for most flights is the only one.
      if (sent > owed.sent) onProgress(sent)
      const request = serializer.serializeRequest(batch) as Uint8Array
      const { ok, status, message, body, retryAfterMs } = await post(
        settings.url,
        headers,
        request,
        TIMEOUT_MS,
      )
      if (!ok) return { message, retryAfterMs, mayPass: PASSING.includes(status) }
      const rejected = rejectedIn(body, settings)
      if (rejected > 0) logError('trace.dropped', `It rejected ${rejected} spans.`, { flightId })
      sent += batch.length
    }
    return undefined
  }

  if (!settings.withText) return send(unsent.map((span) => convert(span)))
  return withPlan(stores, ended.logged, (plan) => {
    const textAt = textReader(upgrade(plan), ended.flight, redact)
    return send(unsent.map((span) => convert(span, textAt(span.place))))
  })
}
