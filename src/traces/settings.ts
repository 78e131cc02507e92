import * as z from 'zod'
import type { TraceVariable } from '../contract/variables.ts'
import { plainAddress } from '../contract/variables.ts'
import { hasVisibleText } from '../util/text.ts'

const Endpoint = plainAddress(
  'Give an address such as http://127.0.0.1:4318. Credentials go in OTEL_EXPORTER_OTLP_HEADERS.',
)

function pairOf(text: string): [string, string] {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text.trim()) ?? []
  if (!name || !value) throw new URIError()
  return [decodeURIComponent(name.trim()), decodeURIComponent(value.trim())]
}

/** OpenTelemetry's own reader passes over a pair that it cannot read, and a lost key would lose every trace. */
const Pairs = z.string().transform((list, context) => {
  try {
    return list.split(',').filter(hasVisibleText).map(pairOf)
  } catch {
    context.addIssue(
      'Write name=value pairs with commas between them. Percent-encode a "," or "%" in a value.',
    )
    return z.NEVER
  }
})

/** In lower case, so that a header of our own replaces its namesake and is not joined to it. */
const HeaderPairs = Pairs.refine(
  (pairs) => pairs.every(([name, value]) => /^[\w.-]+$/.test(name) && /^[ -~]+$/.test(value)),
  'A name has letters, digits and "-", and a value has printable ASCII.',
).transform((pairs) =>
  Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), value])),
)

/** The standard reads these in any case. */
const oneOf = <const T extends string[]>(values: T, hint = ''): z.ZodType<T[number]> =>
  z
    .string()
    .trim()
    .toLowerCase()
    .refine((value) => values.includes(value), `Use ${values.join(' or ')}.${hint}`)

const Protocol = oneOf(
  ['http/protobuf', 'http/json'],
  " A Worker cannot speak gRPC: use the collector's HTTP port, which is usually 4318, or set OTEL_SDK_DISABLED=true.",
)

const SAMPLERS = ['always_on', 'always_off', 'traceidratio'] as const
export type SamplerName = (typeof SAMPLERS)[number]

/** Older instrumentations take `true`, and newer ones say where the text goes. */
const TEXT_ON_SPANS = ['true', 'span_only', 'span_and_event']

const Variables = z.object({
  OTEL_EXPORTER_OTLP_ENDPOINT: Endpoint.optional(),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: Endpoint.optional(),
  OTEL_EXPORTER_OTLP_HEADERS: HeaderPairs.default({}),
  OTEL_EXPORTER_OTLP_TRACES_HEADERS: HeaderPairs.optional(),
  OTEL_EXPORTER_OTLP_PROTOCOL: Protocol.default('http/protobuf'),
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: Protocol.optional(),
  OTEL_SERVICE_NAME: z.string().trim().optional(),
  OTEL_RESOURCE_ATTRIBUTES: Pairs.default([]),
  OTEL_TRACES_SAMPLER: oneOf([
    ...SAMPLERS,
    ...SAMPLERS.map((name) => `parentbased_${name}`),
  ]).default('parentbased_always_on'),
  OTEL_TRACES_SAMPLER_ARG: z.coerce.number().min(0).max(1).default(1),
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: oneOf([
    ...TEXT_ON_SPANS,
    'false',
    'no_content',
    'event_only',
  ]).default('false'),
  OTEL_SDK_DISABLED: z.unknown().optional(),
  OTEL_TRACES_EXPORTER: z.unknown().optional(),
} satisfies Record<TraceVariable, z.ZodType>)

export interface TraceSettings {
  url: string
  headers: Record<string, string>
  protocol: z.output<typeof Protocol>
  resource: Record<string, string>
  sampler: { name: SamplerName; followsParent: boolean; ratio: number }
  withText: boolean
}

function tracesUrl(base: string): string {
  const url = new URL(base)
  url.pathname = `${url.pathname.replace(/\/+$/, '')}/v1/traces`
  return url.href
}

function settingsOf(env: z.output<typeof Variables>): TraceSettings {
  const name = env.OTEL_TRACES_SAMPLER.replace('parentbased_', '') as SamplerName
  const service = env.OTEL_SERVICE_NAME && { 'service.name': env.OTEL_SERVICE_NAME }
  return {
    url: env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? tracesUrl(env.OTEL_EXPORTER_OTLP_ENDPOINT ?? ''),
    headers: env.OTEL_EXPORTER_OTLP_TRACES_HEADERS ?? env.OTEL_EXPORTER_OTLP_HEADERS,
    protocol: env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? env.OTEL_EXPORTER_OTLP_PROTOCOL,
    resource: {
      'service.name': 'flight-engine',
      ...Object.fromEntries(env.OTEL_RESOURCE_ATTRIBUTES),
      ...service,
    },
    sampler: {
      name,
      followsParent: name !== env.OTEL_TRACES_SAMPLER,
      ratio: env.OTEL_TRACES_SAMPLER_ARG,
    },
    withText: TEXT_ON_SPANS.includes(env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT),
  }
}

/** A shell may set these for other programs, so what is not in force is not checked either. */
function inForce(env: Record<string, unknown>): object | undefined {
  const said = (name: string): string => `${env[name] ?? ''}`.trim().toLowerCase()
  const exporters = (said('OTEL_TRACES_EXPORTER') || 'otlp').split(/\s*,\s*/)
  const hasEndpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? env.OTEL_EXPORTER_OTLP_ENDPOINT
  if (!hasEndpoint || said('OTEL_SDK_DISABLED') === 'true' || !exporters.includes('otlp'))
    return undefined
  const isOverridden = (name: string): boolean =>
    env[name.replace('_OTLP_', '_OTLP_TRACES_')] !== undefined
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !name.includes('_OTLP_') || !isOverridden(name)),
  )
}

/** Reads OpenTelemetry's variables. It gives undefined if traces are off. */
export const TraceSettings: z.ZodType<TraceSettings | undefined> = z.preprocess(
  inForce,
  Variables.transform(settingsOf).optional(),
)
