import pLimit from 'p-limit'
import { isAtCapacity } from '../flight/capacity.ts'
import { logError } from '../logger.ts'
import { unreportedFlights } from '../store/open-spend.ts'
import type { Deps } from './deps.ts'
import { ask } from './objects.ts'

/** Keeps a request inside its 10,000 subrequests. */
const MOST_ASKED = 3000
const AT_ONCE = 12

/**
 * A flight with no cap writes nothing while it runs, so whoever needs its spend asks it to. With
 * `isCapped`, it also learns that it now has a cap; the sweep tells one that this did not reach.
 */
export async function collectSpend(
  deps: Deps,
  { tenant, keyId, isCapped }: { tenant: string; keyId: string; isCapped: boolean },
): Promise<void> {
  const refs = await unreportedFlights(deps.db, tenant, keyId, MOST_ASKED)
  await pLimit(AT_ONCE).map(refs, ({ object: name, ...ref }) =>
    ask(deps, ref, (object) => object.report(ref, isCapped), name).catch((error) => {
      // One that finds no room is asleep, and looks for a cap when it wakes.
      if (!isAtCapacity(error)) logError('report.failed', error, { flightId: ref.id })
    }),
  )
}
