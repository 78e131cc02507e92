/**
 * Cloudflare's limits, which local workerd does not enforce. Breaking one throws, and is logged
 * under `platform.limit`, which fails the test file even if the engine swallowed the error.
 */
export const PLATFORM = {
  rowBytes: 2_000_000,
  statementBytes: 100_000,
  parameters: 100,
  compoundTerms: 5,
  queriesPerInvocation: 1000,
  subrequestsPerInvocation: 10_000,
  keyBytes: 1024,
  keysPerDelete: 1000,
  writesToAKeyPerSecond: 1,
}

export interface Fault {
  /** Part of the SQL that it strikes, or of a call to R2 such as `R2 put TENANT/ID/log-…`. */
  match: string
  times: number
  /** `lost` runs the query and loses the answer. `hang` never answers, and does not run it. `pause` runs it once the faults are cleared. With `-after`, it runs first. */
  how: 'refused' | 'lost' | 'hang' | 'hang-after' | 'pause' | 'pause-after'
}

export const faults: Fault[] = []

/** Each statement that has been run, with values that it has had. */
export const statements = new Map<string, unknown[]>()

/** As D1 bills them, in batches only: its other calls may give no count. */
export const batched = { rowsRead: 0 }

/** The first statement of each round trip to D1, and `ledger` for each to a cap's ledger. */
export const trips: string[] = []

const encoder = new TextEncoder()
const bytesOf = (value) =>
  encoder.encode(typeof value === 'string' ? value : JSON.stringify(value)).length

function within(limit: keyof typeof PLATFORM, amount: number, where: string) {
  if (amount <= PLATFORM[limit]) return
  console.error(JSON.stringify({ level: 'error', event: 'platform.limit', limit, amount, where }))
  throw new Error(`Cloudflare limits ${limit} to ${PLATFORM[limit]}, and this has ${amount}.`)
}

/** What one request, alarm or cron run has used. Whoever invokes resets it. */
export const newInvocation = () => ({ queries: 0, subrequests: 0 })

async function unlessStruck(texts: string[], run: () => Promise<unknown>, message: string) {
  const fault = faults.find(
    ({ match, times }) => times > 0 && texts.some((text) => text.includes(match)),
  )
  if (!fault) return run()
  fault.times--
  const answer = fault.how === 'lost' || fault.how.endsWith('-after') ? [await run()] : []
  console.log(JSON.stringify({ level: 'info', event: 'fault.struck' }))
  if (fault.how.startsWith('pause')) {
    while (faults.includes(fault)) await scheduler.wait(5)
    return answer.length > 0 ? answer[0] : run()
  }
  if (fault.how.startsWith('hang')) await scheduler.wait(600_000)
  throw new Error(message)
}

const lastWrites = new Map<string, number>()

/** R2 as Cloudflare runs it. workerd itself refuses a stream of unknown length. */
export function strictR2(bucket, invocation = newInvocation()) {
  const call = (method: string, keys: string[], run: () => Promise<unknown>) => {
    within('subrequestsPerInvocation', ++invocation.subrequests, method)
    within('keysPerDelete', keys.length, method)
    for (const key of keys) within('keyBytes', bytesOf(key), key)
    const message = `${method}: We encountered an internal error. Please try again. (10001)`
    return unlessStruck(
      keys.map((key) => `R2 ${method} ${key}`),
      run,
      message,
    )
  }
  return {
    get: (key) => call('get', [key], () => bucket.get(key)),
    delete: (keys) => call('delete', [keys].flat(), () => bucket.delete(keys)),
    put(key, value) {
      within('writesToAKeyPerSecond', Date.now() - (lastWrites.get(key) ?? 0) < 1000 ? 2 : 1, key)
      lastWrites.set(key, Date.now())
      return call('put', [key], () => bucket.put(key, value))
    },
  }
}

/** D1 as Cloudflare runs it. */
export function strictD1(db, invocation = newInvocation()) {
  async function send(texts: string[], run: () => Promise<unknown>) {
    trips.push(texts[0])
    within('queriesPerInvocation', ++invocation.queries, texts[0].slice(0, 80))
    within('subrequestsPerInvocation', ++invocation.subrequests, texts[0].slice(0, 80))
    return unlessStruck(texts, run, 'D1_ERROR: Network connection lost.')
  }
  const wrap = (text: string, real) => ({
    text,
    real,
    bind(...values) {
      within('parameters', values.length, text.slice(0, 80))
      within(
        'rowBytes',
        values.reduce((sum, value) => sum + bytesOf(value), 0),
        text.slice(0, 80),
      )
      statements.set(
        text,
        values.map((value) => (value?.length > 1000 ? '[]' : value)),
      )
      return wrap(text, real.bind(...values))
    },
    ...Object.fromEntries(
      ['all', 'raw', 'run', 'first'].map((method) => [
        method,
        (...args) => send([text], () => real[method](...args)),
      ]),
    ),
  })
  return {
    prepare(text: string) {
      within('statementBytes', bytesOf(text), text.slice(0, 80))
      within(
        'compoundTerms',
        text.split(/\b(?:union|intersect|except)\b/i).length,
        text.slice(0, 80),
      )
      return wrap(text, db.prepare(text))
    },
    batch: (all) =>
      send(
        all.map(({ text }) => text),
        async () => {
          const results = await db.batch(all.map(({ real }) => real))
          for (const { meta } of results) batched.rowsRead += meta.rows_read
          return results
        },
      ),
  }
}

/** An object's values are stored by V8, which takes two bytes a unit for text that is not Latin-1. */
export function limitStorage(kv) {
  const put = kv.put.bind(kv)
  kv.put = (key: string, value) => {
    const stored = typeof value === 'string' ? value : JSON.stringify(value)
    within('rowBytes', key.length + stored.length * 2, key)
    put(key, value)
  }
}
