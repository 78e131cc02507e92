import * as z from 'zod'

/** Those of OpenTelemetry's variables that the engine follows. */
export const TRACE_VARIABLES = [
  'OTEL_EXPORTER_OTLP_ENDPOINT',
  'OTEL_EXPORTER_OTLP_HEADERS',
  'OTEL_EXPORTER_OTLP_PROTOCOL',
  'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT',
  'OTEL_EXPORTER_OTLP_TRACES_HEADERS',
  'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL',
  'OTEL_SERVICE_NAME',
  'OTEL_RESOURCE_ATTRIBUTES',
  'OTEL_TRACES_SAMPLER',
  'OTEL_TRACES_SAMPLER_ARG',
  'OTEL_TRACES_EXPORTER',
  'OTEL_SDK_DISABLED',
  'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT',
] as const

export type TraceVariable = (typeof TRACE_VARIABLES)[number]

/** The environment variables that configure an engine. `src/config.ts` is what reads them. */
export const VARIABLES = [
  'ADMIN_KEY',
  'RECEIPT_KEY',
  'OPENAI_API_KEY',
  'ANTHROPIC_API_KEY',
  'GEMINI_API_KEY',
  'OPENROUTER_API_KEY',
  'PROVIDERS',
  'DEFAULT_MODEL',
  'ALLOWED_HOSTS',
  'MCP_SERVERS',
  'LAUNCHES_PER_MINUTE',
  'RETENTION_DAYS',
  'LEASE_SECONDS',
  'PUBLIC_URL',
  ...TRACE_VARIABLES,
] as const

export type Variable = (typeof VARIABLES)[number]

/** An http or https address with no user or password. */
export function plainAddress(hint: string): z.ZodURL {
  return z
    .url({ protocol: /^https?$/, error: hint, abort: true })
    .refine((text) => !new URL(text).username && !new URL(text).password, hint)
}
