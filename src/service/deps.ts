import { type Config, configOf } from '../config.ts'
import type { Env } from '../env.ts'
import { connect, type Db } from '../store/db.ts'

/** What every operation is given. Each is `(deps, principal, input)`, and checks all three. */
export interface Deps {
  env: Env
  config: Config
  db: Db
}

export function depsOf(env: Env): Deps {
  return { env, config: configOf(env), db: connect(env.DB) }
}
