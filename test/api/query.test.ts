import { expect, test } from 'vitest'
import { useRig } from '../support/rig.ts'

const rig = useRig()

test.each([
  ['GET', '/v1/usage?status=x', 422],
  ['GET', '/v1/routes?squad=x', 422],
  ['GET', '/v1/flights?squad=a&squad=b', 422],
  ['POST', '/v1/tickets?wait=1', 422],
  ['POST', '/v1/flights/none/cancel?dryRun=true', 422],
  ['POST', '/v1/flights/none/cancel?wait=1', 404],
  ['GET', '/health?nonce=1', 200],
  ['GET', '/v1/models?client_version=1', 200],
])('%s %s is %i', async (method, path, status) => {
  expect((await rig.engine.request(method, path)).status).toBe(status)
})
