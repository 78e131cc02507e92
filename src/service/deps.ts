import { type Config, configOf } from '../config.ts'
import type { Plan } from '../contract/plan.ts'
import { TraceContext } from '../contract/trace-context.ts'
import type { Env } from '../env.ts'
import type { Stores } from '../store/blobs.ts'
import { connect } from '../store/db.ts'

/** What every operation is given. Each is `(deps, principal, input)`, and checks all three. */
export interface Deps extends Stores {
  env: Env
  config: Config
  /** The span that the caller names, unchecked. A flight that it launches goes under it. */
  traceContext?: TraceContext
}

export function depsOf(env: Env): Deps {
  return { env, config: configOf(env), db: connect(env.DB), bucket: env.BUCKET }
}

/** The same, for a caller who sent these headers or MCP `_meta` fields. */
export function traced(deps: Deps, carrier: unknown): Deps {
  const traceContext = deps.config.traces && TraceContext.safeParse(carrier).data
  return traceContext ? { ...deps, traceContext } : deps
}

/** What a plan keeps of the caller's span. */
export async function traceFields({
  traceContext: given,
}: Deps): Promise<Pick<Plan, 'traceContext'>> {
  const traceContext = given && (await import('../traces/context.ts')).validContext(given)
  return traceContext ? { traceContext } : {}
}
