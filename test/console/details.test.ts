import { expect, it } from 'vitest'
import { HOUR } from '../support/bodies.ts'
import { limitedKey, TWO_CENTS } from '../support/caps.ts'
import { field, textOf, useConsole } from '../support/console.ts'
import { latch } from '../support/provider.ts'
import { providersAt, useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

it('says why a node waits and until when, on its card and in its panel, until it stops', async () => {
  const { task } = rig.scene(() => ({ status: 503, headers: { 'retry-after': '300' } }))
  const { id } = await rig.client.launch({ task, model: 'free/m' })
  const page = await visit(`flights/${id}?node=worker`)
  const [card, panel] = [page.locator('[data-node=worker]'), page.locator('.panel')]
  await textOf(card).toMatch(/overloaded.*Next try at \d/)
  await textOf(panel).toMatch(/overloaded.*Next try at \d.*free\/m/)
  await rig.client.cancel(id)
  await textOf(card).not.toContain('Next try')
  await textOf(panel).not.toContain('Next try')
})

it('shows the thinking that was dropped from a reply, as text', async () => {
  const { id } = await rig.fly({
    task: rig.scene(() => '<think>**Rye** <b>?</b></think>Crumb').task,
  })
  const page = await visit(`flights/${id}?node=worker`)
  await page.getByText('Its thinking').click()
  await textOf(page.locator('.panel')).toContain('**Rye** <b>?</b>')
})

it("keeps a seat's effort and token limit when another field is edited", async () => {
  const lengths = { effort: 'high', maxOutputTokens: 9000 } as const
  await rig.client.putSeat('scribe', { model: 'lab/old', ...lengths })
  const page = await visit('settings/seats')
  await page.getByRole('button', { name: 'Edit' }).click()
  await page.getByLabel('Model', { exact: true }).fill('lab/new')
  await page.getByRole('button', { name: 'Save' }).click()
  await textOf(page.locator('tbody')).toContain('lab/new')
  expect(await rig.client.seat('scribe')).toMatchObject(lengths)
})

it('launches with an effort and a token limit', async () => {
  const { task, calls } = rig.scene()
  const page = await visit('launch')
  await page.getByLabel('Task', { exact: true }).fill(task)
  await page.getByLabel('Effort').selectOption('low')
  await page.getByLabel('Token limit').fill('2000')
  await page.getByRole('button', { name: 'Launch' }).click()
  await expect
    .poll(() => calls[0]?.body)
    .toMatchObject({ reasoning_effort: 'low', max_tokens: 2000 })
})

it("opens a topology with its author's comments", async () => {
  const yaml =
    '# Ask Ana first.\nid: noted\nname: N\nkind: solo\nnodes: [{ nodeId: a, role: worker }]\n'
  await rig.client.createTopology(yaml)
  expect(await (await visit('topologies/noted')).locator('textarea').inputValue()).toBe(yaml)
})

it('says that a node waits for room under a cap, until it has some', async () => {
  const { client, key } = await limitedKey(rig, { monthlyBudgetUsd: 0.03 })
  const { open, opened } = latch()
  const { task, calls } = rig.scene(() => ({ hold: opened }))
  await client.launch({ task, ...TWO_CENTS })
  await expect.poll(() => calls.length).toBe(1)
  const { id } = await client.launch({ task, ...TWO_CENTS })
  const page = await visit(`flights/${id}?node=worker`, key)
  await textOf(page.locator('.panel .status').first()).toBe('cap')
  await textOf(page.locator('.panel .notice')).toMatch(/cap/)
  open()
  await textOf(page.locator('.panel .status').first()).toBe('done')
})

it('says how many flights a search has left out, until they are indexed', async () => {
  const { client, key } = await rig.engine.key('admin', 'ana', 'moved')
  await client.launch({ task: `Sourdough. ${rig.scene().task}` }, { wait: 50 })
  await rig.engine.sweep(Date.now() + 2 * HOUR)
  await rig.engine.sql(
    "update flights set search_state = 0, search_terms = null where tenant = 'moved'",
  )
  await rig.engine.failR2({ match: 'get moved/', times: 100, how: 'refused' })
  const page = await visit('flights', key)
  await field(page, 'Search').fill('sourdough')
  await textOf(page.getByRole('main')).toContain('The search leaves out 1 flight, not yet indexed.')
  await rig.engine.clearFaults()
  await textOf(page.locator('.strip')).toContain('Sourdough.')
  expect(await page.getByText('not yet indexed').count()).toBe(0)
})

it('says what the prompt cache saved, for the flight and for the attempt', async () => {
  const providers = JSON.parse(providersAt(rig.provider.url))
  providers.lab.prices['*'].cacheRead = 0.1
  await rig.engine.restart({ PROVIDERS: JSON.stringify(providers) })
  const { task } = rig.scene(() => ({ usage: { input: 0, output: 0, cacheRead: 1_000_000 } }))
  const page = await visit(`flights/${(await rig.fly({ task })).id}?node=worker`)
  await textOf(page.locator('.figures-bar')).toContain('Cost$0.10the prompt cache saved $0.90')
  await textOf(page.locator('.panel')).toContain('the prompt cache saved $0.90')
})
