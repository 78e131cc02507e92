import { Hono } from 'hono'
import { Problem } from '../contract/problem.ts'
import type { Env } from '../env.ts'
import { isDiskFull } from '../service/health.ts'
import { finishBody } from './body.ts'
import { consoleApp } from './console.ts'
import { mcpRoute } from './mcp/routes.ts'
import { isOpenAiPath, openAiRefusal, openAiRoutes } from './openai/routes.ts'
import { asProblem, problemResponse } from './problems.ts'
import { backupRoutes } from './rest/backup.ts'
import { flightRoutes } from './rest/flights.ts'
import { keyRoutes } from './rest/keys.ts'
import { launchRoutes } from './rest/launches.ts'
import { openRoutes } from './rest/open.ts'
import { patchRoutes } from './rest/patches.ts'
import { promptRoute } from './rest/prompts.ts'
import { runnerRoutes } from './rest/runner.ts'
import { settingRoutes } from './rest/settings.ts'
import { topologyRoutes } from './rest/topologies.ts'
import { trialRoutes } from './rest/trials.ts'
import { webhookRoutes } from './rest/webhooks.ts'
import { type Route, serve } from './route.ts'

const ROUTES: Route[] = [
  ...openRoutes,
  ...launchRoutes,
  ...flightRoutes,
  ...trialRoutes,
  ...topologyRoutes,
  ...settingRoutes,
  ...webhookRoutes,
  ...keyRoutes,
  ...runnerRoutes,
  ...patchRoutes,
  ...backupRoutes,
  promptRoute,
  ...openAiRoutes,
  mcpRoute,
]

export const app = new Hono<{ Bindings: Env }>()

app.use(async (c, next) => {
  await next()
  await finishBody(c.req.raw)
})

const honoPath = (path: string): string => path.replace(/\{(\w+)\}/, ':$1')

for (const route of ROUTES) app.on(route.method, honoPath(route.path), (c) => serve(route, c))

for (const [path, routes] of Map.groupBy(ROUTES, (route) => route.path)) {
  const allow = routes.map(({ method }) => method.toUpperCase()).join(', ')
  app.all(honoPath(path), () => {
    const response = problemResponse(
      new Problem('method_not_allowed', `This address takes ${allow}.`),
    )
    response.headers.set('allow', allow)
    return response
  })
}

app.route('/', consoleApp)

let described: object | undefined

app.get('/openapi.json', async () => {
  described ??= (await import('./openapi.ts')).openApiDocument(ROUTES)
  return Response.json(described)
})

app.notFound((c) => {
  // OpenAI's clients show nothing of an error that is not in their own shape.
  if (/\/(responses|completions|embeddings)\b/.test(c.req.path)) {
    const served = "Of OpenAI's API, only /v1/chat/completions and /v1/models are served."
    return openAiRefusal(new Problem('not_found', served))
  }
  return problemResponse(
    new Problem('not_found', 'There is no such route. /openapi.json lists them all.'),
  )
})
app.onError(async (error, c) => {
  // So that `asProblem` can name a full disk as the cause.
  if (!(error instanceof Problem)) await isDiskFull(c.env)
  return (isOpenAiPath(c.req.path) ? openAiRefusal : problemResponse)(asProblem(error))
})
