import * as z from 'zod'
import { pageOf } from '../../contract/fields.ts'
import { parse } from '../../contract/parse.ts'
import { Adoption, Trial, TrialDryRun, TrialResult } from '../../contract/trial.ts'
import {
  AdoptRequest,
  ResultQuery,
  TrialQuery,
  TrialRequest,
  TrialStartQuery,
  TrialWaitQuery,
} from '../../contract/trial-request.ts'
import { adoptTrial } from '../../service/trial-adopt.ts'
import * as trials from '../../service/trials.ts'
import type { Call, KeyedRoute } from '../route.ts'
import { conditionsOf, GUARDED } from './conditions.ts'
import { IDEMPOTENT } from './launches.ts'

const THE_TRIAL = { 200: { description: 'The trial.', json: Trial } }

async function answer({ deps, principal }: Call, id: string, wait: number): Promise<Response> {
  const trial = await trials.getTrial(deps, principal, id, { wait })
  const status = wait > 0 && trial.status !== 'running' ? 200 : 202
  return Response.json(trial, { status, headers: { location: `/v1/trials/${id}` } })
}

/** It awaits nothing, so that a request of megabytes is not held while its trial is waited for. */
function start(call: Call, body: unknown): Promise<unknown> {
  const { c, deps, principal } = call
  const { dryRun, wait } = parse(TrialStartQuery, call.query)
  if (dryRun) return trials.dryRunTrial(deps, principal, body)
  const key = c.req.header('idempotency-key')
  return trials.startTrial(deps, principal, body, key).then((id) => answer(call, id, wait))
}

export const trialRoutes: KeyedRoute[] = [
  {
    method: 'post',
    path: '/v1/trials',
    operationId: 'startTrial',
    summary: 'Start a trial: fly the same tasks on several arms, and compare them',
    query: TrialStartQuery,
    headers: IDEMPOTENT,
    body: { schema: TrialRequest },
    answers: {
      200: {
        description: 'The trial, which ended within `wait`; or the dry run.',
        json: z.union([Trial, TrialDryRun]),
      },
      202: { description: 'The trial, which is under way.', json: Trial },
    },
    handle: async (call) => start(call, await call.json()),
  },
  {
    method: 'get',
    path: '/v1/trials',
    operationId: 'listTrials',
    summary: 'List trials, newest first',
    query: TrialQuery,
    answers: { 200: { description: 'A page of trials.', json: pageOf(Trial) } },
    handle: ({ deps, principal, query }) => trials.listTrials(deps, principal, query),
  },
  {
    method: 'get',
    path: '/v1/trials/{id}',
    operationId: 'getTrial',
    summary: 'Read a trial, or wait for it',
    query: TrialWaitQuery,
    answers: THE_TRIAL,
    handle: ({ deps, principal, id, query }) => trials.getTrial(deps, principal, id, query),
  },
  {
    method: 'delete',
    path: '/v1/trials/{id}',
    operationId: 'deleteTrial',
    summary: 'Erase an ended trial and its results, and keep its flights',
    answers: { 204: { description: 'Erased.' } },
    handle: ({ deps, principal, id }) => trials.deleteTrial(deps, principal, id),
  },
  {
    method: 'get',
    path: '/v1/trials/{id}/results',
    operationId: 'listTrialResults',
    summary: "List a trial's ended tasks, with each arm's output and the judges' reasons",
    query: ResultQuery,
    answers: {
      200: { description: "A page of results, in the tasks' order.", json: pageOf(TrialResult) },
    },
    handle: ({ deps, principal, id, query }) => trials.listResults(deps, principal, id, query),
  },
  {
    method: 'post',
    path: '/v1/trials/{id}/cancel',
    operationId: 'cancelTrial',
    summary: 'Stop a trial and its flights, and keep the tasks that have ended',
    answers: THE_TRIAL,
    handle: ({ deps, principal, id }) => trials.cancelTrial(deps, principal, id),
  },
  {
    ...GUARDED,
    method: 'post',
    path: '/v1/trials/{id}/adopt',
    operationId: 'adoptTrial',
    summary: 'Route flights to an arm of an ended trial. `If-Match` is that of the routes',
    body: { schema: AdoptRequest, optional: true },
    answers: { 200: { description: 'The route that was written.', json: Adoption } },
    handle: async (call) =>
      adoptTrial(call.deps, call.principal, call.id, await call.json(), conditionsOf(call)),
  },
]
