import { expect, it } from 'vitest'
import { type Call, FOREVER, latch } from '../support/provider.ts'
import { edges, node, providersAt, useRig } from '../support/rig.ts'
import { flightsOf, resultsOf, rightAnswer, solos, sums, taskOf } from '../support/trials.ts'

const rig = useRig()

/** `TRIAL_TASKS=200` is the full run, which takes minutes. */
const TASKS = Number(process.env.TRIAL_TASKS ?? 30)
const LONG = { timeout: 900_000, interval: 200 }

async function restart(changed = {}) {
  await rig.engine.restart(changed)
  // As `flight serve` does when it starts.
  await rig.engine.sweep(Date.now() + 120_000)
}

it(
  'counts every pair once and pays for nothing twice, through throttling and kill -9',
  LONG,
  async () => {
    const nameOf = (call: Call) => `${taskOf(call)} ${call.model}`
    const paid: string[] = []
    let [asked, refused, held] = [0, 0, 0]
    let isHolding = false
    const scene = rig.scene((call) => {
      if (++asked % 7 === 0) {
        refused++
        return asked % 2
          ? { status: 429, headers: { 'retry-after-ms': '30' } }
          : { status: 503, headers: { 'retry-after-ms': '30' } }
      }
      if (isHolding) {
        held++
        return { hold: FOREVER }
      }
      paid.push(nameOf(call))
      return call.model === 'b' && taskOf(call) % 2 ? 'No idea.' : rightAnswer(call)
    })
    const chain = (first: string, second: string) =>
      rig.save({ nodes: [node(first), node(second)], edges: edges(`${first}>${second}`) })
    const arms = [
      ...solos('a', 'b'),
      { topologyId: await chain('c1', 'c2') },
      { topologyId: await chain('d1', 'd2') },
    ]
    const { id } = await rig.client.startTrial({ tasks: sums(scene, TASKS), arms, budgetUsd: 50 })
    const counted = async () => (await rig.client.trial(id)).tasks.counted

    // With every flight in the middle of a call, the provider knows exactly which calls finished.
    await expect.poll(counted, LONG).toBeGreaterThan(TASKS / 4)
    isHolding = true
    await expect.poll(() => held, LONG).toBeGreaterThan(0)
    const open = async () => (await rig.client.flights({ trial: id, status: 'running' })).items
    const unjournalled = async () => {
      const flights = await Promise.all(
        (await open()).map((flight) => rig.client.flight(flight.id)),
      )
      const running = flights
        .flatMap(({ nodes }) => nodes)
        .filter(({ status, delay }) => status === 'running' && !delay)
      return running.length - held
    }
    await expect.poll(unjournalled, LONG).toBe(0)
    await rig.engine.restart({}, () => {
      isHolding = false
    })
    await rig.engine.sweep(Date.now() + 120_000)

    await expect
      .poll(async () => (await rig.client.trial(id, { wait: 20 })).endedAt, LONG)
      .not.toBeNull()
    const trial = await rig.client.trial(id)
    const half = Math.floor(TASKS / 2)
    expect(trial).toMatchObject({
      status: 'finished',
      stopped: null,
      tasks: { counted: TASKS, leftOut: 0 },
    })
    expect(trial.arms.map(({ passed }) => passed)).toEqual([TASKS, TASKS - half, TASKS, TASKS])
    expect(trial.comparisons[0]).toMatchObject({ wins: 0, ties: TASKS - half, losses: half })
    expect(refused).toBeGreaterThan(TASKS / 2)
    expect(paid).toHaveLength(6 * TASKS)
    expect(new Set(paid).size).toBe(6 * TASKS)
    const runs = (await resultsOf(rig.client, id)).flatMap((result) => result.runs)
    const flights = await flightsOf(rig.client, id)
    expect(flights).toHaveLength(4 * TASKS)
    expect(runs.map(({ flightId }) => flightId).sort()).toEqual(
      flights.map((each) => each.id).sort(),
    )
    expect(trial.costUsd).toBeCloseTo(
      flights.reduce((sum, { usage }) => sum + usage.costUsd, 0),
      9,
    )
    // What the cut calls reserved is charged to the budget, and to no arm.
    expect(trial.arms.map(({ costUsd }) => Math.round(costUsd / 0.00002))).toEqual(
      [1, 1, 2, 2].map((calls) => calls * TASKS),
    )
  },
)

