import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, describe, expect, test } from 'vitest'
import { refusingAddress } from '../support/listen.ts'
import { FOREVER, latch, type Reply, startProvider } from '../support/provider.ts'
import { edges, node, nodeOf, outcomes, useRig } from '../support/rig.ts'
import { watch } from '../support/streams.ts'

const provider = await startProvider()
afterAll(() => provider.stop())
const closed = await refusingAddress()

const entry = (more = {}) => ({
  api: 'openai',
  baseUrl: `${provider.url}/v1`,
  prices: { '*': { input: 1, output: 2 } },
  ...more,
})
const rig = useRig({
  variables: {
    PROVIDERS: JSON.stringify({
      lab: entry(),
      hasty: entry({ patienceMs: 4000 }),
      gone: entry({ patienceMs: 1000, baseUrl: closed.url }),
      one: entry({ maxConcurrency: 1 }),
      fair: entry({ maxConcurrency: 1 }),
      three: entry({ maxConcurrency: 3 }),
      rated: entry({ requestsPerMinute: 3 }),
      metered: entry({ tokensPerMinute: 10_000 }),
    }),
  },
})

const workerOf = async (id: string) => nodeOf(await rig.client.flight(id), 'worker')
const ended = (id: string) => rig.client.flight(id, { wait: 80 })
const times = <T>(count: number, make: (at: number) => T) =>
  Promise.all(Array.from({ length: count }, (_, at) => make(at)))

/** A server that answers `slots` calls at a time, and a bare 429 to the rest. */
function slotted(slots: number, ms: number) {
  const seen = { open: 0, peak: 0, refused: 0, answered: 0 }
  const scene = provider.scene((): Reply => {
    if (seen.open === slots) {
      seen.refused++
      return { status: 429 }
    }
    seen.peak = Math.max(seen.peak, ++seen.open)
    seen.answered++
    return { hold: sleep(ms).then(() => seen.open--) }
  })
  return { ...scene, seen }
}

describe.concurrent('a busy provider', () => {
  test('is waited for, with nothing set, and every call is answered once', async ({ expect }) => {
    const { task, seen } = slotted(4, 200)
    const flights = await times(40, () => rig.fly({ task, model: 'lab/slots' }))
    expect(flights.map(({ status }) => status)).toEqual(flights.map(() => 'landed'))
    expect(seen.answered).toBe(40)
    expect(seen.refused).toBeGreaterThan(0)
  })

  test('does not leave a wide council undecided', async ({ expect }) => {
    const nodes = await times(12, (at) => node(`v${at}`, { model: 'lab/council' }))
    const topologyId = await rig.save({ kind: 'council', synthesisStrategy: 'unanimous', nodes })
    const flight = await rig.fly({ task: slotted(2, 300).task, topologyId })
    expect(flight).toMatchObject({ verdict: 'approved', tally: { approvals: 12 } })
  })

  test('does not grow the journal, or the bill, with every try', async ({ expect }) => {
    const { task, calls } = provider.scene(({ nth }) => (nth < 5 ? { status: 503 } : 'At last.'))
    const flight = await rig.fly({ task, model: 'lab/outage', budgetUsd: 1 })
    expect(flight).toMatchObject({ output: 'At last.', usage: { costUsd: 0.00002 } })
    expect(calls).toHaveLength(6)
    expect(outcomes(flight, 'worker')).toEqual([...Array(3).fill('provider_error'), 'ok'])
    expect(JSON.stringify(flight)).not.toContain('delay')
  })

  test('says why and until when, and a cancel ends the wait', async ({ expect }) => {
    const { task, calls } = provider.scene(() => ({
      status: 429,
      headers: { 'retry-after': '61' },
    }))
    const { id } = await rig.client.launch({ task, model: 'lab/later' })
    await expect.poll(async () => (await workerOf(id)).delay?.reason).toBe('throttled')
    const { delay, attempts } = await workerOf(id)
    expect(Date.parse(delay.until) - Date.parse(attempts[0].startedAt)).toBeGreaterThan(60_999)
    const viewer = watch(rig.client.events(id))
    await expect.poll(() => viewer.flight()?.nodes[0].delay).toEqual(delay)
    const cancelled = await rig.client.cancel(id)
    await viewer.ended
    expect(viewer.flight()).toEqual(cancelled)
    expect([cancelled.usage.costUsd, calls.length]).toEqual([0, 1])
  })

  test.for([
    ['hasty/m', 'rate_limited'],
    ['gone/m', 'provider_error'],
  ])('fails every flight on %s once its patience is spent', async ([model, code], { expect }) => {
    const { task } = provider.scene(() => ({ status: 429 }))
    for (const flight of await times(10, () => rig.fly({ task, model }))) {
      expect(flight.error).toEqual({ code, message: expect.stringContaining('patienceMs') })
      expect(flight.usage.costUsd).toBe(0)
    }
  })

  test('is left for a fallback after a few tries, and returned to if that fails', async ({
    expect,
  }) => {
    const fly = async (model: string, spare: Reply) => {
      const { task } = provider.scene((call) =>
        call.model === 'spare' ? spare : call.nth < 4 ? { status: 429 } : 'First.',
      )
      const flight = await rig.fly({ task, seats: { worker: { model, fallbacks: ['lab/spare'] } } })
      return [flight.output, outcomes(flight, 'worker').slice(4)]
    }
    expect(
      await Promise.all([fly('lab/left', { text: 'Spare.' }), fly('lab/back', { status: 401 })]),
    ).toEqual([
      ['Spare.', ['ok']],
      ['First.', ['bad_request', 'ok']],
    ])
  })

  test('is returned to once it is back, though its fallback is busy for good', async ({
    expect,
  }) => {
    const { task } = provider.scene(({ model, nth }) =>
      model === 'returns' && nth >= 4 ? 'Back.' : { status: 429 },
    )
    const worker = { model: 'lab/returns', fallbacks: ['lab/never'] }
    expect((await rig.client.launch({ task, seats: { worker } }, { wait: 80 })).output).toBe(
      'Back.',
    )
  })

  test('is not waited for by a flight that has failed', async ({ expect }) => {
    const topologyId = await rig.save({
      nodes: [node('stuck'), node('broken'), node('end')],
      edges: edges('stuck>end', 'broken>end'),
    })
    const refused = latch()
    const { task } = provider.scene(({ model, nth }) => {
      if (model === 'broken') return refused.opened.then(() => ({ status: 400 }))
      if (nth === 3) refused.open()
      return { status: 503 }
    })
    const flight = await rig.fly({ task, topologyId })
    expect([flight.error?.code, nodeOf(flight, 'stuck').status]).toEqual(['bad_request', 'skipped'])
  })
})

