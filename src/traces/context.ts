import {
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
} from '@opentelemetry/api'
import { W3CTraceContextPropagator } from '@opentelemetry/core'
import type { TraceContext } from '../contract/trace-context.ts'

const propagator = new W3CTraceContextPropagator()

export function contextOf(carrier: TraceContext | undefined): Context {
  return propagator.extract(ROOT_CONTEXT, carrier, defaultTextMapGetter)
}

/** What is valid of a caller's headers. The standard has a bad one ignored, and never refused. */
export function validContext(carrier: TraceContext): TraceContext | undefined {
  const valid: Partial<TraceContext> = {}
  propagator.inject(contextOf(carrier), valid, defaultTextMapSetter)
  return valid.traceparent ? (valid as TraceContext) : undefined
}
