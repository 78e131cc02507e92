import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { FlightClient } from '../../src/client/client.ts'
import { Shell, until } from '../support/cli.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { node, person } from '../support/rig.ts'

test("a start removes the files of ended flights, and keeps a waiting flight's", async () => {
  const shell = new Shell({ ADMIN_KEY })
  onTestFinished(() => shell.close())
  const first = await shell.serve()
  let client = new FlightClient({ url: first.url, key: ADMIN_KEY })
  const nodes = [node('a', { model: undefined }), person('lead')]
  await client.createTopology({ id: 'gate', name: 'Gate', kind: 'council', nodes })
  const waiting = await client.launch({ task: 'Ship it.', topologyId: 'gate' }, { wait: 50 })
  const ended = await client.launch({ task: 'Say hello.' }, { wait: 50 })
  const folder = join(first.dir, 'do', 'flight-engine-FlightObject')
  const databases = () => readdirSync(folder).filter((name) => /^[\da-f]+\.sqlite$/.test(name))
  expect(databases()).toHaveLength(2)
  await until(() => databases().every((name) => !existsSync(join(folder, `${name}-wal`))))
  first.child.kill()
  await first.child

  client = new FlightClient({ url: (await shell.serve()).url, key: ADMIN_KEY })
  expect(databases()).toHaveLength(1)
  expect(await client.flight(ended.id)).toEqual(ended)
  expect(await client.flight(waiting.id)).toEqual(waiting)
})