describe.concurrent("the operator's limits", () => {
  test('maxConcurrency holds across flights and tenants', async ({ expect }) => {
    const { task, seen } = slotted(3, 100)
    const other = await rig.engine.key('fly', 'other', 'other')
    const flights = await times(20, (at) =>
      (at % 2 ? rig.client : other.client).launch(
        { task, model: 'three/m', topologyId: 'arena-v1' },
        { wait: 80 },
      ),
    )
    expect(flights.every(({ status }) => status === 'landed')).toBe(true)
    expect(seen).toMatchObject({ peak: 3, refused: 0 })
  })

  test("time in the queue is no part of a call's timeout", async ({ expect }) => {
    const topologyId = await rig.save({ nodes: [node('a', { model: 'one/m', timeoutMs: 2500 })] })
    const { task } = slotted(1, 400)
    const flights = await times(10, () => rig.fly({ task, topologyId }))
    expect(flights.map((flight) => outcomes(flight, 'a'))).toEqual(flights.map(() => ['ok']))
  })

  test('a second tenant, and then flights that have begun, go ahead of a batch', async ({
    expect,
  }) => {
    const order: string[] = []
    const first = latch()
    const launch = (client, name: string) => {
      const { task } = provider.scene(() => ({ hold: order.push(name) && first.opened }))
      return client.launch({ task, model: 'fair/m', topologyId: 'pair-v1' })
    }
    const flights = []
    for (const name of 'abcdef') flights.push(await launch(rig.client, name))
    const other = await rig.engine.key('fly', 'late', 'late')
    const late = await launch(other.client, 'late')
    await expect
      .poll(async () => (await other.client.flight(late.id)).nodes[0].delay?.reason)
      .toBe('queued')
    await rig.client.cancel(flights.pop().id)
    first.open()
    await Promise.all(flights.map(({ id }) => ended(id)))
    expect(order.slice(0, 3)).toEqual(['a', 'late', 'a'])
    expect(order).not.toContain('f')
    expect(order.lastIndexOf('b')).toBeLessThan(order.indexOf('e'))
  })

  test('tokensPerMinute counts what calls really used', async ({ expect }) => {
    const { task, calls } = provider.scene(({ nth }) => ({
      usage: { input: nth < 10 ? 10 : 9000, output: 5 },
    }))
    for (let flown = 0; flown < 11; flown++) await rig.fly({ task, model: 'metered/m' })
    const { id } = await rig.client.launch({ task, model: 'metered/m' })
    await expect.poll(async () => (await workerOf(id)).delay?.reason).toBe('queued')
    await rig.client.cancel(id)
    expect(calls).toHaveLength(11)
  })
})

describe('after kill -9', () => {
  test('a minute of requests is still counted', async () => {
    const { task, calls } = provider.scene()
    await times(3, () => rig.fly({ task, model: 'rated/m' }))
    await rig.engine.restart()
    const { id } = await rig.client.launch({ task, model: 'rated/m' })
    await expect.poll(async () => (await workerOf(id)).delay?.reason).toBe('queued')
    await rig.client.cancel(id)
    expect(calls).toHaveLength(3)
  })

  test('a wait goes on until the same time, and was neither interrupted nor charged', async () => {
    const { task, calls } = provider.scene(({ nth }) =>
      nth > 3 ? 'Done.' : { status: 429, headers: { 'retry-after': nth < 3 ? '0' : '12' } },
    )
    const { id } = await rig.client.launch({ task, model: 'lab/crash', budgetUsd: 0.01 })
    const retryAt = async () => calls.length === 4 && (await workerOf(id)).delay?.until
    await expect.poll(retryAt).toBeTruthy()
    const until = await retryAt()
    await rig.engine.restart()
    await expect.poll(retryAt).toBe(until)
    const flight = await ended(id)
    expect(outcomes(flight, 'worker')).toEqual([...Array(4).fill('rate_limited'), 'ok'])
    expect(flight.usage).toMatchObject({ costUsd: 0.00002, estimated: false })
    await expect.poll(async () => (await rig.engine.inspect(id)).keys).toEqual([])
  })

  test('the permit of a call that died does not block the queue', async () => {
    const { task, calls } = provider.scene(({ nth }) => (nth === 0 ? { hold: FOREVER } : {}))
    const flights = await times(3, () => rig.client.launch({ task, model: 'one/m' }))
    await expect.poll(() => calls).toHaveLength(1)
    await rig.engine.restart()
    for (const { id } of flights) expect((await ended(id)).status).toBe('landed')
    expect(calls).toHaveLength(4)
  })
})
