import { expect, test } from 'vitest'
import { useRig } from '../support/rig.ts'

const rig = useRig()

// The first launch and ending of a new engine build the SQL that the later ones fill in.
test("a flight's row has its own values, whatever the flights before it had", async () => {
  const fly = async (tenant: string, isFull: boolean) => {
    const { key } = await rig.engine.key('fly', tenant, tenant)
    const { task } = rig.scene(() => (isFull ? { status: 400 } : {}))
    const tags = { squad: 'Équipe', project: 'P', label: 'L', priority: 'P1' }
    const { body } = await rig.engine.request('POST', '/v1/flights?wait=50', {
      key,
      body: { task, ...(isFull && tags) },
      headers: isFull ? { 'idempotency-key': 'once' } : {},
    })
    return (await rig.engine.sql('select * from flights where id = ?', body.id))[0]
  }
  const always = { simulated: 0, ultra: null, unchecked: null, check_at: null }
  const bare = {
    ...{ ...always, status: 'landed', error_json: null, idempotency_key: null },
    ...{ squad_key: null, project_key: null, label_key: null, priority: null },
  }
  expect(await fly('first', false)).toMatchObject({ ...bare, tenant: 'first' })
  expect(await fly('second', true)).toMatchObject({
    ...{ ...always, tenant: 'second', status: 'failed', idempotency_key: 'once' },
    ...{ squad_key: 'équipe', project_key: 'p', label_key: 'l', priority: 'P1' },
    error_json: expect.stringMatching(/^\{"code":/),
  })
  expect(await fly('third', false)).toMatchObject({ ...bare, tenant: 'third' })
})
