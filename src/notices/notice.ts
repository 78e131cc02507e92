import type { Flight } from '../contract/flight.ts'
import type { WebhookEvent } from '../contract/webhooks.ts'

/** What a webhook is told. */
export type Notice = { at: string } & (
  | { type: WebhookEvent; flight: Flight }
  | { type: 'webhook.test'; flight?: undefined }
)

export interface NoticeContext {
  /** The console's address, with no closing slash. */
  publicUrl: string
  redact(text: string): string
}

/** One kind of receiver. */
export interface NoticeFormat {
  body(notice: Notice, context: NoticeContext): object
  /** Whoever has the address can post as the engine does. */
  hasSecretUrl: boolean
  /** The answers that another try would only get again. */
  finalStatuses: number[]
  /** The answer with which a receiver asks never to be called again. */
  goneStatus?: number
}
