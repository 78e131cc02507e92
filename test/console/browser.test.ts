import type { Locator, Page } from 'playwright-core'
import { describe, expect, it } from 'vitest'
import { useBrowser } from '../support/browser.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { FOREVER, latch } from '../support/provider.ts'
import { edges, node, person, reject, seats, useRig } from '../support/rig.ts'

const rig = useRig()
const browse = useBrowser()
const PHONE = { viewport: { width: 390, height: 844 } }

const button = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true })
const link = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).first()
const field = (page: Page, label: string) => page.getByLabel(label, { exact: true })
const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true })
const card = (page: Page, nodeId: string) => page.locator(`[data-node="${nodeId}"]`)
const textOf = (locator: Locator) => expect.poll(() => locator.textContent())
const stateOf = (page: Page, nodeId: string) =>
  expect.poll(() => card(page, nodeId).getAttribute('data-state'))
const headOf = (page: Page) => textOf(page.locator('.page-head'))
const flightIdIn = (page: Page) => /flights\/([^?]+)/.exec(page.url())?.[1] as string

/** Follows a shared link, and signs in on the way. */
async function visit(path: string, key = ADMIN_KEY, options = {}) {
  const page = await browse(`${rig.engine.url}/#/${path}`, options)
  await field(page, 'API key').fill(key)
  await page.keyboard.press('Enter')
  await button(page, 'Sign out').waitFor()
  return page
}

/** Presses Tab until `target` has the focus, which takes at most `most` presses. */
async function tabTo(page: Page, target: Locator, most = 30) {
  await target.waitFor()
  for (let presses = 0; presses < most; presses++) {
    await page.keyboard.press('Tab')
    if (await target.evaluate((element) => element.matches(':focus'))) return
  }
  throw new Error(`${most} presses of Tab did not reach ${target}.`)
}

async function gatedFlight() {
  const nodes = [node('builder'), person('sign-off')]
  const topologyId = await rig.save({ kind: 'pair', nodes, edges: edges('builder>sign-off') })
  return rig.fly({ task: rig.scene(() => 'The work to approve.').task, topologyId })
}

describe('signing in', () => {
  it('takes a ticket out of the address, works once, and is undone by signing out', async () => {
    const { ticket } = await rig.client.createTicket()
    const address = `${rig.engine.url}/#ticket=${ticket}`
    const page = await browse(address)
    await headOf(page).toContain('Flights')
    expect(page.url()).not.toContain(ticket)
    await page.reload()
    await headOf(page).toContain('Flights')
    await textOf((await browse(address)).getByRole('alert')).toContain('has been used')

    const key = await page.evaluate(() => localStorage.getItem('flight.key'))
    await button(page, 'Sign out').click()
    await field(page, 'API key').waitFor()
    await expect
      .poll(async () => (await rig.engine.request('GET', '/v1/me', { key })).status)
      .toBe(401)
  })

  it('offers a read key nothing that it may not do, and drops it once it is revoked', async () => {
    const reader = await rig.engine.key('read')
    const page = await visit(`flights/${(await gatedFlight()).id}`, reader.key)
    await textOf(page.locator('.decision')).toContain('sign in with a key of scope decide')
    expect(await page.getByRole('button', { name: /Approve|Cancel/ }).count()).toBe(0)

    await rig.client.revokeKey(reader.id)
    await page.evaluate(() => location.assign('#/spend'))
    await field(page, 'API key').waitFor()
    expect(await page.evaluate(() => localStorage.getItem('flight.key'))).toBeNull()
  })
})

