/** The environment variables that configure an engine. `src/config.ts` is what reads them. */
export const VARIABLES = [
  'ADMIN_KEY',
  'RECEIPT_KEY',
  'OPENAI_API_KEY',
  'ANTHROPIC_API_KEY',
  'GEMINI_API_KEY',
  'OPENROUTER_API_KEY',
  'PROVIDERS',
  'DEFAULT_MODEL',
  'ALLOWED_HOSTS',
  'MCP_SERVERS',
  'LAUNCHES_PER_MINUTE',
  'RETENTION_DAYS',
  'LEASE_SECONDS',
] as const

export type Variable = (typeof VARIABLES)[number]
