import * as z from 'zod'
import { Timestamp } from './fields.ts'
import { EarlierFlight, followUpFields, LaunchChoices, UnusableWork } from './follow-up.ts'
import { Format1Node, graphFields } from './plan-node.ts'
import { Rule } from './rule.ts'
import { Priority, Route } from './settings.ts'
import { Kind, Strategy } from './terms.ts'
import { traceField } from './trace-context.ts'

/** How a flight is stored, folded and signed. It keeps the format with which it was launched. */
export const Format = z.union([z.literal(1), z.literal(2)])
export type Format = z.infer<typeof Format>

/** The format of new flights. */
export const FORMAT = 2 satisfies Format

export const Routing = z
  .object({
    by: z.enum(['request', 'route', 'default', 'fork', 'follow-up']),
    reason: z.string(),
    route: Route.nullable(),
  })
  .meta({ id: 'Routing' })
export type Routing = z.infer<typeof Routing>

export const Warning = z
  .object({
    code: z.enum(['shared_model', 'temperature_ignored', 'sources_sent_whole']),
    nodeId: z.string(),
    message: z.string(),
  })
  .meta({ id: 'Warning' })
export type Warning = z.infer<typeof Warning>

/** What the plan, the flight and its line in a list all say. */
export const headFields = {
  id: z.string(),
  topologyId: z.string(),
  topologyVersion: z.int(),
  squad: z.string().nullable(),
  project: z.string().nullable(),
  priority: Priority.nullable(),
  label: z.string().nullable(),
  simulated: z.boolean().describe('True when the `demo` simulator stands where models would.'),
  createdAt: Timestamp,
}

/** What both the plan and the flight say. */
export const bodyFields = {
  tenant: z.string(),
  task: z.string(),
  kind: Kind,
  strategy: Strategy,
  rule: Rule,
  locked: z.boolean(),
  routing: Routing,
  warnings: z.array(Warning),
  budgetUsd: z.number().nullable(),
  metadata: z.record(z.string(), z.unknown()).nullable(),
  forkedFrom: z.string().nullable(),
}

export const trialField = {
  trial: z.string().optional().describe('The trial that launched it, if one did.'),
}

export const Launcher = z
  .object({ keyId: z.string(), name: z.string() })
  .describe('The key that launched a flight. A console sign-in counts as its issuer.')
  .meta({ id: 'Launcher' })
export type Launcher = z.infer<typeof Launcher>

/** Left out on format 1. */
export const launcherField = { launchedBy: Launcher.optional() }

const frozenFields = {
  ...headFields,
  ...bodyFields,
  seed: z
    .string()
    .nullable()
    .describe("For a fork: the first flight's id, so that its judges keep their orders."),
  sources: z.array(z.object({ id: z.string(), text: z.string() })),
}

/** All that a flight needs, frozen at launch. */
export const Plan = z
  .object({
    format: z.literal(FORMAT),
    ...frozenFields,
    ...followUpFields,
    ...trialField,
    ...traceField,
    ...launcherField,
    capped: z.literal(true).optional().describe('Its key or its tenant had a cap at its launch.'),
    earlier: z
      .array(EarlierFlight)
      .optional()
      .describe('For a follow-up: the chain, oldest first.'),
    unusableWork: UnusableWork.optional().describe('Earlier changes that no agent can start from.'),
    choices: LaunchChoices.optional().describe('What a follow-up takes over from its request.'),
    ...graphFields,
  })
  .meta({ id: 'Plan' })
export type Plan = z.infer<typeof Plan>

const Format1Plan = z
  .object({ format: z.literal(1), ...frozenFields, nodes: z.array(Format1Node) })
  .meta({ id: 'Format1Plan' })

/** A plan as it was stored, and as its receipt hashes it. */
export const StoredPlan = z.discriminatedUnion('format', [Plan, Format1Plan])
export type StoredPlan = z.infer<typeof StoredPlan>
