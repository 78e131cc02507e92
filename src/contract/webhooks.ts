import * as z from 'zod'
import { Name, Timestamp } from './fields.ts'
import { Tag } from './tags.ts'

export const WebhookEvent = z.enum(['flight.ended', 'flight.waiting'])
export type WebhookEvent = z.infer<typeof WebhookEvent>

export const WebhookFormat = z
  .enum(['standard', 'slack'])
  .describe('Signed JSON for a program, or a line and a link for a chat.')
export type WebhookFormat = z.infer<typeof WebhookFormat>

export const WebhookRequest = z.strictObject({
  url: z.url({ protocol: /^https?$/ }).max(2000),
  events: z.array(WebhookEvent).min(1).max(2).nullish().describe('By default, both.'),
  format: WebhookFormat.nullish().describe(
    "By default `slack` for an incoming webhook of Slack's, and otherwise `standard`.",
  ),
  name: Name.nullish().describe('To tell it from others, such as its channel.'),
  squad: Tag.nullish().describe("Only this squad's flights. By default, all."),
})
export type WebhookRequest = z.input<typeof WebhookRequest>

/** How one try at a delivery ended. */
export const Delivery = z
  .object({
    at: Timestamp,
    event: z.enum([...WebhookEvent.options, 'webhook.test']),
    flightId: z.string().nullable(),
    outcome: z.enum(['delivered', 'retrying', 'failed']),
    status: z.int().nullable().describe("The receiver's HTTP status, if it answered."),
    message: z.string().describe('What happened, as a sentence.'),
    tries: z.int(),
    nextTryAt: Timestamp.nullable(),
  })
  .meta({ id: 'Delivery' })
export type Delivery = z.infer<typeof Delivery>

export const Webhook = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    url: z.string().describe("A chat's address is its only credential, so just its host is shown."),
    format: WebhookFormat,
    events: z.array(WebhookEvent),
    squad: z.string().nullable(),
    createdAt: Timestamp,
    lastDelivery: Delivery.nullable(),
  })
  .meta({ id: 'Webhook' })
export type Webhook = z.infer<typeof Webhook>

export const NewWebhook = Webhook.extend({
  secret: z.string().describe('The Standard Webhooks signing secret. It is shown only here.'),
}).meta({ id: 'NewWebhook' })
export type NewWebhook = z.infer<typeof NewWebhook>

type SinceFirstRelease = 'name' | 'format' | 'squad' | 'lastDelivery'

/** As D1 holds it, with its whole address. Version 0.1.0 stored none of the optional fields. */
export interface StoredWebhook
  extends Omit<NewWebhook, SinceFirstRelease>,
    Partial<Pick<NewWebhook, SinceFirstRelease>> {
  /** Where the admin who made it reached the engine. Links lead there unless `PUBLIC_URL` is set. */
  origin?: string
}