describe('a flight', () => {
  it('is previewed for nothing, launched, seen to stream and verified', async () => {
    const { open, opened } = latch()
    const scene = rig.scene(({ format }) =>
      format ? undefined : { text: 'Early words. Later words.', hold: opened },
    )
    const page = await visit('launch')
    await field(page, 'Task').fill(scene.task)
    await page.getByRole('radio', { name: /^Debate/ }).click()
    await field(page, 'critic').fill('lab/sceptic')
    await button(page, 'Preview').click()
    const request = { task: scene.task, topologyId: 'debate-v1' }
    const most = (await rig.client.dryRun(request)).costCeilingUsd?.toFixed(2)
    await textOf(region(page, 'Preview')).toContain(`Estimate$${most}Cost ceilingnone`)
    expect(scene.calls).toEqual([])

    await button(page, 'Launch').dblclick()
    await textOf(card(page, 'critic-plan')).toMatch(/lab\/sceptic.*Early words/)
    await stateOf(page, 'critic-plan').toBe('running')
    await stateOf(page, 'synthesis').toBe('pending')
    expect(await page.getByText('Later words').count()).toBe(0)

    open()
    await textOf(region(page, 'Result')).toContain('Early words. Later words.')
    expect(scene.calls).toHaveLength(7)
    await link(page, 'receipt').click()
    await button(page, 'Verify').click()
    await textOf(page.locator('.notice')).toContain('Verified in this browser')
  })

  it('is not called verified when its receipt was changed on the way', async () => {
    const { id } = await rig.fly({ task: rig.scene().task })
    const signed = await rig.client.receipt(id)
    const page = await visit(`flights/${id}`)
    const json = { ...signed, receipt: { ...signed.receipt, verdict: 'approved' } }
    await page.route('**/receipt', (route) => route.fulfill({ json }))
    await link(page, 'receipt').click()
    await button(page, 'Verify').click()
    await textOf(page.getByRole('alert')).toContain('not the one that was signed')
  })

  it('shows a refusal at its field, and keeps what was typed', async () => {
    const page = await visit('launch?topology=pair-v1')
    await field(page, 'Task').fill('Keep me.')
    await field(page, 'checker').fill('no-provider')
    await button(page, 'Launch').click()
    await textOf(page.locator('[aria-invalid=true] + small')).toContain('provider/model')
    await link(page, 'Spend').click()
    await link(page, 'Launch').click()
    expect(await field(page, 'Task').inputValue()).toBe('Keep me.')
  })

  it.each([
    ['Approve', 'approved'],
    ['Reject', 'rejected'],
  ])('is found in the inbox, and %s decides its gate', async (choice, verdict) => {
    const { id, title } = await gatedFlight()
    const { key } = await rig.engine.key('decide', 'release-manager')
    const page = await visit('inbox', key)
    await page.getByText(title).click()
    await textOf(page.locator('.decision')).toContain('The work to approve.')
    await field(page, 'Reason').fill('I have read it.')
    await button(page, choice).click()
    await headOf(page).toContain(verdict)
    expect(await rig.client.flight(id)).toMatchObject({
      verdict,
      decisions: [{ by: 'release-manager', reason: 'I have read it.' }],
    })
  })

  it('is launched and approved with the keyboard alone', async () => {
    const { topologyId } = await gatedFlight()
    const page = await visit(`launch?topology=${topologyId}`)
    await tabTo(page, field(page, 'Task'))
    await page.keyboard.type(rig.scene().task)
    await tabTo(page, button(page, 'Launch'))
    await page.keyboard.press('Enter')
    await tabTo(page, field(page, 'Reason'))
    await page.keyboard.type('Read.')
    await tabTo(page, button(page, 'Approve'), 1)
    await page.keyboard.press('Enter')
    await headOf(page).toContain('approved')
  })

  it('is cancelled, forked on another model and deleted', async () => {
    const scene = rig.scene(({ model }) => (model === 'checker' ? { hold: FOREVER } : undefined))
    const request = { task: scene.task, topologyId: 'pair-v1', seats: seats('builder', 'checker') }
    const { id } = await rig.client.launch(request)
    const page = await visit(`flights/${id}`)
    await stateOf(page, 'checker').toBe('running')
    await button(page, 'Cancel').click()
    await button(page, 'Cancel the flight').click()
    await headOf(page).toContain('cancelled')

    await button(page, 'Fork').click()
    await stateOf(page, 'checker').toBe('cancelled')
    await field(page, 'Model for checker').fill('lab/other')
    await button(page, 'Launch the fork').click()
    await headOf(page).toContain('approved')
    expect(scene.calls.filter(({ model }) => model === 'builder')).toHaveLength(1)
    expect(scene.calls.at(-1)?.model).toBe('other')

    const fork = flightIdIn(page)
    await button(page, 'Delete').click()
    await button(page, 'Delete for good').click()
    await headOf(page).toContain('Newest first')
    await page.goto(`${rig.engine.url}/#/flights/${fork}`)
    await textOf(page.getByRole('main')).toContain('no such flight')
  })

  it('goes on being followed across a restart of the engine, without the cut draft', async () => {
    const scene = rig.scene(({ nth }) =>
      nth ? 'Second try.' : { text: 'Lost words', hold: FOREVER },
    )
    const { id } = await rig.client.launch({ task: scene.task })
    const page = await visit(`flights/${id}?node=worker`)
    await textOf(card(page, 'worker')).toContain('Lost')
    await rig.engine.restart({}, () => page.getByText('Offline').waitFor())
    await textOf(page.getByRole('complementary')).toMatch(/Second try.*interrupted.*ok/)
    expect(await page.getByText('Lost').count()).toBe(0)
    await page.getByText('Offline').waitFor({ state: 'detached' })
  })
})

