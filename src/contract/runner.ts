import * as z from 'zod'
import { boundedList, Name, Timestamp } from './fields.ts'

export const ClaimRequest = z
  .strictObject({ agents: boundedList('agents', Name, 64) })
  .meta({ id: 'ClaimRequest' })

export const Lease = z
  .object({
    leaseToken: z.string(),
    flightId: z.string(),
    nodeId: z.string(),
    agent: z.string(),
    model: z.string().nullable().describe('The model that the seat names, if it names one.'),
    prompt: z.string(),
    structured: z.boolean().describe('The reply is read as JSON, so add nothing to it.'),
    expiresAt: Timestamp,
    leaseMs: z.int().describe('How long a lease lasts from each heartbeat.'),
  })
  .meta({ id: 'Lease' })
export type Lease = z.infer<typeof Lease>

const LeaseToken = z.string().max(200)

export const HeartbeatRequest = z.strictObject({ leaseToken: LeaseToken })

export const Heartbeat = z.object({ expiresAt: Timestamp }).meta({ id: 'Heartbeat' })
export type Heartbeat = z.infer<typeof Heartbeat>

export const CompleteRequest = z
  .strictObject({
    leaseToken: LeaseToken,
    output: z.string().nullish(),
    error: z.string().nullish(),
  })
  .refine(({ output, error }) => (output == null) !== (error == null), {
    error: 'Send either output or error.',
  })
  .meta({ id: 'CompleteRequest' })
export type CompleteRequest = z.input<typeof CompleteRequest>
