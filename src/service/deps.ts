import { type Config, configOf } from '../config.ts'
import type { TraceContext } from '../contract/trace-context.ts'
import type { Env } from '../env.ts'
import type { Stores } from '../store/blobs.ts'
import { connect } from '../store/db.ts'
import { validContext } from '../traces/context.ts'

/** What every operation is given. Each is `(deps, principal, input)`, and checks all three. */
export interface Deps extends Stores {
  env: Env
  config: Config
  /** The caller's span, which a flight that it launches goes under. */
  traceContext?: TraceContext
}

export function depsOf(env: Env): Deps {
  return { env, config: configOf(env), db: connect(env.DB), bucket: env.BUCKET }
}

/** The same, for a caller who sent these headers or MCP `_meta` fields. */
export function traced(deps: Deps, carrier: unknown): Deps {
  const traceContext = deps.config.traces && validContext(carrier)
  return traceContext ? { ...deps, traceContext } : deps
}
