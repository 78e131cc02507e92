import { expect, test } from 'vitest'
import { paddedJson } from '../../src/api/openai/padded-json.ts'
import { whileKeyWorks } from '../../src/api/revocation.ts'

// Over HTTP a chat's body is padded only after 290 s, so this one is made by hand.
test('a padded answer ends as a JSON error when its key is revoked', async () => {
  const env = { KEYS: { getByName: () => ({ watch: async () => true }) } }
  let hasLeft = false
  const body = paddedJson(new Promise(() => {}), () => {
    hasLeft = true
  })
  const headers = { 'content-type': 'application/json', 'content-encoding': 'identity' }
  const response = await whileKeyWorks(
    { env },
    { tenant: 't' },
    'Bearer key',
    async () => new Response(body, { headers }),
  )
  expect(await response.json()).toMatchObject({ error: { code: 'unauthorized' } })
  expect(hasLeft).toBe(true)
})

const REVOKED =
  'event: error\ndata: {"error":{"code":"unauthorized","message":"This key has been revoked, or has expired."}}\n\n'

test.for([
  { pieces: ['data: 1\n', '\n'], ending: REVOKED },
  { pieces: ['data: 1\n\n', 'data: 2', '\n'], ending: '' },
])('a revocation is told only after a whole event: $pieces', async ({ pieces, ending }) => {
  const env = { KEYS: { getByName: () => ({ watch: async () => true }) } }
  const body = new ReadableStream({
    start(controller) {
      for (const piece of pieces) controller.enqueue(new TextEncoder().encode(piece))
    },
  })
  const headers = { 'content-type': 'text/event-stream' }
  const answer = async () => new Response(body, { headers })
  const response = await whileKeyWorks({ env }, { tenant: 't' }, 'Bearer key', answer)
  expect(await response.text()).toBe(pieces.join('') + ending)
})
