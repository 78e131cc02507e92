// The real worker, with counters around its storage. Locally a worker and its objects share one
// isolate, so one set of counts sees them all.
import type { Env } from '../../src/env.ts'
import worker, { FlightObject as Unmetered } from '../../src/worker.ts'
import { COUNTS_PATH, NO_COUNTS } from './counts.ts'

export {
  CapLedger,
  KeyWatcher,
  ProviderQueue,
  RunnerNotifier,
  TrialObject,
} from '../../src/worker.ts'

let counts = { ...NO_COUNTS }
const tapped = new Set<object>()

/** Shows `see` what these methods return, for every object of the same class as `sample`. */
function tap(sample: object, methods: string[], see: (result: unknown) => void): void {
  const prototype = Object.getPrototypeOf(sample)
  if (tapped.has(prototype)) return
  tapped.add(prototype)
  for (const method of methods) {
    const original = prototype[method]
    prototype[method] = function (this: unknown, ...args: unknown[]) {
      const result = original.apply(this, args)
      see(result)
      return result
    }
  }
}

async function countQuery(reply: unknown): Promise<void> {
  const results = [await reply].flat() as Partial<D1Result>[]
  counts.d1Queries += 1
  if (results.some(({ meta }) => meta?.rows_written)) counts.d1Writes += 1
  for (const { meta } of results) {
    counts.d1RowsRead += meta?.rows_read ?? 0
    counts.d1RowsWritten += meta?.rows_written ?? 0
  }
}

export class FlightObject extends Unmetered {
  constructor(state: DurableObjectState, env: Env) {
    super(state, env)
    const { storage } = state
    const written = (): number => counts.objectRowsWritten++
    tap(storage.kv, ['put', 'delete'], (deleted) =>
      deleted ? counts.objectRowsDeleted++ : written(),
    )
    tap(storage, ['setAlarm'], written)
    // Cloudflare counts deletes as writes. Its price list makes no exception for `deleteAll`.
    const deleteAll = storage.deleteAll.bind(storage)
    storage.deleteAll = () => {
      counts.objectRowsDeleted += [...storage.kv.list()].length
      return deleteAll()
    }
  }
}

export default {
  fetch(request, env, context) {
    if (new URL(request.url).pathname === COUNTS_PATH) {
      const seen = counts
      counts = { ...NO_COUNTS }
      return Response.json(seen)
    }
    // `raw()` and `first()` drop D1's row counts, so they are read where the binding receives them.
    tap(env.DB.withSession(), ['_send'], countQuery)
    // The engine takes a new stub for every call.
    tap(env.FLIGHTS, ['getByName'], () => counts.objectRequests++)
    return worker.fetch(request, env, context)
  },
  scheduled: worker.scheduled,
} satisfies ExportedHandler<Env>
