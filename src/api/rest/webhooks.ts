import { pageOf } from '../../contract/fields.ts'
import { Delivery, NewWebhook, Webhook, WebhookRequest } from '../../contract/webhooks.ts'
import { createWebhook, deleteWebhook, listWebhooks, testWebhook } from '../../service/webhooks.ts'
import type { KeyedRoute } from '../route.ts'

export const webhookRoutes: KeyedRoute[] = [
  {
    method: 'get',
    path: '/v1/webhooks',
    operationId: 'listWebhooks',
    summary: 'List webhooks, each with its last delivery',
    answers: { 200: { description: 'Every webhook, without its secret.', json: pageOf(Webhook) } },
    handle: ({ deps, principal }) => listWebhooks(deps, principal),
  },
  {
    method: 'post',
    path: '/v1/webhooks',
    operationId: 'createWebhook',
    summary: 'Be told when a flight ends or waits',
    body: { schema: WebhookRequest },
    answers: { 201: { description: 'The webhook, with its secret.', json: NewWebhook } },
    handle: async ({ c, deps, principal, json }) =>
      createWebhook(deps, principal, { body: await json(), origin: new URL(c.req.url).origin }),
  },
  {
    method: 'post',
    path: '/v1/webhooks/{id}/test',
    operationId: 'testWebhook',
    summary: 'Send a webhook a test notice',
    answers: { 200: { description: 'How it went, which may be `failed`.', json: Delivery } },
    handle: ({ deps, principal, id }) => testWebhook(deps, principal, id),
  },
  {
    method: 'delete',
    path: '/v1/webhooks/{id}',
    operationId: 'deleteWebhook',
    summary: 'Delete a webhook',
    answers: { 204: { description: 'Deleted.' } },
    handle: ({ deps, principal, id }) => deleteWebhook(deps, principal, id),
  },
]
