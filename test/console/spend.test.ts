import type { Page } from 'playwright-core'
import { beforeAll, expect, it } from 'vitest'
import { usd } from '../../src/client/amounts.ts'
import { UsageDimension } from '../../src/contract/usage.ts'
import { expectAccessible } from '../support/axe.ts'
import { link, PHONE, textOf, useConsole } from '../support/console.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

const titles = (page: Page) => expect.poll(() => page.locator('.strip strong').allTextContents())
const chart = (page: Page) =>
  expect.poll(() => page.locator('.chart svg').getAttribute('aria-label'))

beforeAll(async () => {
  await rig.fly({ task: 'Web, urgent.', squad: 'web', priority: 'P0', topologyId: 'pair-v1' })
  await rig.fly({ task: 'Web, unpriced.', squad: 'web', label: 'free', model: 'free/m' })
  await rig.fly({ task: 'Pay, urgent.', squad: 'pay', priority: 'P0' })
})

it('gives one total under every grouping', async () => {
  const page = await visit('spend')
  const { spentUsd } = await rig.client.tenant('mumega')
  for (const by of UsageDimension.options) {
    await link(page, by).click()
    await textOf(page.locator('thead th').first()).toBe(by)
    await textOf(page.locator('.figures-bar')).toContain(`Cost≥ ${usd(spentUsd)}Flights3Calls4`)
  }
  await expectAccessible(page)
})

it('opens from a row just the flights that the row counts', async () => {
  const page = await visit('spend?by=priority&squad=web')
  await link(page, 'P0').click()
  await titles(page).toEqual(['Web, urgent.'])
  await page.goBack()
  await link(page, 'day').click()
  await link(page, new Date().toISOString().slice(0, 10)).click()
  await titles(page).toEqual(['Web, unpriced.', 'Web, urgent.'])
})

it("draws the month against a key's cap, but not a part of that spend", async () => {
  const { id, key } = await rig.client.createKey({ scope: 'fly', name: 'ana', monthlyBudgetUsd: 2 })
  await rig.engine.request('POST', '/v1/flights?wait=50', {
    key,
    body: { task: 'Hers.', squad: 'x' },
  })
  const { spentUsd } = await rig.client.key(id)
  const page = await visit('settings/keys', ADMIN_KEY, PHONE)
  await page.getByRole('link', { name: /of \$2\.00/ }).click()
  await chart(page).toBe(`Running total against the cap: ${usd(spentUsd)} of $2.00`)
  await expectAccessible(page)
  await page.goto(`${page.url()}&squad=x`)
  await chart(page).toBe(`Known cost by day: ${usd(spentUsd)} in all`)
  await page.goto(`${rig.engine.url}/#/spend?by=key&from=0001-01-01&to=9999-12-31`)
  await link(page, 'ana').click()
  await textOf(page.locator('.page-head')).toContain('What ana has used')
  await chart(page).toBe(`Known cost by day: ${usd(spentUsd)} in all`)
})

it('returns on Back to the place that was left, and starts a new page at its top', async () => {
  await Promise.all(
    Array.from({ length: 30 }, (_, at) => rig.fly({ task: 'Go.', project: `p${at}` })),
  )
  const page = await visit('spend?by=project')
  const scrolled = () => page.evaluate(() => Math.round(scrollY))
  const last = page.locator('tbody a').last()
  await last.scrollIntoViewIfNeeded()
  const left = await scrolled()
  expect(left).toBeGreaterThan(500)
  await last.click()
  await page.locator('.strip').waitFor()
  expect(await scrolled()).toBe(0)
  await page.goBack()
  await expect.poll(scrolled).toBe(left)
})

it("names a colleague's key to a reader, and says that its flights cannot be listed", async () => {
  const page = await visit('spend?by=key', (await rig.engine.key('read')).key)
  await page.getByText("A row opens that key's spend.").waitFor()
  await page.locator('tbody a', { hasText: 'squad' }).click()
  await textOf(page.locator('.page-head')).toContain('What squad has used')
  await page.getByText('so these rows open nothing').waitFor()
  expect(await page.locator('tbody a').count()).toBe(0)
})
