import type { ModelRequest, Provider, Reply } from '../engine/provider.ts'
import * as anthropic from './anthropic.ts'
import { cacheRules } from './caching.ts'
import { call } from './call.ts'
import { formatOn } from './format.ts'
import { contextTokens, outputLimit, takesTemperature } from './models.ts'
import * as openai from './openai.ts'
import { costOf, trustsReportedCost } from './prices.ts'
import { checkPromptWasRead } from './prompt-cut.ts'
import * as responses from './responses.ts'
import type { Api, ProviderSettings } from './settings.ts'
import type { Wire } from './wire.ts'

export { DEMO_MODEL, demoProvider } from './demo.ts'
export { BUILT_IN, hostedUnder } from './hosted.ts'
export { ProviderSettings } from './settings.ts'

const WIRES: Record<Api, (settings: ProviderSettings) => Wire> = {
  openai: openai.createWire,
  'openai-responses': responses.createWire,
  anthropic: anthropic.createWire,
}

const IDLE_MS = 90_000

function formatFor(
  { api, structuredOutput = true }: ProviderSettings,
  { format, tools, needsTools }: Pick<ModelRequest, 'format' | 'tools' | 'needsTools'>,
): ModelRequest['format'] {
  // Some servers hold every token to the schema, which leaves the model no way to call a tool.
  const takesFormat = structuredOutput === 'withoutTools' ? tools.length === 0 : structuredOutput
  return takesFormat && !needsTools ? formatOn(api, format) : null
}

/** The request as this server will get it, so that a refusal is read against what was sent. */
function asSent(settings: ProviderSettings, request: ModelRequest): ModelRequest {
  const { model, effort } = request
  const needsLimit = settings.api === 'anthropic' || settings.maxOutputTokens !== undefined
  return {
    ...request,
    temperature: takesTemperature(settings, model, effort) ? request.temperature : null,
    maxOutputTokens: request.maxOutputTokens ?? (needsLimit ? outputLimit(settings, model) : null),
    format: formatFor(settings, request),
  }
}

export function createProvider(name: string, settings: ProviderSettings): Provider {
  const { patienceMs, maxConcurrency, requestsPerMinute, tokensPerMinute } = settings
  const { idleMs = IDLE_MS, countsWholePrompt = true } = settings
  const wire = WIRES[settings.api](settings)
  return {
    simulated: false,
    async call(request): Promise<Reply> {
      const reply = await call({ name, wire, idleMs }, asSent(settings, request))
      if (!trustsReportedCost(settings, request.model)) reply.costUsd = undefined
      return countsWholePrompt ? checkPromptWasRead(request, reply) : reply
    },
    enforced: (request) => ({ wire: settings.api, format: formatFor(settings, request) }),
    cacheRules: (model) => cacheRules(settings, model, (tokens) => costOf(settings, model, tokens)),
    limits: { patienceMs, maxConcurrency, requestsPerMinute, tokensPerMinute },
    contextTokens: (model) => contextTokens(settings, model),
    outputLimit: (model) => outputLimit(settings, model),
    takesTemperature: (model, effort) => takesTemperature(settings, model, effort),
    cost: (model, tokens) => costOf(settings, model, tokens),
  }
}
