import {
  type Context,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  trace,
} from '@opentelemetry/api'
import { hrTimeDuration, millisToHrTime } from '@opentelemetry/core'
import { resourceFromAttributes } from '@opentelemetry/resources'
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  ParentBasedSampler,
  type ReadableSpan,
  type Sampler,
  SamplingDecision,
  TraceIdRatioBasedSampler,
} from '@opentelemetry/sdk-trace'
import { fingerprint } from '../util/fingerprint.ts'
import type { SamplerName, TraceSettings } from './settings.ts'
import { type FlightSpan, keyOf, type Place } from './spans.ts'
import type { SpanText } from './text.ts'

/** The trace that a flight belongs to: its launch's, or else one of its own. */
export interface FlightTrace {
  flightId: string
  traceId: string
  launch: Context
}

const SAMPLERS: Record<SamplerName, (ratio: number) => Sampler> = {
  always_on: () => new AlwaysOnSampler(),
  always_off: () => new AlwaysOffSampler(),
  traceidratio: (ratio) => new TraceIdRatioBasedSampler(ratio),
}

export function isSampled({ sampler }: TraceSettings, { launch, traceId }: FlightTrace): boolean {
  const root = SAMPLERS[sampler.name](sampler.ratio)
  const chosen: Sampler = sampler.followsParent ? new ParentBasedSampler({ root }) : root
  const { decision } = chosen.shouldSample(launch, traceId, '', SpanKind.INTERNAL, {}, [])
  return decision === SamplingDecision.RECORD_AND_SAMPLED
}

/** Gives spans the form that OpenTelemetry's serializers take. An id is the same on every try. */
export function spanConverter(
  settings: TraceSettings,
  { flightId, traceId, launch }: FlightTrace,
): (span: FlightSpan, text?: SpanText) => ReadableSpan {
  const resource = resourceFromAttributes(settings.resource)
  const instrumentationScope = { name: 'flight-engine' }
  const caller = trace.getSpanContext(launch)
  const contextAt = (place: Place): SpanContext => ({
    traceId,
    spanId: fingerprint([keyOf(place), flightId]),
    traceFlags: TraceFlags.SAMPLED,
    traceState: caller?.traceState,
  })
  return ({ place, parent, name, kind, startedAt, endedAt, error, attributes }, text) => {
    const startTime = millisToHrTime(Date.parse(startedAt))
    const endTime = millisToHrTime(Date.parse(endedAt))
    return {
      name,
      kind,
      spanContext: () => contextAt(place),
      parentSpanContext: parent ? contextAt(parent) : caller,
      startTime,
      endTime,
      duration: hrTimeDuration(startTime, endTime),
      status: error
        ? { code: SpanStatusCode.ERROR, message: text?.message }
        : { code: SpanStatusCode.UNSET },
      attributes: {
        'flight.id': flightId,
        ...(place[0] !== undefined && { 'flight.node.id': place[0] }),
        ...(error && { 'error.type': error }),
        ...attributes,
        ...text?.attributes,
      },
      resource,
      instrumentationScope,
      ended: true,
      links: [],
      events: [],
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    }
  }
}
