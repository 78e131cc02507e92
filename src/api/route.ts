import type { Context } from 'hono'
import * as z from 'zod'
import { refusal } from '../contract/parse.ts'
import type { Env } from '../env.ts'
import { authenticate, type Principal } from '../service/access.ts'
import { type Deps, depsOf, traced } from '../service/deps.ts'
import { noteKeyUsed } from '../service/keys.ts'
import { withRememberedKey } from '../service/remembered-keys.ts'
import { readJson, readText } from './body.ts'
import { whileKeyWorks } from './revocation.ts'

export type ApiContext = Context<{ Bindings: Env }>

/** A request, unchecked: the service checks scope first, and then the input. */
export interface OpenCall {
  c: ApiContext
  deps: Deps
  /** The one parameter in the path, if there is one. */
  id: string
  query: Record<string, string>
  json(): Promise<unknown>
  text(): Promise<string>
}

export interface Call extends OpenCall {
  principal: Principal
}

/** An answer: JSON of this schema, a stream of events of this schema, bytes, or no body. */
export type Answer = { description: string; json?: z.ZodType; events?: z.ZodType; binary?: boolean }

interface Description {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete'
  /** As OpenAPI writes it, such as `/v1/flights/{id}`. */
  path: string
  operationId: string
  summary: string
  query?: z.ZodObject
  headers?: z.ZodObject
  body?: { schema: z.ZodType; yaml?: boolean; binary?: boolean; optional?: boolean }
  /** By status. What a handler returns goes out under the first, unless it is a `Response`. */
  answers: Record<number, Answer>
}

export type OpenRoute = Description & { open: true; handle(call: OpenCall): unknown }
export type KeyedRoute = Description & {
  open?: undefined
  /** All that it does is launch one flight, whose write can check the key too. */
  launches?: true
  handle(call: Call): unknown
}

/** One definition gives both the handler and the OpenAPI entry. */
export type Route = OpenRoute | KeyedRoute

/** The `query` of a route whose callers add parameters of their own, as monitors and SDKs do. */
export const ANY_QUERY = z.looseObject({})

/**
 * A route takes the parameters that it declares, once each. A write that ignored `?dryRun=true`
 * would do the very thing that its caller meant not to, and a list would drop a filter.
 */
function refuseStrayQuery({ query: schema }: Route, query: Record<string, string[]>): void {
  const issues = Object.entries(query).flatMap(([name, values]) => {
    // A route's own schema refuses the names that it does not know, and suggests the nearest.
    if (!schema) return { path: [name], message: 'This route takes no query.' }
    return new Set(values).size > 1 ? { path: [name], message: 'Give it only once.' } : []
  })
  if (issues.length > 0) throw refusal('invalid', issues)
}

function responseOf(route: Route, result: unknown): Response {
  if (result instanceof Response) return result
  if (result === undefined) return new Response(null, { status: 204 })
  return Response.json(result, { status: Number(Object.keys(route.answers)[0]) })
}

/** A larger body is not read for a key that may be revoked, nor kept for a second attempt. */
const SMALL_BYTES = 64 * 1024

function isSmallLaunch(route: KeyedRoute, { req }: ApiContext): boolean {
  const isSmall = Number(req.header('content-length')) <= SMALL_BYTES
  return route.launches === true && isSmall && req.query('dryRun') === undefined
}

export async function serve(route: Route, c: ApiContext): Promise<Response> {
  const [traceparent, tracestate] = [c.req.header('traceparent'), c.req.header('tracestate')]
  const deps = traced(depsOf(c.env), { traceparent, tracestate })
  const call: OpenCall = {
    c,
    deps,
    id: Object.values<string>(c.req.param())[0] ?? '',
    query: c.req.query(),
    json: () => readJson(c.req.raw),
    text: () => readText(c.req.raw),
  }
  refuseStrayQuery(route, c.req.queries())
  if (route.open) return responseOf(route, await route.handle(call))
  const authorization = c.req.header('authorization') ?? ''
  const answer = (principal: Principal, json: Call['json']): Promise<Response> => {
    c.executionCtx.waitUntil(noteKeyUsed(deps, principal))
    return whileKeyWorks(deps, principal, authorization, async () =>
      responseOf(route, await route.handle({ ...call, json, principal })),
    )
  }
  if (!isSmallLaunch(route, c)) return answer(await authenticate(deps, authorization), call.json)
  let body: Promise<unknown> | undefined
  const json = (): Promise<unknown> => (body ??= call.json())
  return withRememberedKey(deps, authorization, (principal) => answer(principal, json))
}
