import { afterAll, expect, test } from 'vitest'
import { Shell } from '../support/cli.ts'
import { startCollector } from '../support/collector.ts'

const shell = new Shell()
const collector = await startCollector()
afterAll(async () => {
  await shell.close()
  collector.stop()
})

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736'

test("serve passes the shell's settings on, a run goes under TRACEPARENT, and its prompt is printed", async () => {
  await shell.serve([], {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_SERVICE_NAME: 'flights',
  })
  const env = { TRACEPARENT: `00-${TRACE_ID}-00f067aa0ba902b7-01` }
  const flight = await shell.json(['run', '-t', 'pair-v1', 'Name \u001b[2J this.'], { env })
  const [root] = await collector.spansOf(flight)
  expect(root).toMatchObject({ traceId: TRACE_ID, resource: { 'service.name': 'flights' } })

  const { stdout, stderr } = await shell.flight(['prompt', flight.id, 'checker'])
  expect(stderr).toMatch(/^Attempt 1 of 1, to demo\/\S+\.$/)
  expect(stdout).toMatch(/^===== user\n.*Name \\u001b\[2J this\./ms)
})

test('serve does not start on a protocol that it cannot speak, and says what to do', async () => {
  const other = new Shell({
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
  })
  const { exitCode, stderr } = await other.flight(['serve', '--port', '0'])
  await other.close()
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('OTEL_SDK_DISABLED=true')])
})
