import { LRUCache } from 'lru-cache'
import { hashText } from '../util/hash.ts'
import { authenticate, hasExpired, type Principal } from './access.ts'
import type { Deps } from './deps.ts'

const remembered = new LRUCache<string, Principal>({ max: 1000 })

/**
 * Spares a launch the look-up of its key. `attempt` gets the key as this isolate last read it, and
 * the launch's own write fails if the tenant has changed anything since. An attempt that did not
 * launch counts for nothing, whatever it answered: it is made again with the key as it now is.
 */
export async function withRememberedKey<T>(
  deps: Deps,
  authorization: string,
  attempt: (principal: Principal) => Promise<T>,
): Promise<T> {
  const hash = await hashText(authorization)
  const known = remembered.get(hash)
  if (known && !hasExpired(known)) {
    const fromMemory = { mayHaveLaunched: false }
    const answer = attempt({ ...known, fromMemory })
    await answer.catch(() => {})
    if (fromMemory.mayHaveLaunched) return answer
  }
  remembered.delete(hash)
  const principal = await authenticate(deps, authorization)
  // `ADMIN_KEY` needs no look-up, and a sign-in can run out with no change to its tenant.
  if (!principal.isOperator && principal.issuer === null) remembered.set(hash, principal)
  return attempt(principal)
}
