import { DurableObject } from 'cloudflare:workers'
import { Problem } from '../contract/problem.ts'
import type { Env } from '../env.ts'
import { authenticate } from './access.ts'
import { depsOf } from './deps.ts'

/** With a round trip, this keeps a revoked key's requests under 5 s. */
export const CHECK_MS = 2000

/** One call's queries: two minutes' worth, and far under the 1,000 that an invocation may make. */
const CHECKS_A_CALL = 60

/**
 * Checks the keys of a tenant's long requests again and again, with one query for all the requests
 * of a key. A request that did so itself would run out of queries within the hour, and would not
 * see a new `ADMIN_KEY`. It stores nothing.
 */
export class KeyWatcher extends DurableObject<Env> {
  readonly #watches = new Map<string, Promise<boolean>>()

  /** True as soon as the key stops working, by revocation or expiry. False after a while, and the caller then asks again. */
  watch(authorization: string): Promise<boolean> {
    const watch =
      this.#watches.get(authorization) ??
      this.#check(authorization).finally(() => this.#watches.delete(authorization))
    this.#watches.set(authorization, watch)
    return watch
  }

  async #check(authorization: string): Promise<boolean> {
    for (let checks = 0; checks < CHECKS_A_CALL; checks++) {
      try {
        await authenticate(depsOf(this.env), authorization)
      } catch (error) {
        // Any other error is D1's, and nobody can revoke a key while that is away.
        if (error instanceof Problem) return true
      }
      await scheduler.wait(CHECK_MS)
    }
    return false
  }
}
