import * as z from 'zod'
import { everyPage } from '../../contract/paging.ts'
import { notFound } from '../../service/access.ts'
import { getTopology, listTopologies } from '../../service/topologies.ts'
import { ANY_QUERY, type Call, type KeyedRoute } from '../route.ts'
import { chatCompletion, NO_ANSWER } from './chat.ts'
import { ChatCompletion, Model, toModel } from './reply.ts'
import { ChatRequest } from './request.ts'

export { openAiRefusal } from './reply.ts'

export const isOpenAiPath = (path: string): boolean => /^\/v1\/(chat|models)\b/.test(path)

/** OpenAI's list has no pages. */
async function listModels({ deps, principal }: Call): Promise<object> {
  const topologies = await everyPage((page) => listTopologies(deps, principal, page))
  const data = topologies.map((topology) => toModel(topology, principal.tenant))
  return { object: 'list', data }
}

async function getModel({ deps, principal, id }: Call): Promise<Model> {
  const topology = await getTopology(deps, principal, id)
  if (topology.archived) throw notFound('topology')
  return toModel(topology, principal.tenant)
}

/** The door for OpenAI's clients: a topology is a model, and a flight is a completion. */
export const openAiRoutes: KeyedRoute[] = [
  {
    method: 'post',
    path: '/v1/chat/completions',
    operationId: 'createChatCompletion',
    launches: true,
    summary: 'Fly a topology as if it were an OpenAI model',
    headers: z.object({
      'idempotency-key': z.string().optional().describe('A repeat gets the first flight.'),
    }),
    body: { schema: ChatRequest },
    answers: {
      200: {
        description: "The final answer. With `stream`, it comes as OpenAI's chunks instead.",
        json: ChatCompletion,
      },
      [NO_ANSWER]: {
        description: 'The flight failed, was cancelled, waits for a person or is still running.',
        json: z.object({
          error: z.object({ message: z.string(), code: z.string(), flight_id: z.string() }),
        }),
      },
    },
    handle: chatCompletion,
  },
  {
    method: 'get',
    query: ANY_QUERY,
    path: '/v1/models',
    operationId: 'listModels',
    summary: 'List topologies as OpenAI models',
    answers: {
      200: {
        description: 'Every topology that can be flown.',
        json: z.object({ object: z.literal('list'), data: z.array(Model) }),
      },
    },
    handle: listModels,
  },
  {
    method: 'get',
    query: ANY_QUERY,
    path: '/v1/models/{id}',
    operationId: 'getModel',
    summary: 'Read a topology as an OpenAI model',
    answers: { 200: { description: 'The model.', json: Model } },
    handle: getModel,
  },
]
