import { expect, test } from 'vitest'
import { configOf } from '../../src/config.ts'

const KEY = 'collector-key-0123456789'
const ON = { OTEL_EXPORTER_OTLP_ENDPOINT: 'https://otel.example.test' }

test.each([
  ['https://otel.example.test', 'https://otel.example.test/v1/traces'],
  [' https://otel.example.test/team/\r\n', 'https://otel.example.test/team/v1/traces'],
  [
    'https://otel.example.test/team?region=eu',
    'https://otel.example.test/team/v1/traces?region=eu',
  ],
])('the endpoint %j gets the path for traces', (endpoint, url) => {
  expect(configOf({ OTEL_EXPORTER_OTLP_ENDPOINT: endpoint }).traces.url).toBe(url)
})

test('a setting for traces takes the place of the general one, which is then not checked', () => {
  const { traces } = configOf({
    ...ON,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'HTTP/JSON',
    OTEL_EXPORTER_OTLP_HEADERS: 'a=1',
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'Authorization=Basic dTpw==, Content-Type=text/plain,',
  })
  expect([traces.protocol, traces.headers]).toEqual([
    'http/json',
    { authorization: 'Basic dTpw==', 'content-type': 'text/plain' },
  ])
})

test("a collector's header is removed from spans, and not from what a flight's tools return", () => {
  const { redact, traces } = configOf({ ...ON, OTEL_EXPORTER_OTLP_HEADERS: 'dataset=production' })
  expect([traces.redact('In production.'), redact('In production.')]).toEqual([
    'In [redacted].',
    'In production.',
  ])
})

test.each([
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc', /Use http.*4318/],
  ['OTEL_EXPORTER_OTLP_HEADERS', `Authorization: ${KEY}`, /Write name=value/],
  ['OTEL_EXPORTER_OTLP_HEADERS', `key=${KEY}%`, /Write name=value/],
  ['OTEL_EXPORTER_OTLP_HEADERS', `key=${KEY}%0Aother: 1`, /printable ASCII/],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'otel.example.test:4318', /Give an address/],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', `https://me:${KEY}@otel.example.test`, /Credentials go in/],
  ['OTEL_TRACES_SAMPLER', 'jaeger_remote', /Use always_on/],
  ['OTEL_TRACES_SAMPLER_ARG', '25', /1/],
  ['OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT', 'no', /Use true/],
])('%s=%s is refused by name, unless traces are off', (name, value, advice) => {
  const wrong = { ...ON, [name]: value }
  expect(() => configOf(wrong)).toThrow(new RegExp(`${name}: .*${advice.source}`))
  expect(() => configOf(wrong)).not.toThrow(KEY)
  const offs = [
    { OTEL_SDK_DISABLED: 'TRUE' },
    { OTEL_TRACES_EXPORTER: 'none' },
    { OTEL_EXPORTER_OTLP_ENDPOINT: '' },
  ]
  for (const off of offs) expect(configOf({ ...wrong, ...off }).traces).toBeUndefined()
})
