import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import { expect, test } from 'vitest'
import { verifyReceipt } from '../../src/client/index.ts'
import { evidenceOf } from '../support/evidence.ts'
import { FOREVER, latch } from '../support/provider.ts'
import { edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig()

const CLOSING = 'insert into "usage"'

/** A client of a tenant of its own, whose objects no other test has used. */
async function tenant(name: string) {
  const { client, key } = await rig.engine.key('admin', name, name)
  const objects = () => rig.engine.sql('select name, flight_id from objects where tenant = ?', name)
  return { client, key, objects }
}

const STREAMED = { accept: 'text/event-stream' }

/** A tenant whose one object is flying, but is free by D1, as after a restore. */
async function restoredTenant(name: string) {
  const made = await tenant(name)
  const finish = latch()
  const { task, calls } = rig.scene(() => ({ hold: finish.opened }))
  const { id } = await made.client.launch({ task })
  await expect.poll(() => calls).toHaveLength(1)
  await rig.engine.sql('update objects set flight_id = null where flight_id = ?', id)
  async function clearTheWay() {
    finish.open()
    const rows = () => rig.engine.sql('select status from flights where id = ?', id)
    await expect.poll(rows).toEqual([{ status: 'landed' }])
  }
  return { ...made, clearTheWay }
}

/** A tenant whose one object is free by D1, but does not hear so until the faults are cleared. */
async function unheardTenant(name: string) {
  const made = await tenant(name)
  const before = rig.engine.faultsStruck()
  await rig.engine.failD1({ match: CLOSING, times: 1000, how: 'lost' })
  await made.client.launch({ task: rig.scene().task })
  await expect.poll(rig.engine.faultsStruck).toBeGreaterThan(before)
  return made
}

test('ended flights leave no more files than there were flights in the air', async () => {
  const { client, objects } = await tenant('busy')
  const folder = join(rig.engine.dir, 'do', 'flight-engine-FlightObject')
  const files = () => readdirSync(folder).filter((name) => /^[\da-f]+\.sqlite$/.test(name))
  const flights = await pLimit(4).map(Array(60).keys(), async (at) => {
    const { task } = rig.scene(() => ({ text: `Answer ${at}.` }))
    return { task, flight: await client.launch({ task }, { wait: 50 }) }
  })
  expect((await objects()).length).toBeLessThanOrEqual(4)
  expect(files()).toHaveLength((await objects()).length)
  for (const [at, { task, flight }] of flights.entries()) {
    expect(flight).toMatchObject({ task, output: `Answer ${at}.` })
    expect(await client.flight(flight.id)).toEqual(flight)
  }
})

test('a flight that resumes has nothing of the longer one that had its object before', async () => {
  const { client, objects } = await tenant('resumed')
  const nodes = ['a', 'b', 'c'].map((id) => node(id))
  await client.createTopology({
    id: 'three',
    name: 'Three',
    kind: 'pipeline',
    nodes,
    edges: edges('a>b', 'b>c'),
  })
  const earlier = rig.scene(() => ({ text: 'The earlier secret.' }))
  await client.launch({ task: earlier.task, topologyId: 'three' }, { wait: 50 })
  const { task, calls } = rig.scene(({ nth }) => (nth === 0 ? { hold: FOREVER } : {}))
  const { id } = await client.launch({ task })
  await expect.poll(() => calls).toHaveLength(1)
  await rig.engine.restart()
  const flight = await client.flight(id, { wait: 50 })
  const events: unknown[] = []
  for await (const event of client.events(id)) events.push(event)
  expect([flight.status, await objects()]).toMatchObject(['landed', [{ flight_id: null }]])
  expect(JSON.stringify([flight, events, calls])).not.toContain('earlier secret')
  expect((await verifyReceipt(await evidenceOf(client, id))).faults).toEqual([])
})

test('no object passes from one tenant to another', async () => {
  const [one, other] = [await tenant('one'), await tenant('other')]
  for (const { client } of [one, other, one, other])
    await client.launch({ task: rig.scene().task }, { wait: 50 })
  expect([(await one.objects()).length, (await other.objects()).length]).toEqual([1, 1])
})

test.each(['lost', 'hang-after'] as const)(
  'the next flight may come before the object has heard that D1 took the ending (%s)',
  async (how) => {
    const { client, objects } = await tenant(how)
    const before = rig.engine.faultsStruck()
    await rig.engine.failD1({ match: CLOSING, times: 1, how })
    const [first, second] = [rig.scene(), rig.scene()]
    const { id } = await client.launch({ task: first.task })
    await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
    if (how === 'hang-after') await rig.engine.restart()
    const next = await client.launch({ task: second.task }, { wait: 50 })
    expect([next.status, (await client.flight(id)).status]).toEqual(['landed', 'landed'])
    expect([first.calls.length, second.calls.length, (await objects()).length]).toEqual([1, 1, 1])
  },
)

test('a flight flies once, though D1 keeps its object from hearing that the one before has gone', async () => {
  const { client, objects } = await unheardTenant('unheard')
  // If the flight were moved to another object, this holds the move open for a second caller.
  await rig.engine.failD1({ match: 'delete from "objects"', times: 1, how: 'pause' })
  const { task, calls } = rig.scene(async () => void (await sleep(1000)))
  const launching = client.launch({ task })
  await expect.poll(objects).toMatchObject([{ flight_id: expect.any(String) }])
  await sleep(500)
  const reading = client.usage()
  await sleep(500)
  await rig.engine.clearFaults()
  const [{ id }] = await Promise.all([launching, reading])
  expect((await client.flight(id, { wait: 50 })).status).toBe('landed')
  expect(calls).toHaveLength(1)
  expect(await objects()).toHaveLength(1)
})

test('a flight that has run and gone before D1 answers its launch is not flown again', async () => {
  const { client } = await tenant('overtaken')
  const before = rig.engine.faultsStruck()
  await rig.engine.failD1({ match: 'insert into "flights"', times: 1, how: 'pause-after' })
  const { task, calls } = rig.scene()
  const launching = client.launch({ task }, { wait: 50 })
  await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
  await client.usage()
  await expect.poll(async () => (await client.flights()).items[0].status).toBe('landed')
  // workerd closes an idle object after ten seconds, and it then remembers nothing.
  await sleep(14_000)
  await rig.engine.clearFaults()
  expect((await launching).status).toBe('landed')
  expect(calls).toHaveLength(1)
})

test('a launch still flies if a restored database gives it an object that is in use', async () => {
  const { client } = await tenant('restored')
  const nodes = [node('a'), person('lead')]
  await client.createTopology({ id: 'gate', name: 'Gate', kind: 'council', nodes })
  const waiting = await client.launch({ task: rig.scene().task, topologyId: 'gate' }, { wait: 50 })
  expect(waiting.status).toBe('waiting')
  await rig.engine.sql('update objects set flight_id = null where flight_id = ?', waiting.id)
  const { task, calls } = rig.scene()
  expect(await client.launch({ task }, { wait: 50 })).toMatchObject({ task, status: 'landed' })
  expect(calls).toHaveLength(1)
})

test('a launch that answers with its events is moved too', async () => {
  const { key } = await restoredTenant('streamed')
  const { task, calls } = rig.scene()
  const { text } = await rig.engine.request('POST', '/v1/flights', {
    body: { task },
    key,
    headers: STREAMED,
  })
  expect(text).toMatch(/"flight\.ended".*"landed"/)
  expect(calls).toHaveLength(1)
})

test('a flight that is moved flies once, though the one in its way ends meanwhile', async () => {
  const { client, objects, clearTheWay } = await restoredTenant('moved')
  const before = rig.engine.faultsStruck()
  await rig.engine.failD1({ match: 'delete from "objects"', times: 1, how: 'pause' })
  const { task, calls } = rig.scene(async () => void (await sleep(1000)))
  const launching = client.launch({ task }, { wait: 50 })
  await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
  // A second caller is given the old object's name, and waits there behind the move.
  const [{ flight_id: id }] = await objects()
  const reading = client.flight(id, { wait: 50 })
  await sleep(500)
  await clearTheWay()
  await sleep(500)
  await rig.engine.clearFaults()
  expect([(await launching).status, (await reading).status]).toEqual(['landed', 'landed'])
  expect(calls).toHaveLength(1)
})

test('a flight that is moved flies once, though its old object has since been emptied and reset', async () => {
  const { client, objects, clearTheWay } = await restoredTenant('forgetful')
  const before = rig.engine.faultsStruck()
  await rig.engine.failD1({ match: 'insert into "flights"', times: 1, how: 'pause-after' })
  const finish = latch()
  const { task, calls } = rig.scene(() => ({ hold: finish.opened }))
  const launching = client.launch({ task }, { wait: 50 })
  await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
  // A reader moves and starts the flight, while the launch still has the old name coming.
  const [{ name, flight_id: id }] = await objects()
  await client.flight(id)
  await expect.poll(() => calls).toHaveLength(1)
  await clearTheWay()
  await expect.poll(() => rig.engine.inspect(name)).toMatchObject({ alarm: null })
  await rig.engine.resetObject(name)
  await rig.engine.clearFaults()
  await sleep(1000)
  finish.open()
  expect((await launching).status).toBe('landed')
  expect(calls).toHaveLength(1)
  expect(await rig.engine.inspect(name)).toEqual({ keys: ['moved'], alarm: null })
})

test.each([
  ['plain', {}],
  ['streamed', STREAMED],
])(
  'a %s launch does not start on its second try a flight that has run and gone',
  async (name, headers) => {
    const { client, key, objects } = await restoredTenant(`retried-${name}`)
    const before = rig.engine.faultsStruck()
    await rig.engine.failD1({ match: 'delete from "objects"', times: 1, how: 'pause' })
    const { task, calls } = rig.scene()
    const launching = rig.engine.request('POST', '/v1/flights?wait=20', {
      body: { task },
      key,
      headers,
    })
    await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
    const [{ flight_id: id }] = await objects()
    // The second try reads that the flight is unfinished, and hears so only when it no longer is.
    await rig.engine.failD1({ match: 'select "ended_at", coalesce', times: 1, how: 'pause-after' })
    await rig.engine.clearFaults(1)
    await expect.poll(rig.engine.faultsStruck).toBe(before + 2)
    await client.flight(id, { wait: 50 })
    await expect.poll(async () => (await rig.engine.inspect(id)).keys).toEqual([])
    await rig.engine.resetObject(id)
    await rig.engine.clearFaults()
    expect((await launching).text).toContain('"status":"landed"')
    expect(calls).toHaveLength(1)
  },
)

test('a streamed launch that cannot reach its object still names the flight that will fly', async () => {
  const { key } = await unheardTenant('unreached')
  const { task, calls } = rig.scene()
  const { status, text } = await rig.engine.request('POST', '/v1/flights', {
    body: { task },
    key,
    headers: STREAMED,
  })
  await rig.engine.clearFaults()
  expect(status).toBe(200)
  const { id } = JSON.parse(text.split('data: ')[1]).flight
  const events = `/v1/flights/${id}/events`
  const rest = await rig.engine.request('GET', events, { key, headers: { 'last-event-id': '1' } })
  expect(rest.text).toMatch(/^id: 2$.*"flight\.ended".*"landed"/ms)
  const whole = await rig.engine.request('GET', events, { key })
  expect(whole.text.slice(0, text.length)).toBe(text)
  expect(calls).toHaveLength(1)
})

test('the sweep finds the objects of its flights with no query for each', async () => {
  const { client } = await tenant('swept')
  const { task, calls } = rig.scene(() => ({ hold: FOREVER }))
  const { id } = await client.launch({ task })
  await expect.poll(() => calls).toHaveLength(1)
  await rig.engine.restart()
  await rig.engine.sweep(Date.now() + 61_000)
  await expect.poll(() => calls).toHaveLength(2)
  const lookUps = (await rig.engine.statements()).filter(([text]) =>
    /^select.*from objects/.test(text),
  )
  expect(lookUps).toEqual([])
  await client.cancel(id)
})
