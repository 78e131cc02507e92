import * as z from 'zod'
import { ToolCall, ToolSpec } from './node.ts'

export const PromptQuery = z.strictObject({
  node: z.string().min(1).describe("The node's id in the flight, such as `builder#2`."),
  attempt: z.coerce
    .number<number>()
    .int()
    .min(1)
    .optional()
    .describe("Which of the node's attempts, from 1. By default, the last."),
})
export type PromptQuery = z.infer<typeof PromptQuery>

export const PromptMessage = z
  .discriminatedUnion('role', [
    z.object({ role: z.literal('user'), text: z.string() }),
    z.object({
      role: z.literal('assistant'),
      text: z.string(),
      toolCalls: z.array(ToolCall).optional(),
    }),
    z.object({
      role: z.literal('tool'),
      results: z.array(z.object({ callId: z.string(), text: z.string(), isError: z.boolean() })),
    }),
  ])
  .meta({ id: 'PromptMessage' })
export type PromptMessage = z.infer<typeof PromptMessage>

/** What one attempt was sent. An agent's is one message, which is all that its runner was given. */
export const AttemptPrompt = z
  .object({
    flightId: z
      .string()
      .describe('The flight that made the call: an earlier one, if a fork reused it.'),
    nodeId: z.string(),
    attempt: z.int().describe('From 1.'),
    attempts: z.int().describe('How many the node has made.'),
    model: z.string(),
    exact: z.boolean().describe('True only if it matches the fingerprint taken when it was sent.'),
    caveat: z.string().nullable().describe('Why it is not exact, as a sentence.'),
    system: z.string().nullable(),
    messages: z.array(PromptMessage),
    tools: z.array(ToolSpec),
    mustAnswer: z.boolean().describe('The tools were declared, and calling them was forbidden.'),
    schema: z
      .record(z.string(), z.unknown())
      .nullable()
      .describe('The JSON Schema that the server was asked to enforce, if it was.'),
  })
  .meta({ id: 'AttemptPrompt' })
export type AttemptPrompt = z.infer<typeof AttemptPrompt>
