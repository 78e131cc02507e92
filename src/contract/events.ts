import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { Flight, FlightResult, Wait } from './flight.ts'
import {
  AttemptEnd,
  CacheUse,
  Decision,
  Delay,
  FlightNode,
  NodeResult,
  PromptRecord,
  ToolResult,
} from './node.ts'

const stamp = { seq: z.int().describe('Its SSE id, from 1.'), at: Timestamp }
const onNode = { ...stamp, nodeId: z.string() }

/** How a wait ended. */
export const Resolution = z.discriminatedUnion('type', [
  z.object({ type: z.literal('decided'), decision: Decision }),
  z.object({ type: z.enum(['completed', 'expired', 'timed_out', 'withdrawn']) }),
])
export type Resolution = z.infer<typeof Resolution>

/** What a flight's journal holds, in order. */
export const JournalEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('flight.started'), ...stamp, flight: Flight }),
  z
    .object({
      type: z.literal('run.started'),
      ...stamp,
      nodes: z.array(FlightNode),
      reused: z.literal(true).optional(),
    })
    .describe('Adds the nodes of a round, of a list of items or of a used topology.'),
  z.object({
    type: z.literal('node.started'),
    ...onNode,
    shown: z.array(z.string()).optional(),
    note: z.string().optional(),
  }),
  z.object({
    type: z.literal('attempt.started'),
    ...onNode,
    model: z.string(),
    reservedUsd: z.number().nullable(),
    prompt: PromptRecord.optional(),
    cache: CacheUse.optional(),
  }),
  z
    .object({ type: z.literal('attempt.ended'), ...onNode, ...AttemptEnd.shape })
    .describe('Unless `outcome` is `ok`, discard the tokens that this attempt sent.'),
  z.object({ type: z.literal('tool.ended'), ...onNode, index: z.int(), result: ToolResult }),
  z.object({ type: z.literal('tool.interrupted'), ...onNode }),
  z.object({ type: z.literal('wait.opened'), ...stamp, wait: Wait }),
  z.object({
    type: z.literal('wait.leased'),
    ...onNode,
    waitId: z.string(),
    keyId: z.string(),
    tokenHash: z.string(),
  }),
  z.object({
    type: z.literal('wait.closed'),
    ...stamp,
    waitId: z.string(),
    resolution: Resolution,
  }),
  z.object({
    type: z.literal('node.ended'),
    ...onNode,
    ...NodeResult.shape,
    reused: z
      .object({
        from: z.string(),
        model: z.string().nullable(),
        shown: z.array(z.string()).nullable(),
      })
      .optional(),
  }),
  z.object({ type: z.literal('flight.waiting'), ...stamp }),
  z.object({ type: z.literal('flight.ended'), ...stamp, ...FlightResult.shape }),
])
export type JournalEvent = z.infer<typeof JournalEvent>

/** Live text. It has no SSE id and is never stored. */
export const TokenEvent = z.object({
  type: z.literal('token'),
  nodeId: z.string(),
  offset: z.int().describe('Where `text` goes in the draft: 0 starts it afresh.'),
  text: z.string(),
})
export type TokenEvent = z.infer<typeof TokenEvent>

/** A node has begun to wait for a provider or, with null, has stopped. Live only, like a token. */
export const DelayEvent = z.object({
  type: z.literal('node.delayed'),
  nodeId: z.string(),
  delay: Delay.nullable(),
})
export type DelayEvent = z.infer<typeof DelayEvent>

export const FlightEvent = z
  .union([JournalEvent, TokenEvent, DelayEvent])
  .meta({ id: 'FlightEvent' })
export type FlightEvent = JournalEvent | TokenEvent | DelayEvent

export type EventOf<T extends FlightEvent['type']> = Extract<FlightEvent, { type: T }>

/** An event as its maker states it, before the journal numbers and dates it. */
export type NewEvent = JournalEvent extends infer E
  ? E extends JournalEvent
    ? Omit<E, 'seq' | 'at'>
    : never
  : never
