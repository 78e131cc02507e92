import type { Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { useBrowser } from '../support/browser.ts'
import { node, useRig } from '../support/rig.ts'

const rig = useRig()
const browse = useBrowser()

const press = (page: Page, name: string) =>
  page.getByRole('button', { name, exact: true }).first().click()
const alertOf = (page: Page) => expect.poll(() => page.getByRole('alert').first().textContent())
const linkTo = async () => `${rig.engine.url}/#ticket=${(await rig.client.createTicket()).ticket}`

async function visit(path: string) {
  const page = await browse(await linkTo())
  await page.getByRole('button', { name: 'Sign out' }).waitFor()
  await page.goto(`${rig.engine.url}/#/${path}`)
  return page
}

test('a second link revokes the sign-in that it replaces', async () => {
  const page = await visit('flights')
  const key = await page.evaluate(() => localStorage.getItem('flight.key'))
  await page.goto(await linkTo())
  await expect
    .poll(async () => (await rig.engine.request('GET', '/v1/me', { key })).status)
    .toBe(401)
  await page.getByRole('button', { name: 'Sign out' }).waitFor()
})

test("a seat's save shows the change that it met, and its delete names its users", async () => {
  await rig.client.putSeat('worker', { model: 'lab/first' })
  const page = await visit('settings/seats')
  await press(page, 'Edit')
  await page.getByLabel('Model', { exact: true }).fill('lab/mine')
  await rig.client.putSeat('worker', { model: 'lab/theirs' })
  await press(page, 'Save')
  await alertOf(page).toContain('lab/theirs')
  await press(page, 'Save mine over theirs')
  await page.getByRole('cell', { name: 'lab/mine' }).waitFor()
  await press(page, 'Delete')
  await press(page, 'Delete it')
  await alertOf(page).toContain('solo-v1')
  await press(page, 'Delete it anyway')
  await expect.poll(async () => (await rig.client.seats()).items).toEqual([])
})

test('routes that changed during an edit are shown, and not replaced unasked', async () => {
  const page = await visit('settings/routes')
  await press(page, 'Add a route')
  await page.getByLabel('Flies on').selectOption('pair-v1')
  await rig.client.putRoutes([{ squad: 'web', topologyId: 'arena-v1' }])
  await press(page, 'Save routes')
  await alertOf(page).toContain('squad web → arena-v1')
  await press(page, 'Save mine over theirs')
  await expect
    .poll(async () => (await rig.client.routes()).items)
    .toEqual([{ topologyId: 'pair-v1' }])
})

test('an edit restores a topology that was archived meanwhile only when asked', async () => {
  const id = await rig.save({ nodes: [node('a')] })
  const page = await visit(`topologies/${id}`)
  const editor = page.locator('textarea')
  await editor.fill((await editor.inputValue()).replace(`name: ${id}`, 'name: Mine'))
  await rig.client.archiveTopology(id)
  await press(page, 'Save')
  await alertOf(page).toContain('it was archived')
  await press(page, 'Restore it with my edit')
  await expect.poll(() => rig.client.topology(id)).toMatchObject({ name: 'Mine', archived: false })
})
