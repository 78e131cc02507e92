import type { Context } from 'hono'
import type * as z from 'zod'
import { refusal } from '../contract/parse.ts'
import type { Env } from '../env.ts'
import { authenticate, type Principal } from '../service/access.ts'
import { type Deps, depsOf } from '../service/deps.ts'
import { readJson, readText } from './body.ts'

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

/** An answer: JSON of this schema, a stream of events of this schema, or no body. */
export type Answer = { description: string; json?: z.ZodType; events?: z.ZodType }

interface Description {
  method: 'get' | 'post' | 'put' | 'delete'
  /** As OpenAPI writes it, such as `/v1/flights/{id}`. */
  path: string
  operationId: string
  summary: string
  query?: z.ZodObject
  headers?: z.ZodObject
  body?: { schema: z.ZodType; yaml?: boolean; optional?: boolean }
  /** By status. What a handler returns goes out under the first, unless it is a `Response`. */
  answers: Record<number, Answer>
}

export type OpenRoute = Description & { open: true; handle(call: OpenCall): unknown }
export type KeyedRoute = Description & { open?: undefined; handle(call: Call): unknown }

/** One definition gives both the handler and the OpenAPI entry. */
export type Route = OpenRoute | KeyedRoute

/** A write that ignored `?dryRun=true` would do the very thing that its caller meant not to. */
function refuseStrayQuery({ method, query: schema }: Route, query: object): void {
  const stray = Object.keys(query).filter((name) => name !== 'wait')
  if (method === 'get' || schema || stray.length === 0) return
  throw refusal(
    'invalid',
    stray.map((name) => ({ path: [name], message: 'This route takes no query.' })),
  )
}

export async function serve(route: Route, c: ApiContext): Promise<Response> {
  const deps = depsOf(c.env)
  const call: OpenCall = {
    c,
    deps,
    id: Object.values<string>(c.req.param())[0] ?? '',
    query: c.req.query(),
    json: () => readJson(c.req.raw),
    text: () => readText(c.req.raw),
  }
  refuseStrayQuery(route, call.query)
  const result = await (route.open
    ? route.handle(call)
    : route.handle({ ...call, principal: await authenticate(deps, c.req.header('authorization')) }))
  if (result instanceof Response) return result
  if (result === undefined) return new Response(null, { status: 204 })
  return Response.json(result, { status: Number(Object.keys(route.answers)[0]) })
}
