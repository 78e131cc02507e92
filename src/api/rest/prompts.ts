import { AttemptPrompt, PromptQuery } from '../../contract/prompt.ts'
import { getPrompt } from '../../service/prompts.ts'
import type { KeyedRoute } from '../route.ts'

export const promptRoute: KeyedRoute = {
  method: 'get',
  path: '/v1/flights/{id}/prompt',
  operationId: 'getPrompt',
  summary: 'Read what one attempt of a node was sent',
  query: PromptQuery,
  answers: { 200: { description: 'The prompt, and whether it is exact.', json: AttemptPrompt } },
  handle: ({ deps, principal, id, query }) => getPrompt(deps, principal, id, query),
}