describe('model text', () => {
  it('stays text, and links only to the web', async () => {
    const reply = [
      '<script>alert(1)</script> <img src=x onerror=alert(2)>',
      '[bad](javascript:alert(3)) [data](data:text/html,x) [near](#ticket=x) ![pixel](https://example.com/p.png)',
      '1. **bold** [good](https://example.com/)',
      `${'*a '.repeat(2000)}b${' a*'.repeat(2000)}`,
    ].join('\n\n')
    const { id } = await rig.fly({ task: `<b>Task</b> ${rig.scene(() => reply).task}` })
    const page = await visit(`flights/${id}?node=worker`)
    const result = region(page, 'Result').locator('.prose')
    await textOf(result).toContain('<script>alert(1)</script> <img src=x onerror=alert(2)>')
    await headOf(page).toContain('<b>Task</b>')
    expect(await page.locator('body :is(script, img, b)').count()).toBe(0)
    expect(await result.locator('ol[start="1"] strong').textContent()).toBe('bold')
    const links = await result
      .locator('a')
      .evaluateAll((all) => all.map((a) => `${a.getAttribute('href')} ${a.getAttribute('rel')}`))
    expect(links).toEqual([
      'https://example.com/p.png noopener noreferrer nofollow',
      'https://example.com/ noopener noreferrer nofollow',
    ])
  })

  it("keeps a list's numbers and bullets in a node's panel", async () => {
    const { id } = await rig.fly({ task: rig.scene(() => '1. Step\n   - Detail').task })
    const page = await visit(`flights/${id}?node=worker`)
    const items = page.getByRole('complementary').locator('li')
    await items.first().waitFor()
    const looks = await items.evaluateAll((all) =>
      all.map((item) => getComputedStyle(item)).map((is) => `${is.display} ${is.listStyleType}`),
    )
    expect(looks).toEqual(['list-item decimal', 'list-item disc'])
  })

  it('opens with its start when it is huge, and loses nothing when shown whole', async () => {
    const reply = `${'- a line 🚀\n'.repeat(30_000)}The end.`
    const { id } = await rig.fly({ task: rig.scene(() => reply).task })
    const page = await visit(`flights/${id}`)
    const prose = region(page, 'Result').locator('.prose, .verbatim')
    expect((await prose.textContent())?.length).toBeLessThan(30_000)
    await prose.getByRole('button', { name: /Show all/ }).click()
    await expect.poll(async () => (await prose.textContent()) === reply).toBe(true)
  })
})

