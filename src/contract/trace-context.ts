import * as z from 'zod'

/** The W3C Trace Context under which a flight was launched. */
export const TraceContext = z
  .object({ traceparent: z.string(), tracestate: z.string().optional() })
  .meta({ id: 'TraceContext' })
export type TraceContext = z.infer<typeof TraceContext>

export const traceField = {
  traceContext: TraceContext.optional().describe('Kept if the launch had one, and traces are on.'),
}
