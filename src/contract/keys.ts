import * as z from 'zod'
import { Cap, Caps, MonthlyBudget } from './caps.ts'
import { boundedList, Name, PageQuery, Timestamp } from './fields.ts'
import { Tag } from './tags.ts'

export const DEFAULT_TENANT = 'mumega'

export const Tenant = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'A tenant is 1 to 64 letters, digits, ".", "_" or "-".')

export const Scope = z.enum(['read', 'fly', 'decide', 'runner', 'admin'])
export type Scope = z.infer<typeof Scope>

const ModelPattern = z
  .string()
  .max(200)
  .regex(
    /^(\*|agent:.+|[^\s/,]+\/[^\s,]+)$/,
    'Write provider/model or agent:NAME, with * for any text, such as "lab/*".',
  )
  .refine((pattern) => !/[\p{Cc}\p{Cs}]/u.test(pattern), 'It cannot hold control characters.')

/** Null lifts a limit, and one that is left out stays as it is. */
export const KeyChange = z.strictObject({
  monthlyBudgetUsd: MonthlyBudget.nullish(),
  models: boundedList('models', ModelPattern, 100)
    .refine((list) => list.length > 0, 'Name at least one model. Send null for any model.')
    .nullish()
    .describe('The models and agents that it may use, such as `lab/*` or `agent:claude`.'),
  squad: Tag.nullish().describe('The squad of every flight that it launches.'),
  expiresAt: z.iso
    .datetime({ offset: true, error: 'Give a time with its zone, such as "2027-06-30T00:00:00Z".' })
    .nullish()
    .describe('When it stops working.'),
})
export type KeyChange = z.input<typeof KeyChange>

export const KeyLimits = z.object({
  monthlyBudgetUsd: z.number().nullable(),
  models: z.array(z.string()).nullable(),
  squad: z.string().nullable(),
  expiresAt: Timestamp.nullable(),
})
export type KeyLimits = z.infer<typeof KeyLimits>

export const NO_LIMITS: KeyLimits = {
  monthlyBudgetUsd: null,
  models: null,
  squad: null,
  expiresAt: null,
}

/** A key with any limit makes and changes no keys, or it could give itself one without. */
export function isLimited({ monthlyBudgetUsd, models, squad, expiresAt }: KeyLimits): boolean {
  return [monthlyBudgetUsd, models, squad, expiresAt].some((limit) => limit !== null)
}

export const KeyRequest = z.strictObject({
  tenant: Tenant.nullish().describe("By default, the caller's. Only `ADMIN_KEY` may name another."),
  scope: Scope,
  name: Name.nullish().describe('Who holds it. `deciders` lists these names.'),
  ...KeyChange.shape,
})
export type KeyRequest = z.input<typeof KeyRequest>

export const KeyQuery = PageQuery.extend({ tenant: Tenant.optional() })
export type KeyQuery = Partial<z.output<typeof KeyQuery>>

export const Key = z
  .object({
    id: z.string(),
    tenant: z.string(),
    scope: Scope,
    name: z.string(),
    issuer: z
      .string()
      .nullable()
      .describe('On a console sign-in, the key whose limits and spend it has.'),
    createdAt: Timestamp,
    lastUsedAt: Timestamp.nullable().describe('Up to a minute behind. Null if it was never used.'),
    ...KeyLimits.shape,
    ...Cap.shape,
  })
  .meta({ id: 'Key' })
export type Key = z.infer<typeof Key>

export const NewKey = Key.extend({
  key: z.string().describe('The bearer key. It is shown only here.'),
}).meta({ id: 'NewKey' })
export type NewKey = z.infer<typeof NewKey>

/** Signs a browser in once, so that an address can be printed where a key must not be. */
export const Ticket = z.object({ ticket: z.string(), expiresAt: Timestamp }).meta({ id: 'Ticket' })
export type Ticket = z.infer<typeof Ticket>

export const RedeemRequest = z.strictObject({ ticket: z.string().max(200) })

export const Me = z
  .object({
    tenant: z.string(),
    scope: Scope,
    name: z.string(),
    keyId: z.string().describe("A console sign-in has its issuer's. `ADMIN_KEY` has `operator`."),
    isOperator: z.boolean().describe('True only of `ADMIN_KEY`, and not of its sign-ins.'),
    ...KeyLimits.shape,
    caps: Caps,
    defaultModel: z.string().nullable(),
    providers: z.array(z.string()),
    simulated: z.boolean().describe('True when the only provider is the `demo` simulator.'),
  })
  .meta({ id: 'Me' })
export type Me = z.infer<typeof Me>