describe('what a flight shows', () => {
  it("ranks an arena's candidates, and gives a judge's inputs under the labels that it saw", async () => {
    const scores = ['A', 'B', 'C'].map((candidate, at) => ({ candidate, reason: 'So.', score: at }))
    const scene = rig.scene(({ format }) => (format ? { json: { scores } } : undefined))
    const { id, winner } = await rig.fly({ task: scene.task, topologyId: 'arena-v1' })
    const page = await visit(`flights/${id}?tab=candidates&node=judge`)
    await textOf(page.locator('.candidate').first()).toMatch(new RegExp(`^${winner}.*winner2`))
    await textOf(page.getByRole('complementary')).toContain(`${winner} seen as C`)
  })

  it("puts a council's dissent first", async () => {
    const nodes = ['yes', 'also', 'no'].map((name) => node(name, { role: 'judge' }))
    const topologyId = await rig.save({ kind: 'council', onSplit: 'human', nodes })
    const scene = rig.scene(({ model }) => (model === 'no' ? reject('No tests.') : undefined))
    const page = await visit(
      `flights/${(await rig.fly({ task: scene.task, topologyId })).id}?tab=ballots`,
    )
    await field(page, 'Reason').fill('Tests follow.')
    await button(page, 'Approve').click()
    await textOf(page.locator('.tab-body .columns')).toMatch(/^nolab\/noDissentrejectNo tests\./)
    await textOf(page.locator('.tab-body')).toMatch(/settled the split.*Tests follow/)
  })

  it("gives an ultra plan's evidence from a file, and every point with its decision", async () => {
    const page = await visit('launch?ultra=debate')
    await field(page, 'Task').fill(rig.scene().task)
    const file = (name: string, buffer: Buffer) => ({ name, mimeType: 'text/plain', buffer })
    await field(page, 'Sources').setInputFiles(file('logo.png', Buffer.from([0x89, 0xff, 0])))
    await textOf(page.getByRole('alert')).toBe('logo.png is not text. Save it as UTF-8 or UTF-16.')
    const notes = Buffer.from('\ufeffInvoices come from the café.', 'utf16le')
    await field(page, 'Sources').setInputFiles(file('notes.txt', notes))
    await button(page, 'Remove notes.txt').waitFor()
    await button(page, 'Launch').click()
    await link(page, 'evidence').click()
    await textOf(page.locator('blockquote')).toBe('Invoices come from the café.')
    await link(page, 'critique').click()
    await expect.poll(() => page.locator('.point', { hasText: /accepted.*Fair/ }).count()).toBe(2)
  })

  it('lists the tool calls of a node that was opened by keyboard', async () => {
    const toolCalls = [{ name: 'run_js', arguments: { code: '1111 * 7' } }]
    const scene = rig.scene(({ nth }) => (nth ? 'Done.' : { toolCalls }))
    const page = await visit(
      `flights/${(await rig.fly({ task: scene.task, tools: ['run_js'] })).id}`,
    )
    await card(page, 'worker').press('Enter')
    await page.locator('summary', { hasText: 'run_js' }).press('Enter')
    await textOf(page.getByRole('complementary')).toMatch(/1111 \* 7.*7777/s)
    await page.keyboard.press('Escape')
    await expect.poll(() => page.locator(':focus').getAttribute('data-node')).toBe('worker')
  })

  it('fits 200 nodes on a phone without overlap, and zooms to the one that is found', async () => {
    const names = ['constructor', ...Array.from({ length: 198 }, (_, at) => `step-${at}`)]
    const topologyId = await rig.save({
      nodes: [...names, 'last'].map((name) => node(name)),
      edges: edges(...names.map((name, at) => `${name}>${names[at + 30] ?? 'last'}`)),
    })
    const { id } = await rig.fly({ task: rig.scene().task, topologyId })
    const page = await visit(`flights/${id}`, ADMIN_KEY, PHONE)
    await stateOf(page, 'last').toBe('done')
    const boxes = await page
      .locator('.plate')
      .evaluateAll((all) => all.map((plate) => plate.getBoundingClientRect().toJSON()))
    const overlap = (a, b) =>
      a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
    expect(boxes.filter(({ left, right }) => left >= 0 && right <= 390)).toHaveLength(200)
    expect(boxes.filter((a) => boxes.some((b) => overlap(a, b)))).toEqual([])

    await tabTo(page, page.getByLabel('Find a node'), 10)
    await page.getByLabel('Find a node').selectOption('step-150')
    await expect
      .poll(() => page.locator('.node:not(.aside) .name').allTextContents())
      .toEqual(['step-120', 'step-150', 'step-180'])
    await textOf(page.locator('output')).toBe('100%')
    const found = await card(page, 'step-150').boundingBox()
    expect(found?.x).toBeGreaterThan(0)
    expect(found?.x).toBeLessThan(270)
    await button(page, 'Close').click()
    await expect.poll(() => page.locator('.viewport.zoomed').count()).toBe(0)
  })
})

