import { afterAll, describe, expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import {
  button,
  faultsIn,
  field,
  link,
  PHONE,
  reload,
  textOf,
  useConsole,
} from '../support/console.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { listen } from '../support/listen.ts'
import { useRig } from '../support/rig.ts'

const site = await listen(({ url }, response) =>
  response.writeHead(url === '/in' ? 200 : 404).end(),
)
afterAll(site.stop)
const rig = useRig({ variables: { ALLOWED_HOSTS: site.host } })
const visit = useConsole(rig)

describe('a seat or a template', () => {
  it('is kept through Escape and a reload, and a misspelt provider is warned of', async () => {
    const page = await visit('settings/seats')
    await button(page, 'New seat').click()
    await field(page, 'Name').fill('scribe')
    await field(page, 'Model').fill('antrho/quill')
    await page.keyboard.press('Escape')
    await reload(page)
    await button(page, 'New seat').click()
    await textOf(page.getByRole('dialog')).toMatch(/typed earlier.*Did you mean "anthro"/)
    expect(await page.locator(':focus').inputValue()).toBe('scribe')
    await expectAccessible(page)
    await button(page, 'Save').click()
    await textOf(page.locator('tbody')).toContain('scribeantrho/quillNo provider is named "antrho"')
    await button(page, 'New seat').click()
    expect(await field(page, 'Name').inputValue()).toBe('')
  })

  it('does not replace a change that was made while its draft lay about', async () => {
    await rig.client.putTemplate('terse', 'First: {{task}}')
    const page = await visit('settings/templates')
    await button(page, 'Edit').click()
    await field(page, 'Text').fill('Mine: {{task}}')
    await page.keyboard.press('Escape')
    await rig.client.putTemplate('terse', 'Theirs: {{task}}')
    await reload(page)
    await button(page, 'Edit').click()
    await button(page, 'Save').click()
    await textOf(page.getByRole('alert').first()).toContain('Theirs: {{task}}')
    expect((await rig.client.template('terse')).text).toBe('Theirs: {{task}}')
  })

  it('can be read whole by a key that cannot edit it', async () => {
    const text = `{{task}}\n${'Fix __init__.py. '.repeat(30)}The end.`
    await rig.client.putTemplate('long', text)
    const page = await visit('settings/templates', (await rig.engine.key('read')).key)
    await page.locator('tbody summary').click()
    await textOf(page.locator('details .verbatim')).toBe(text)
    await expectAccessible(page)
    await link(page, 'keys').click()
    await textOf(page.getByRole('main')).toContain(
      'To see these, sign in with a key of scope admin',
    )
  })
})

it("keeps a route's fault with its row while others go, and drops it with that row", async () => {
  const page = await visit('settings/routes')
  const row = (nth: number) => page.getByRole('group', { name: `Route ${nth}` })
  for (const [at, squad] of ['first', 'web', 'Web', 'last'].entries()) {
    await button(page, 'Add a route').click()
    await field(row(at + 1), 'Squad').fill(squad)
    await field(row(at + 1), 'Flies on').selectOption('pair-v1')
  }
  await button(page, 'Save routes').click()
  await textOf(row(3)).toContain('An earlier one is already the route for')
  await expectAccessible(page)
  await button(page, 'Remove route 1').click()
  await textOf(page.getByRole('alert')).toBe('Check Route 2.')
  await textOf(row(2)).toContain('is already the route')
  await button(page, 'Remove route 2').click()
  await textOf(page.getByRole('main')).not.toMatch(/already|Check/)
})

describe('a key', () => {
  it('is made with limits, signs a colleague in, is changed, and is taken away', async () => {
    const page = await visit('settings/keys', ADMIN_KEY, PHONE)
    await button(page, 'New key').click()
    await field(page, 'Name').fill('ana')
    await field(page, 'Monthly cap (USD)').fill('25')
    await field(page, 'Models').fill('lab/*, anthro/small')
    await field(page, 'Squad').fill('payments')
    await field(page, 'Last day (UTC)').fill('2001-01-01')
    await button(page, 'Make the key').click()
    await textOf(faultsIn(page)).toContain('in the future')
    await expectAccessible(page)
    await field(page, 'Last day (UTC)').fill('2099-06-30')
    await button(page, 'Make the key').click()
    const secret = (await page.locator('.secret code').textContent()) as string
    const row = page.getByRole('row', { name: /^ana/ })
    await textOf(row).toContain('$0.00 of $25.00never')
    await expectAccessible(page)

    const hers = await visit('launch', secret)
    await textOf(hers.locator('.summary')).toContain('Your key this month$0.00 of $25.00')
    const { id } = (await rig.client.keys()).items.find(({ name }) => name === 'ana') ?? { id: '' }
    await button(row, 'Change').click()
    await field(page, 'Monthly cap (USD)').fill('')
    await rig.client.updateKey(id, { squad: 'theirs' })
    await button(page, 'Save').click()
    await textOf(row).toContain('no capjust now')
    expect(await rig.client.key(id)).toMatchObject({
      scope: 'fly',
      monthlyBudgetUsd: null,
      models: ['lab/*', 'anthro/small'],
      squad: 'theirs',
      expiresAt: '2099-06-30T23:59:59.000Z',
    })

    await button(row, 'Revoke').click()
    await button(page, 'Revoke it').click()
    await row.waitFor({ state: 'detached' })
    await textOf(hers.getByRole('alert')).toContain('revoked')
    await reload(page)
    await textOf(page.getByRole('main')).toContain('squad')
    expect(await page.content()).not.toContain(secret)
  })

  it('with limits is offered no way to make or change keys', async () => {
    const { key } = await rig.client.createKey({ scope: 'admin', monthlyBudgetUsd: 5 })
    const page = await visit('settings/keys', key)
    await button(page, 'Revoke').first().waitFor()
    expect(await page.getByRole('button', { name: /New key|Change$/ }).count()).toBe(0)
  })
})

it("lets the operator alone set a tenant's cap, and give it a key", async () => {
  const signedIn = await visit('settings/caps')
  await textOf(signedIn.getByRole('main')).toMatch(/no cap.*Only the operator sets it/)
  expect(await button(signedIn, 'Change').count()).toBe(0)

  const page = await visit('settings/caps', ADMIN_KEY)
  await button(page, 'New tenant').click()
  await field(page, 'Tenant').fill('acme')
  await field(page, 'Monthly cap (USD)').fill('-1')
  await button(page, 'Save').click()
  await textOf(faultsIn(page)).toBe('A cap cannot be negative. Leave it blank for no cap.')
  await field(page, 'Monthly cap (USD)').fill('100')
  await button(page, 'Save').click()
  await link(page, '0 keys').waitFor()
  await expectAccessible(page)
  await link(page, '0 keys').click()
  await button(page, 'New key').click()
  await field(page, 'Name').fill('lead')
  await button(page, 'Make the key').click()
  await page.locator('.secret').waitFor()
  expect(await rig.client.tenant('acme')).toMatchObject({ monthlyBudgetUsd: 100, keys: 1 })
})

it('adds webhooks for a program and for Slack, tests them, and deletes them', async () => {
  const page = await visit('settings/webhooks')
  await button(page, 'New webhook').click()
  await field(page, 'Address').fill(`http://user:password@${site.host}/in`)
  await button(page, 'Add it').click()
  await textOf(faultsIn(page)).toContain('password')
  await field(page, 'Address').fill(`${site.url}/in`)
  await field(page, 'When a flight').selectOption('waits for a person')
  await button(page, 'Add it').click()
  await textOf(page.locator('.secret code')).toMatch(/^whsec_/)
  await button(page, 'Test').click()
  await textOf(page.locator('tbody')).toContain('delivered')
  await expectAccessible(page)
  expect((await rig.client.webhooks()).items).toMatchObject([{ events: ['flight.waiting'] }])
  await button(page, 'Done').click()
  await button(page, 'Delete').click()
  await button(page, 'Delete it').click()
  await page.getByText('No webhooks yet').waitFor()

  await button(page, 'New webhook').click()
  await field(page, 'Address').fill(`${site.url}/services/the-token`)
  await field(page, 'Name').fill('#payments')
  await field(page, 'Sends').selectOption('Slack message')
  await button(page, 'Add it').click()
  await button(page, 'Test').click()
  await textOf(page.locator('tbody')).toMatch(/#payments.*Slack message.*failed.*404/)
  expect(await page.content()).not.toMatch(/the-token|whsec_/)
})

it('takes a double click on Delete for no leave to delete what is in use', async () => {
  await rig.client.putTemplate('needed', '{{task}}')
  await rig.save({ nodes: [{ nodeId: 'a', role: 'worker', promptTemplateKey: 'needed' }] })
  const page = await visit('settings/templates')
  await button(page.getByRole('row', { name: /^needed/ }), 'Delete').click()
  await button(page, 'Delete it').click()
  await button(page, 'Delete it anyway').hover()
  const deletes: string[] = []
  page.on('request', (request) => request.method() === 'DELETE' && deletes.push(request.url()))
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
  await button(page, 'Go back').click()
  expect(deletes).toEqual([])
})

it("keeps a key's buttons on the screen beside a long name", async () => {
  await rig.client.createKey({ scope: 'runner' })
  const page = await visit('settings/keys', undefined, { viewport: { width: 1100, height: 700 } })
  await button(page, 'Revoke').first().waitFor()
  const table = page.locator('.table').first()
  expect(await table.evaluate((one) => one.scrollWidth - one.clientWidth)).toBe(0)
})
