import * as z from 'zod'
import { FlightEvent } from '../../contract/events.ts'
import { pageOf } from '../../contract/fields.ts'
import { Flight, FlightPage, OpenWait } from '../../contract/flight.ts'
import { parse } from '../../contract/parse.ts'
import { StoredPlan } from '../../contract/plan.ts'
import { SignedReceipt } from '../../contract/receipt.ts'
import { DecisionRequest, FlightQuery, WaitQuery, WaitsQuery } from '../../contract/requests.ts'
import { UsageQuery, UsageRow } from '../../contract/usage.ts'
import { getEvents } from '../../service/events.ts'
import * as flights from '../../service/flights.ts'
import { getUsage } from '../../service/usage.ts'
import type { KeyedRoute } from '../route.ts'

const CancelQuery = z.strictObject({
  wait: WaitQuery.shape.wait.describe('A cancel always waits for the end.'),
})

const THE_FLIGHT = { 200: { description: 'The flight.', json: Flight } }

export function flightResponse(
  { json }: flights.FlightJson,
  status = 200,
  headers: object = {},
): Response {
  return new Response(json, { status, headers: { 'content-type': 'application/json', ...headers } })
}

export const flightRoutes: KeyedRoute[] = [
  {
    method: 'get',
    path: '/v1/flights',
    operationId: 'listFlights',
    summary: 'List or search flights, newest first',
    query: FlightQuery,
    answers: { 200: { description: 'A page of flights.', json: FlightPage } },
    handle: ({ deps, principal, query }) => flights.listFlights(deps, principal, query),
  },
  {
    method: 'get',
    path: '/v1/flights/{id}',
    operationId: 'getFlight',
    summary: 'Read a flight, or wait for it',
    query: WaitQuery,
    answers: THE_FLIGHT,
    handle: ({ deps, principal, id, query }) =>
      flights.getFlight(deps, principal, id, query).then(flightResponse),
  },
  {
    method: 'delete',
    path: '/v1/flights/{id}',
    operationId: 'deleteFlight',
    summary: 'Erase an ended flight, and keep its usage',
    answers: { 204: { description: 'Erased.' } },
    handle: ({ deps, principal, id }) => flights.deleteFlight(deps, principal, id),
  },
  {
    method: 'get',
    path: '/v1/flights/{id}/events',
    operationId: 'getEvents',
    summary: "Follow a flight's events and tokens",
    headers: z.object({
      'last-event-id': z
        .string()
        .regex(/^\d{1,9}$/)
        .optional(),
    }),
    answers: {
      200: { description: 'Events, up to `flight.ended`.', events: FlightEvent },
      204: { description: 'The flight has ended, and there is nothing after `Last-Event-ID`.' },
    },
    handle: ({ c, deps, principal, id }) =>
      getEvents(deps, principal, id, c.req.header('last-event-id')),
  },
  {
    method: 'get',
    path: '/v1/flights/{id}/receipt',
    operationId: 'getReceipt',
    summary: "Read an ended flight's signed receipt",
    answers: { 200: { description: 'The receipt.', json: SignedReceipt } },
    handle: ({ deps, principal, id }) => flights.getReceipt(deps, principal, id),
  },
  {
    method: 'get',
    path: '/v1/flights/{id}/plan',
    operationId: 'getPlan',
    summary: 'Read the plan that a flight froze at launch',
    answers: { 200: { description: 'The plan.', json: StoredPlan } },
    handle: async ({ deps, principal, id }) =>
      new Response(await flights.getPlan(deps, principal, id), {
        headers: { 'content-type': 'application/json' },
      }),
  },
  {
    method: 'post',
    path: '/v1/flights/{id}/cancel',
    operationId: 'cancel',
    summary: 'Cancel a flight',
    query: CancelQuery,
    answers: THE_FLIGHT,
    handle: ({ deps, principal, id, query }) => {
      parse(CancelQuery, query)
      return flights.cancelFlight(deps, principal, id).then(flightResponse)
    },
  },
  {
    method: 'post',
    path: '/v1/flights/{id}/decisions',
    operationId: 'decide',
    summary: 'Approve or reject what waits for a person',
    query: WaitQuery,
    body: { schema: DecisionRequest },
    answers: THE_FLIGHT,
    handle: async ({ deps, principal, id, query, json }) =>
      flights.decideFlight(deps, principal, id, { body: await json(), query }).then(flightResponse),
  },
  {
    method: 'get',
    path: '/v1/waits',
    operationId: 'listWaits',
    summary: 'List what waits for a person',
    query: WaitsQuery,
    answers: { 200: { description: 'A page of waits.', json: pageOf(OpenWait) } },
    handle: ({ deps, principal, query }) => flights.listWaits(deps, principal, query),
  },
  {
    method: 'get',
    path: '/v1/usage',
    operationId: 'getUsage',
    summary: 'Total the tokens and cost of flights, those in the air too',
    query: UsageQuery,
    answers: { 200: { description: 'A row for each group.', json: pageOf(UsageRow) } },
    handle: ({ deps, principal, query }) => getUsage(deps, principal, query),
  },
]