describe('lists', () => {
  it('filter and page by their address, and never show an unknown cost as zero', async () => {
    const request = { task: rig.scene().task, model: 'free/m', squad: 'unpriced' }
    await Promise.all(Array.from({ length: 51 }, () => rig.fly(request)))
    const page = await visit('spend?by=squad&squad=unpriced')
    await textOf(page.locator('tbody')).toMatch(/^unpricedunknown51/)
    expect(await page.getByRole('main').textContent()).not.toContain('$')
    await link(page, 'unpriced').click()
    await expect.poll(() => page.locator('.strip', { hasText: 'unknown' }).count()).toBe(50)
    await link(page, 'Next page').click()
    await expect.poll(() => page.locator('.strip').count()).toBe(1)
  })
})

describe('the topology editor', () => {
  it('marks a fault at its line, redraws the graph and saves', async () => {
    const page = await visit('new-topology')
    const yaml = field(page, 'Topology in YAML')
    const start = await yaml.inputValue()
    await yaml.fill(start.replace('role: reviewer', 'role: reveiwer'))
    await textOf(page.getByRole('alert')).toMatch(/Line 8.*Did you mean "reviewer"/)
    expect(await page.locator('.marked').getAttribute('data-line')).toBe('8')

    await yaml.fill(start.replaceAll('checker', 'auditor'))
    await card(page, 'auditor').waitFor()
    await button(page, 'Save').click()
    await headOf(page).toContain('version 1')
    expect((await rig.client.topology('reviewed-change')).nodes[1].nodeId).toBe('auditor')
  })

  it('shows a prompt as it was written, and keeps the numbers at lines that wrap', async () => {
    const preset = await rig.client.topology('debate-v1')
    const page = await visit('new-topology?from=debate-v1')
    const yaml = field(page, 'Topology in YAML')
    expect(await yaml.inputValue()).toContain(preset.nodes[0].prompt?.replace(/^(?=.)/gm, '      '))
    const [text, numbers] = await yaml.evaluate((area) => {
      area.style.height = '0'
      return [area.scrollHeight, area.previousElementSibling?.clientHeight]
    })
    expect(numbers).toBe(text)
  })
})

describe('settings', () => {
  it('saves seats, templates and routes, on a phone', async () => {
    const page = await visit('settings/seats', ADMIN_KEY, PHONE)
    await button(page, 'New seat').click()
    await field(page, 'Name').fill('scribe')
    await field(page, 'Model').fill('lab/quill')
    await field(page, 'Temperature').fill('0')
    await button(page, 'Save').click()
    await textOf(page.locator('tbody')).toContain('scribelab/quill0')
    expect(await rig.client.seat('scribe')).toMatchObject({ model: 'lab/quill', temperature: 0 })
    const remove = await button(page, 'Delete').boundingBox()
    expect(remove && remove.x + remove.width).toBeLessThan(PHONE.viewport.width)

    await link(page, 'templates').click()
    await button(page, 'New template').click()
    await field(page, 'Name').fill('terse')
    await field(page, 'Text').fill('Briefly: {{tsak}}')
    await button(page, 'Save').click()
    await textOf(page.locator('[aria-invalid=true] + small')).toContain('tsak')
    await field(page, 'Text').fill('Briefly: {{task}}')
    await button(page, 'Save').click()
    await textOf(page.locator('tbody')).toContain('terseBriefly: {{task}}')

    await link(page, 'routes').click()
    await button(page, 'Add a route').click()
    await field(page, 'Label').fill('risky')
    await field(page, 'Flies on').selectOption('council-v1')
    await button(page, 'Save routes').click()
    await textOf(page.locator('.notice')).toContain('saved')
    expect((await rig.client.routes()).items).toEqual([
      { label: 'risky', topologyId: 'council-v1' },
    ])
  })
})
