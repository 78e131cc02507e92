// The product's worker under Cloudflare's limits, with a few routes that let tests look inside.
import worker, {
  CapLedger as RealCapLedger,
  FlightObject as RealFlightObject,
  TrialObject as RealTrialObject,
} from '../../src/worker.ts'
import { shiftAlarms } from './clock.ts'
import {
  batched,
  faults,
  limitStorage,
  newInvocation,
  statements,
  strictD1,
  strictR2,
  trips,
} from './platform.ts'

export { KeyWatcher, ProviderQueue, RunnerNotifier } from '../../src/worker.ts'
export { StandInSandbox } from './sandbox-object.ts'

const strict = (env, invocation = newInvocation()) => ({
  ...env,
  DB: strictD1(env.DB, invocation),
  BUCKET: strictR2(env.BUCKET, invocation),
})

export class CapLedger extends RealCapLedger {
  invocation

  constructor(ctx, env) {
    const invocation = newInvocation()
    super(ctx, strict(env, invocation))
    this.invocation = invocation
  }

  exchange(...args) {
    Object.assign(this.invocation, newInvocation())
    trips.push('ledger')
    return super.exchange(...args)
  }
}

export class FlightObject extends RealFlightObject {
  invocation

  constructor(ctx, env) {
    const invocation = newInvocation()
    limitStorage(ctx.storage.kv)
    shiftAlarms(ctx.storage)
    super(ctx, strict(env, invocation))
    this.invocation = invocation
  }

  async inspect() {
    const keys = Array.from(this.ctx.storage.kv.list(), ([key]) => key)
    return { keys, alarm: await this.ctx.storage.getAlarm() }
  }

  ringAlarm() {
    return this.alarm()
  }

  reset() {
    this.ctx.abort('reset')
  }
}

for (const name of [
  'view',
  'wake',
  'report',
  'cancel',
  'decide',
  'lease',
  'heartbeat',
  'complete',
  'alarm',
]) {
  FlightObject.prototype[name] = function (...args) {
    Object.assign(this.invocation, newInvocation())
    return RealFlightObject.prototype[name].apply(this, args)
  }
}

export class TrialObject extends RealTrialObject {
  invocation

  constructor(ctx, env) {
    const invocation = newInvocation()
    limitStorage(ctx.storage.kv)
    shiftAlarms(ctx.storage)
    super(ctx, strict(env, invocation))
    this.invocation = invocation
  }

  alarm() {
    Object.assign(this.invocation, newInvocation())
    return super.alarm()
  }

  inspect() {
    return Array.from(this.ctx.storage.kv.list(), ([key]) => key)
  }
}

/** The object that a flight holds. If it holds none: any free one, or the one named after it. */
async function objectsOf(env, id: string) {
  const query = env.DB.prepare('select name from objects where flight_id is ?')
  const [held, free] = await env.DB.batch([query.bind(id), query.bind(null)])
  const rows = held.results.length > 0 ? held.results : [...free.results, { name: id }]
  return rows.map(({ name }) => env.FLIGHTS.getByName(name))
}

const PROBES = {
  inspect: async (env, { id }) => {
    const found = await Promise.all((await objectsOf(env, id)).map((object) => object.inspect()))
    const alarm = found.find(({ alarm }) => alarm !== null)?.alarm ?? null
    return { keys: found.flatMap(({ keys }) => keys), alarm }
  },
  alarm: async (env, { id }) => {
    for (const object of await objectsOf(env, id)) await object.ringAlarm()
  },
  // The call fails, as does every call to an object that is reset.
  reset: (env, { name }) =>
    env.FLIGHTS.getByName(name)
      .reset()
      .catch(() => null),
  trialKeys: (env, { id }) => env.TRIALS.getByName(id).inspect(),
  fault: (_env, fault) => faults.push(fault),
  statements: () => [...statements],
  rowsRead: () => batched.rowsRead,
  trips: () => trips.splice(0),
  clearFaults: (_env, { count = Infinity }) => faults.splice(0, count),
  objects: async (env, { part }) => {
    const keys = []
    for (let page = { truncated: true }; page.truncated; ) {
      page = await env.BUCKET.list({ cursor: page.cursor })
      keys.push(...page.objects.map(({ key }) => key))
    }
    return keys.filter((key) => key.includes(part))
  },
  object: async (env, { key, text }) => {
    const before = await (await env.BUCKET.get(key))?.text()
    await (text === null ? env.BUCKET.delete(key) : env.BUCKET.put(key, text))
    return before
  },
  sql: async (env, { text, values }) =>
    (
      await env.DB.prepare(text)
        .bind(...values)
        .all()
    ).results,
}

export default {
  async fetch(request, env, ctx) {
    const [, probe] = /^\/__test\/(\w+)$/.exec(new URL(request.url).pathname) ?? []
    if (!probe) return worker.fetch(request, strict(env), ctx)
    return Response.json((await PROBES[probe](env, await request.json())) ?? null)
  },
  scheduled: (controller, env) => worker.scheduled(controller, strict(env)),
}
