import * as z from 'zod'
import { ModelName } from './contract/fields.ts'
import { check, formatPath } from './contract/parse.ts'
import { Problem } from './contract/problem.ts'
import { HUMAN } from './contract/topology.ts'
import { plainAddress, type TraceVariable, VARIABLES, type Variable } from './contract/variables.ts'
import type { Provider } from './engine/provider.ts'
import {
  BUILT_IN,
  createProvider,
  DEMO_MODEL,
  demoProvider,
  hostedUnder,
  ProviderSettings,
} from './providers/index.ts'
import { McpServers } from './tools/index.ts'
import { providerOf } from './topology/deployment.ts'
import { TraceSettings } from './traces/settings.ts'
import { type PieceRedactor, Redactor } from './util/redact.ts'

/** `DEMO` is set by `flight serve` and `npm run dev`, and by nothing that deploys. */
export type Variables = Partial<Record<Variable | 'DEMO', unknown>>

export interface Config {
  adminKey: string | undefined
  receiptKey: ReceiptKey | undefined
  providers: ReadonlyMap<string, Provider>
  defaultModel: string | null
  simulated: boolean
  allowedHosts: string[]
  mcpServers: McpServers
  launchesPerMinute: number
  retentionDays: number | undefined
  leaseMs: number
  /** With no closing slash. */
  publicUrl: string | undefined
  traces: (TraceSettings & Pick<Config, 'redact'>) | undefined
  redact(text: string): string
  redactKeys(text: string): string
  redactKeysInPieces(): PieceRedactor
}

/** Wrangler hands over a secret as text, and a table in `[vars]` as an object. */
function json<S extends z.ZodType>(schema: S): z.ZodType<z.output<S>> {
  return z.preprocess((value, context) => {
    try {
      return typeof value === 'string' ? JSON.parse(value) : value
    } catch {
      context.addIssue({ code: 'custom', message: 'It is not valid JSON.' })
    }
  }, schema)
}

const Base64Key = z.string().regex(/^[\w-]{43}$/, 'It is not 32 bytes in base64url.')
const ReceiptKey = z.object({
  kty: z.literal('OKP'),
  crv: z.literal('Ed25519'),
  x: Base64Key,
  d: Base64Key,
})
export type ReceiptKey = z.infer<typeof ReceiptKey>

const ProviderName = z
  .string()
  .regex(/^[\w.-]+$/, 'A provider is named with letters, digits, ".", "_" and "-".')
  .refine((name) => name !== HUMAN && name !== providerOf(DEMO_MODEL), 'This name is reserved.')

