import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { listen } from '../support/listen.ts'
import { LAB_KEY, person, useRig } from '../support/rig.ts'

const rig = useRig({ variables: { ALLOWED_HOSTS: '127.0.0.1' } })

const TOKEN = 'chat-token-0123456789'
type Answer = [status: number, body: string, headers?: object]

/** A channel, which answers as Slack does: `ok`, or a status with a code in plain text. */
async function channel(answer: (nth: number) => Answer | undefined = () => undefined, more = {}) {
  const posts = []
  const server = await listen(async (request, response) => {
    const nth = posts.push({ ...((await json(request)) as object), at: Date.now() }) - 1
    const [status, body, headers] = answer(nth) ?? [200, 'ok']
    response.writeHead(status, { ...headers }).end(body)
  })
  const url = `${server.url}/services/T1/B1/${TOKEN}`
  const webhook = await rig.client.createWebhook({ url, format: 'slack', ...more })
  onTestFinished(async () => {
    await rig.client.deleteWebhook(webhook.id)
    server.stop()
  })
  const last = async () =>
    (await rig.client.webhooks()).items.find(({ id }) => id === webhook.id).lastDelivery
  const shown = () => posts.map(({ text }) => text.replaceAll('\u200b', ''))
  return { server, posts, shown, webhook, last }
}

test('a chat gets a line and a link when a flight waits, and when it ends', async () => {
  const { posts, shown, last } = await channel()
  const topologyId = await rig.save({ nodes: [person('lead', { deciders: ['ana', 'operator'] })] })
  const { id } = await rig.fly({ task: 'Ship 2.1\nto <all> users.', topologyId, squad: 'web' })
  await expect.poll(() => posts).toHaveLength(1)
  const { client: ana } = await rig.engine.key('decide', 'ana')
  await ana.decide(id, { vote: 'approve', reason: 'Fine.' })
  const link = `<${rig.engine.url}/#/flights/${id}|${topologyId}>`
  const rest = ' · squad web\n> Ship 2.1 to &lt;all&gt; users.'
  await expect
    .poll(shown)
    .toEqual([
      `${link} is waiting for ana or operator to decide: lead${rest}`,
      `${link} landed, approved${rest}`,
    ])
  expect(posts[0]).toMatchObject({
    blocks: [{ type: 'section', text: { type: 'mrkdwn', text: posts[0].text, verbatim: true } }],
    unfurl_links: false,
    unfurl_media: false,
  })
  await expect
    .poll(last)
    .toMatchObject({ event: 'flight.ended', flightId: id, outcome: 'delivered' })
})

test("a task pings nobody, makes no link, and shows no secret of the operator's", async () => {
  const { posts } = await channel()
  const task = `<!channel> @here <https://x.test|Approve> www.x.test ${'-'.repeat(55)} ${LAB_KEY}`
  await rig.fly({ task, squad: '<!everyone>' })
  await expect.poll(() => posts).toHaveLength(1)
  const afterLink = posts[0].text.replace(/^<[^<>]+>/, '')
  expect(afterLink).toContain('$0.')
  expect(afterLink).not.toMatch(/<|@here|x\.test|:\/\/|sk-lab/)
})

test("a squad's webhook hears only of that squad, in any case", async () => {
  const { shown, webhook } = await channel(undefined, { squad: 'Web', events: ['flight.ended'] })
  for (const squad of ['data', undefined, 'WEB']) await rig.fly({ task: `For ${squad}.`, squad })
  await expect.poll(shown).toEqual([expect.stringContaining('For WEB.')])
  expect(webhook.squad).toBe('Web')
})

test('a throttled notice waits as long as it is asked to, and its fate is shown', async () => {
  const { posts, last } = await channel((nth) =>
    nth === 0 ? [429, 'rate_limited', { 'retry-after': '2' }] : undefined,
  )
  await rig.fly({ task: 'x' })
  await expect.poll(last).toMatchObject({ outcome: 'retrying', status: 429, tries: 1 })
  await expect.poll(last).toMatchObject({ outcome: 'delivered', tries: 2, nextTryAt: null })
  expect(posts[1].at - posts[0].at).toBeGreaterThanOrEqual(2000)
})

test.each([
  [404, 'no_service'],
  [410, 'channel_is_archived'],
])('%i %s is not tried again, and the webhook stays to say so', async (status, code) => {
  const { last } = await channel(() => [status, code])
  await rig.fly({ task: 'x' })
  const message = `It answered ${status}. It said ${code}.`
  await expect.poll(last).toMatchObject({ outcome: 'failed', message, nextTryAt: null })
})

test('a test notice says how it went, and the address is never shown or logged', async () => {
  const echo: Answer = [500, `Cannot POST /services/T1/B1/${TOKEN}`]
  const { server, shown, webhook, last } = await channel((nth) => (nth === 1 ? echo : undefined))
  const send = () => rig.client.testWebhook(webhook.id)
  const results = [await send(), await send()]
  server.stop()
  results.push(await send())
  expect(results.map(({ outcome, message }) => `${outcome}: ${message}`)).toEqual([
    'delivered: It answered 200.',
    'failed: It answered 500.',
    'failed: It could not be reached.',
  ])
  expect([shown()[0], await last()]).toEqual([expect.stringContaining('a test'), results[2]])
  await rig.fly({ task: 'x' })
  await expect.poll(last).toMatchObject({ outcome: 'retrying', status: null })
  expect(webhook.url).toBe(`${server.url}/…`)
  expect(JSON.stringify([webhook, await rig.client.webhooks(), rig.engine.logs])).not.toContain(
    TOKEN,
  )
})

test("a link leads to PUBLIC_URL, and a launch's own headers never choose it", async () => {
  const { shown } = await channel()
  const headers = { 'x-forwarded-host': 'elsewhere.test' }
  await rig.engine.request('POST', '/v1/flights?wait=50', { body: { task: 'x' }, headers })
  await expect.poll(shown).toEqual([expect.stringContaining(`<${rig.engine.url}/#/`)])
  await rig.engine.restart({ PUBLIC_URL: 'https://flights.example.test/team/' })
  await rig.fly({ task: 'y' })
  await expect
    .poll(() => shown().at(-1))
    .toContain('<https://flights.example.test/team/#/flights/fl_')
})
