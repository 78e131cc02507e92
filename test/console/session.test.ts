import { describe, expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import {
  asksOnLeaving,
  button,
  consoleLink,
  field,
  reload,
  signIn,
  textOf,
  useConsole,
} from '../support/console.ts'
import { useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

describe('a draft', () => {
  it('outlives a reload from another view, a sign-out and a new console link', async () => {
    const page = await visit('launch')
    await field(page, 'Task').fill('Keep me.')
    await page.goto(`${rig.engine.url}/#/spend`)
    await reload(page)
    await button(page, 'Sign out').click()
    await expect.poll(() => page.title()).toBe('Sign in · Flight engine')
    await expectAccessible(page)
    await page.goto(await consoleLink(rig))
    await button(page, 'Sign out').waitFor()
    await page.goto(`${rig.engine.url}/#/launch`)
    expect(await field(page, 'Task').inputValue()).toBe('Keep me.')
  })

  it('is shown to no other person, nor to the same name in another tenant', async () => {
    const ana = await rig.engine.key('fly', 'ana')
    const page = await visit('launch', ana.key)
    await field(page, 'Task').fill('Mine alone.')
    const others = [await rig.engine.key('fly', 'bo'), await rig.engine.key('fly', 'ana', 'other')]
    const seen = []
    for (const { key } of [...others, ana]) {
      await button(page, 'Sign out').click()
      await signIn(page, key)
      seen.push(await field(page, 'Task').inputValue())
    }
    expect(seen).toEqual(['', '', 'Mine alone.'])
  })

  it('is asked about on closing once another tab has written over it', async () => {
    const page = await visit('launch')
    await field(page, 'Task').fill('In the first tab.')
    await asksOnLeaving(page).toBe(false)
    const second = await page.context().newPage()
    await second.goto(page.url())
    await field(second, 'Task').fill('In the second.')
    await asksOnLeaving(page).toBe(true)
  })
})

it("shows a link's sign-in under its issuer's name, and ends it with that key", async () => {
  const ana = await rig.engine.key('admin', 'ana')
  const page = await visit('launch')
  await page.goto(`${rig.engine.url}/#ticket=${(await ana.client.createTicket()).ticket}`)
  await textOf(page.locator('.account strong')).toBe('ana')
  await rig.client.revokeKey(ana.id)
  await textOf(page.getByRole('alert')).toContain('revoked')
  await field(page, 'API key').waitFor()
})

describe('a lost connection', () => {
  it('does not look like a sign-out when the first request fails', async () => {
    const page = await visit('spend')
    await page.route('**/v1/me', (route) => route.abort(), { times: 1 })
    await reload(page)
    await textOf(page.getByRole('status').first()).toContain('You have not been signed out')
    await page.getByRole('heading', { name: 'Spend', exact: true }).waitFor()
  })

  it('does not spend a console link', async () => {
    const page = await visit('spend')
    await button(page, 'Sign out').click()
    await page.route('**/redeem', (route) => route.abort(), { times: 1 })
    await page.goto(await consoleLink(rig))
    await button(page, 'Sign out').waitFor()
    expect(page.url()).not.toContain('ticket')
  })

  it('is said once, and a view that was opened meanwhile loads by itself', async () => {
    const page = await visit('flights')
    await rig.engine.restart({}, async () => {
      await page.evaluate(() => location.assign('#/topologies'))
      await page.getByText('Offline').waitFor()
    })
    await page.getByRole('link', { name: /^Debate/ }).waitFor()
    expect(await page.getByText('Offline').count()).toBe(0)
  })
})