const Hosts = z
  .string()
  .transform((list) =>
    list
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean),
  )
  .pipe(
    z.array(
      z
        .string()
        .regex(/^(\*\.)?[^/*@]+$/, 'List hosts, such as "example.com", with no scheme or path.'),
    ),
  )

/** A bar would end the address in a chat's link. */
const PublicUrl = plainAddress('Give an address such as https://flights.example.com.')
  .transform((text) => new URL(text))
  .transform(({ origin, pathname }) => origin + pathname.replace(/\/+$/, '').replaceAll('|', '%7C'))

const Secret = z.string().trim().optional()

const Environment = z.object({
  ADMIN_KEY: Secret,
  RECEIPT_KEY: json(ReceiptKey).optional(),
  OPENAI_API_KEY: Secret,
  ANTHROPIC_API_KEY: Secret,
  GEMINI_API_KEY: Secret,
  OPENROUTER_API_KEY: Secret,
  PROVIDERS: json(z.record(ProviderName, z.looseObject({}))).default({}),
  DEFAULT_MODEL: ModelName.optional(),
  ALLOWED_HOSTS: Hosts.default([]),
  MCP_SERVERS: json(McpServers).default({}),
  LAUNCHES_PER_MINUTE: z.coerce.number().int().min(1).default(60_000),
  RETENTION_DAYS: z.coerce.number().positive().optional(),
  LEASE_SECONDS: z.coerce.number().min(0.1).max(3600).default(30),
  PUBLIC_URL: PublicUrl.optional(),
  DEMO: z.stringbool().default(false),
} satisfies Record<Exclude<keyof Variables, TraceVariable>, z.ZodType>)

/** Shorter values, such as the "none" that a local server accepts, would mangle ordinary text. */
const SHORTEST_SECRET = 8

/** An answer must not be mangled for holding a placeholder key, such as "lm-studio". */
const SHORTEST_KEY = 16

function misconfigured(reason: string): Problem {
  return new Problem('not_configured', `The engine is misconfigured. ${reason}`)
}

function checked<S extends z.ZodType>(schema: S, input: unknown): z.output<S> {
  const { value, issues } = check(schema, input)
  if (!issues) return value
  // Anyone can read this, so a message that would repeat the operator's value is cut down.
  const faults = issues.map(
    ({ path, message }) =>
      `${formatPath(path)}: ${message.replace(/^.* is not allowed here\. /, '')}`,
  )
  throw misconfigured(faults.join(' '))
}

const Entries = z.object({ PROVIDERS: z.record(z.string(), ProviderSettings) })

/** Every provider that is on. A hosted one is, once it has a key from its variable or its entry. */
function providerSettings(env: z.output<typeof Environment>): Record<string, ProviderSettings> {
  const hosted = Object.keys(BUILT_IN).map((name) => [name, {}] as const)
  const entries = Object.entries({ ...Object.fromEntries(hosted), ...env.PROVIDERS })
  const merged = entries.map(([name, own]) => [
    name,
    { ...hostedUnder(name, own)?.settings, ...own },
  ])
  const { PROVIDERS } = checked(Entries, { PROVIDERS: Object.fromEntries(merged) })
  const on = entries.flatMap(([name, own]) => {
    const settings = PROVIDERS[name] as ProviderSettings
    const variable = hostedUnder(name, own)?.variable
    const apiKey = settings.apiKey || (variable && env[variable])
    return variable && !apiKey ? [] : [[name, { ...settings, apiKey }]]
  })
  return Object.fromEntries(on)
}

function read(variables: Variables): Config {
  const given = Object.entries(variables).filter(([, value]) => value !== '')
  const env = checked(Environment, Object.fromEntries(given))
  const traces = checked(TraceSettings, Object.fromEntries(given))
  const settings = providerSettings(env)
  const firstHosted = Object.entries(BUILT_IN).find(
    ([name, { variable }]) =>
      env[variable] || (settings[name] && hostedUnder(name, env.PROVIDERS[name] ?? {})),
  )?.[1]
  const providers = new Map(
    Object.entries(settings).map(([name, own]) => [name, createProvider(name, own)]),
  )
  const simulated = env.DEMO && providers.size === 0
  if (simulated) providers.set(providerOf(DEMO_MODEL), demoProvider)
  const defaultModel =
    env.DEFAULT_MODEL ?? firstHosted?.defaultModel ?? (simulated ? DEMO_MODEL : null)
  if (defaultModel && !providers.has(providerOf(defaultModel))) {
    throw misconfigured(
      `DEFAULT_MODEL needs the provider "${providerOf(defaultModel)}". Set its API key, or add it to PROVIDERS.`,
    )
  }
  const headers = [...Object.values(settings), ...Object.values(env.MCP_SERVERS)].flatMap((own) =>
    Object.values(own.headers ?? {}),
  )
  const mcpUrls = Object.values(env.MCP_SERVERS).map(({ url }) => url)
  const keys = [
    env.ADMIN_KEY,
    env.RECEIPT_KEY?.d,
    ...Object.values(settings).map(({ apiKey }) => apiKey),
  ]
  const bearers = headers.filter((value) => /^(Bearer|Basic) /i.test(value))
  const secrets = [...keys, ...headers, ...mcpUrls]
  // Removed only from spans. One may be a word such as "production", which a tool's result must keep.
  const collectors = [traces?.url, ...Object.values(traces?.headers ?? {})]
  const ofKeys = new Redactor([...keys, ...bearers], SHORTEST_KEY)
  return {
    adminKey: env.ADMIN_KEY,
    receiptKey: env.RECEIPT_KEY,
    providers,
    defaultModel,
    simulated,
    allowedHosts: env.ALLOWED_HOSTS,
    mcpServers: env.MCP_SERVERS,
    launchesPerMinute: env.LAUNCHES_PER_MINUTE,
    retentionDays: env.RETENTION_DAYS,
    leaseMs: env.LEASE_SECONDS * 1000,
    publicUrl: env.PUBLIC_URL,
    traces: traces && {
      ...traces,
      redact: new Redactor([...secrets, ...collectors], SHORTEST_SECRET).redact,
    },
    redact: new Redactor(secrets, SHORTEST_SECRET).redact,
    redactKeys: ofKeys.redact,
    redactKeysInPieces: ofKeys.inPieces,
  }
}

let last: { variables: Variables; config: Config } | undefined

/** The one place that reads the environment. It throws `not_configured` if a variable is wrong. */
export function configOf(variables: Variables): Config {
  const seen = last?.variables
  if (!last || [...VARIABLES, 'DEMO' as const].some((name) => seen?.[name] !== variables[name])) {
    last = { variables, config: read(variables) }
  }
  return last.config
}
