import { describe, expect, test } from 'vitest'
import { verifyReceipt } from '../../src/client/index.ts'
import { evidenceOf } from '../support/evidence.ts'
import { FOREVER } from '../support/provider.ts'
import { edges, node, outcomes, useRig } from '../support/rig.ts'

const rig = useRig()

const LAUNCH = 'insert into "flights"'
const CLOSING = 'insert into "usage"'

/** Reads only D1, so that nothing here wakes a flight. */
async function statusesUnder(label: string) {
  return (await rig.client.flights({ label })).items.map(({ status }) => status)
}

async function expectFiledOnce(id: string, project: string) {
  expect((await verifyReceipt(await evidenceOf(rig.client, id))).faults).toEqual([])
  expect((await rig.client.usage({ project })).items).toMatchObject([{ flights: 1 }])
  await expect.poll(() => rig.engine.inspect(id)).toEqual({ keys: [], alarm: null })
}

describe('when the process is killed', () => {
  test('a flight goes on with nobody asking, and a saved stage is not paid for again', async () => {
    const topologyId = await rig.save({
      nodes: ['one', 'two', 'three'].map((id) => node(id)),
      edges: edges('one>two', 'two>three'),
    })
    const { task, calls } = rig.scene(({ model, nth }) =>
      model === 'two' && nth === 0 ? { hold: FOREVER } : {},
    )
    const { id } = await rig.client.launch({ task, topologyId, label: 'alone', project: 'alone' })
    await expect.poll(() => calls).toHaveLength(2)
    await rig.engine.restart()
    await expect.poll(() => statusesUnder('alone')).toEqual(['landed'])
    expect(calls.map(({ model }) => model)).toEqual(['one', 'two', 'two', 'three'])
    expect(calls[2].prompt).toBe(calls[1].prompt)
    expect(outcomes(await rig.client.flight(id), 'two')).toEqual(['interrupted', 'ok'])
    await expectFiledOnce(id, 'alone')
  })

  test('a call is tried again three times at most', async () => {
    const { task, calls } = rig.scene(() => ({ hold: FOREVER }))
    const { id } = await rig.client.launch({ task })
    for (const made of [1, 2, 3, 4]) {
      await expect.poll(() => calls).toHaveLength(made)
      await rig.engine.restart()
      await rig.engine.ringAlarm(id)
    }
    expect((await rig.client.flight(id, { wait: 50 })).error?.code).toBe('interrupted')
    expect(calls).toHaveLength(4)
  })

  test('between the launch and its start, the sweep starts the flight', async () => {
    const { task, calls } = rig.scene()
    const before = rig.engine.faultsStruck()
    await rig.engine.failD1({ match: LAUNCH, times: 1, how: 'hang-after' })
    const unanswered = rig.client.launch({ task, label: 'swept' }).catch(() => {})
    await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
    await rig.engine.restart()
    await unanswered
    expect([await statusesUnder('swept'), calls]).toEqual([['running'], []])
    await rig.engine.sweep(Date.now() + 61_000)
    await expect.poll(() => statusesUnder('swept')).toEqual(['landed'])
  })

  test.each(['hang', 'hang-after'] as const)(
    'at the closing write (%s), the flight is filed once',
    async (how) => {
      const { task, calls } = rig.scene()
      const before = rig.engine.faultsStruck()
      await rig.engine.failD1({ match: CLOSING, times: 1, how })
      const { id } = await rig.client.launch({ task, label: how, project: how })
      await expect.poll(rig.engine.faultsStruck).toBe(before + 1)
      // The fault is logged before the journal is on disk, and an event is only sent once it is.
      for await (const _ of rig.client.events(id));
      await rig.engine.restart()
      await rig.engine.ringAlarm(id)
      await expect.poll(() => statusesUnder(how)).toEqual(['landed'])
      await expectFiledOnce(id, how)
      expect(calls).toHaveLength(1)
    },
  )
})

describe('when D1 falters', () => {
  test.each(['refused', 'lost'] as const)(
    'a closing write that is %s is made once',
    async (how) => {
      await rig.engine.failD1({ match: CLOSING, times: 3, how })
      const { id, status } = await rig.fly({ task: rig.scene().task, label: how, project: how })
      expect(status).toBe('landed')
      await expect.poll(() => statusesUnder(how)).toEqual(['landed'])
      await expectFiledOnce(id, how)
    },
  )

  test('a launch that is not written is 503, and spends nothing', async () => {
    const { task, calls } = rig.scene()
    await rig.engine.failD1({ match: LAUNCH, times: 3, how: 'refused' })
    await expect(rig.fly({ task, label: 'unwritten' })).rejects.toMatchObject({
      code: 'unavailable',
      retryAfterSeconds: 1,
    })
    expect([await statusesUnder('unwritten'), calls]).toEqual([[], []])
    expect(rig.engine.logs.join('\n')).not.toContain(task)
  })

  test.each(['refused', 'lost'] as const)(
    'a launch whose write is %s is tried again, and flies once',
    async (how) => {
      const { task, calls } = rig.scene()
      await rig.engine.failD1({ match: LAUNCH, times: how === 'lost' ? 1 : 2, how })
      const label = `launch-${how}`
      await rig.fly({ task, label })
      expect([await statusesUnder(label), calls.length]).toEqual([['landed'], 1])
    },
  )
})

test('a flight that has ended is never started again', async () => {
  const { task, calls } = rig.scene()
  const once = () => rig.client.launch({ task }, { wait: 50, idempotencyKey: 'once' })
  const flight = await once()
  await rig.engine.restart()
  await rig.engine.ringAlarm(flight.id)
  await rig.engine.sweep(Date.now() + 7_200_000)
  expect(await once()).toEqual(flight)
  expect(calls).toHaveLength(1)
  await expect.poll(() => rig.engine.inspect(flight.id)).toEqual({ keys: [], alarm: null })
})
