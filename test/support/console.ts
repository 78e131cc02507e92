import type { BrowserContextOptions, Locator, Page } from 'playwright-core'
import { expect } from 'vitest'
import { useBrowser } from './browser.ts'
import type { Rig } from './rig.ts'

export const PHONE = { viewport: { width: 390, height: 844 } }

export const textOf = (locator: Locator) => expect.poll(() => locator.textContent())
export const button = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true })
export const link = (page: Page, name: string) =>
  page.getByRole('link', { name, exact: true }).first()
export const field = (within: Page | Locator, label: string) =>
  within.getByLabel(label, { exact: true })
/** What a field says under itself while it is refused. */
export const faultsIn = (within: Page | Locator) => within.locator('[aria-invalid=true] + small')

export async function signIn(page: Page, key: string) {
  await field(page, 'API key').fill(key)
  await page.keyboard.press('Enter')
  await button(page, 'Sign out').waitFor()
}

/** An address that signs in as the rig's admin. */
export async function consoleLink(rig: Rig) {
  return `${rig.engine.url}/#ticket=${(await rig.client.createTicket()).ticket}`
}

/** Gives a test file a way to open a path of the rig's console, with `key` or else as its admin. */
export function useConsole(rig: Rig) {
  const browse = useBrowser()
  return async (path: string, key?: string, options?: BrowserContextOptions) => {
    const address = `${rig.engine.url}/#/${path}`
    const page = await browse(key ? address : await consoleLink(rig), options)
    if (key) await signIn(page, key)
    await button(page, 'Sign out').waitFor()
    await page.goto(address)
    return page
  }
}

/** Whether the browser would ask before it closed the page. */
export const asksOnLeaving = (page: Page) =>
  expect.poll(() =>
    page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true }))),
  )

/** Reloads once the drafts are stored. Before that the browser asks, and a test would say yes. */
export async function reload(page: Page) {
  await asksOnLeaving(page).toBe(false)
  await page.reload()
}