it.each([
  ['a launch is written', 'insert into "flights"', 'hang-after'],
  ['a launch is about to be written', 'insert into "flights"', 'hang'],
  ["a task's result is written", 'insert into "trial_results"', 'hang-after'],
  ['the trial is listed', 'insert into "trials"', 'hang-after'],
] as const)('goes on after a kill just as %s', async (_, match, how) => {
  const scene = rig.scene(rightAnswer)
  const request = { tasks: sums(scene, 3), arms: solos('a', 'b'), concurrency: 1, budgetUsd: 1 }
  const start = (wait: number) =>
    rig.client.startTrial(request, { idempotencyKey: scene.task, wait })
  const before = rig.engine.faultsStruck()
  await rig.engine.failD1({ match, how, times: 1 })
  start(0).catch(() => {})
  await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
  await restart()
  const trial = await start(60)
  expect(trial).toMatchObject({ tasks: { counted: 3 }, arms: [{ passed: 3 }, { passed: 3 }] })
  expect(await flightsOf(rig.client, trial.id)).toHaveLength(6)
})

it('outlasts D1 refusing its writes', async () => {
  const scene = rig.scene(rightAnswer)
  await rig.engine.failD1({ match: 'insert into "flights"', how: 'refused', times: 4 })
  await rig.engine.failD1({ match: 'update "trials"', how: 'lost', times: 2 })
  const trial = await rig.client.startTrial(
    { tasks: sums(scene, 3), arms: solos('a', 'b'), concurrency: 1 },
    { wait: 100 },
  )
  expect(trial).toMatchObject({ tasks: { counted: 3 }, comparisons: [{ ties: 3 }] })
  expect(scene.calls).toHaveLength(6)
})

it("waits for the tenant's launch rate, says so, and can be cancelled meanwhile", async () => {
  await restart({ LAUNCHES_PER_MINUTE: '3' })
  const { client } = await rig.engine.key('fly', 'limited', 'limited')
  const request = () => ({ tasks: sums(rig.scene(rightAnswer), 6), arms: solos('a', 'b') })
  const [patient, other] = [await client.startTrial(request()), await client.startTrial(request())]
  for (const { id } of [patient, other])
    await expect.poll(async () => (await client.trial(id)).waiting).toContain('3 launches a minute')
  expect(await client.cancelTrial(other.id)).toMatchObject({ status: 'cancelled', waiting: null })
  await restart({ LAUNCHES_PER_MINUTE: '60000', CLOCK_SHIFT_MS: '60000' })
  expect(await client.trial(patient.id, { wait: 60 })).toMatchObject({
    stopped: null,
    arms: [{ passed: 6 }, { passed: 6 }],
  })
})

it('stops when a restart takes away the provider of an arm', async () => {
  const gate = latch()
  const scene = rig.scene(() => ({ hold: gate.opened }))
  const arms = [...solos('a'), { name: 'b', model: 'free/b' }]
  const { id } = await rig.client.startTrial({ tasks: sums(scene, 20), arms, concurrency: 1 })
  await expect.poll(() => scene.calls.length).toBe(1)
  const { free: _, ...others } = JSON.parse(providersAt(rig.provider.url))
  await restart({ PROVIDERS: JSON.stringify(others) })
  gate.open()
  const { stopped, tasks } = await rig.client.trial(id, { wait: 60 })
  expect(stopped).toMatchObject({ code: 'refused', message: expect.stringContaining('free/b') })
  expect(tasks).toMatchObject({ counted: 0, leftOut: 1 })
})

it('ends a trial that a restored database lists as running', async () => {
  const request = { tasks: sums(rig.scene(), 1), arms: solos('a', 'b') }
  const { id } = await rig.client.startTrial(request, { wait: 60 })
  await rig.engine.sql(
    `update trials set status = 'running', ended_at = null, trial_json = json_set(trial_json, '$.status', 'running') where id = ?`,
    id,
  )
  expect(await rig.client.trial(id)).toMatchObject({ status: 'cancelled', tasks: { counted: 1 } })
})

it('is erased with its results once it is past retention', async () => {
  await restart({ RETENTION_DAYS: '1' })
  expect((await rig.client.trials()).items).not.toEqual([])
  await rig.engine.sweep(Date.now() + 2 * 86_400_000)
  expect((await rig.client.trials()).items).toEqual([])
  expect(await rig.engine.sql('select task from trial_results')).toEqual([])
})

it('waits for room in a full server', async () => {
  await restart({ CAPACITY: { flights: 3, bytes: 2 ** 26 } })
  const gate = latch()
  const scene = rig.scene((call) => ({ text: rightAnswer(call), hold: gate.opened }))
  const { id } = await rig.client.startTrial({ tasks: sums(scene, 2), arms: solos('a', 'b') })
  await expect.poll(async () => (await rig.client.trial(id)).waiting).toContain('server is full')
  gate.open()
  const trial = await rig.client.trial(id, { wait: 100 })
  expect(trial).toMatchObject({ stopped: null, arms: [{ passed: 2 }, { passed: 2 }] })
})
