import * as z from 'zod'
import { FlightEvent } from '../../contract/events.ts'
import { DryRun, Flight, isOver } from '../../contract/flight.ts'
import { parse } from '../../contract/parse.ts'
import {
  FlightRequest,
  ForkRequest,
  LaunchQuery,
  UltraRequest,
  type WaitQuery,
} from '../../contract/requests.ts'
import { flightIntent, forkIntent, type Intent, ultraIntent } from '../../service/intents.ts'
import { dryRun, type Launched, launch } from '../../service/launch.ts'
import type { Call, KeyedRoute } from '../route.ts'
import { flightResponse } from './flights.ts'

async function answer({ c }: Call, launched: Launched, query: WaitQuery): Promise<Response> {
  if (c.req.header('accept') === 'text/event-stream') return launched.events()
  const flight = await launched.view(query)
  const status = query.wait > 0 && isOver(flight) ? 200 : 202
  return flightResponse(flight, status, { location: `/v1/flights/${launched.id}` })
}

/** It awaits nothing, so that a request of megabytes is not held while its flight is waited for. */
function start(call: Call, intent: Intent): Promise<unknown> {
  const { c, deps, principal } = call
  const { dryRun: isDry, ...query } = parse(LaunchQuery, call.query)
  if (isDry) return dryRun(deps, principal, intent)
  const key = c.req.header('idempotency-key')
  return launch(deps, principal, intent, key).then((launched) => answer(call, launched, query))
}

export const IDEMPOTENT = z.object({
  'idempotency-key': z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe('A repeat under this key gets what the first one started.'),
})

const LAUNCH = {
  method: 'post',
  launches: true,
  query: LaunchQuery,
  headers: IDEMPOTENT,
  answers: {
    200: {
      description:
        'The flight, which ended within `wait`; or the dry run; or, with `Accept: text/event-stream`, its events.',
      json: z.union([Flight, DryRun]),
      events: FlightEvent,
    },
    202: { description: 'The flight, which is under way or waits for a person.', json: Flight },
  },
} as const

export const launchRoutes: KeyedRoute[] = [
  {
    ...LAUNCH,
    path: '/v1/flights',
    operationId: 'launch',
    summary: 'Launch a flight',
    body: { schema: FlightRequest },
    handle: async (call) => start(call, flightIntent(await call.json())),
  },
  {
    ...LAUNCH,
    path: '/v1/ultra',
    operationId: 'ultra',
    summary: 'Launch an ultra plan: research, planning and review',
    body: { schema: UltraRequest },
    handle: async (call) => start(call, ultraIntent(await call.json())),
  },
  {
    ...LAUNCH,
    path: '/v1/flights/{id}/fork',
    operationId: 'fork',
    summary: 'Run part of an ended flight again, and reuse the rest',
    body: { schema: ForkRequest, optional: true },
    handle: async (call) => start(call, forkIntent(call.id, await call.json())),
  },
]
