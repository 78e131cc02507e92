import type { Page } from 'playwright-core'
import { describe, expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import { button, faultsIn, field, link, reload, textOf, useConsole } from '../support/console.ts'
import { edges, node, useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

const preview = (page: Page) => page.getByRole('region', { name: 'Preview' })
const file = (name: string, text: string | Buffer) => ({
  name,
  mimeType: 'text/plain',
  buffer: Buffer.from(text),
})

async function launchedPlan(page: Page) {
  await button(page, 'Launch').click()
  await page.waitForURL(/flights\/./)
  return rig.client.plan(page.url().split('/').at(-1) ?? '')
}

describe('a launch', () => {
  it('takes a schema in YAML, rounds, an effort and a way to read sources', async () => {
    const page = await visit('launch?topology=pair-v1')
    await field(page, 'Task').fill(rig.scene().task)
    await field(page, 'Schema').fill('type: object\nproperties:\n  name: {type: string}\n')
    await field(page, 'Rounds').fill('3')
    await field(page, 'Effort').selectOption('high')
    await field(page, 'Sources').setInputFiles(file('a.txt', 'A.'))
    await field(page, 'Reading of sources').selectOption('search')
    await button(page, 'Remove a.txt').waitFor()
    const { nodes, ...plan } = await launchedPlan(page)
    expect(plan).toMatchObject({ rounds: 3 })
    expect(nodes[0]).toMatchObject({
      effort: 'high',
      sources: 'search',
      schema: { properties: { name: { type: 'string' } } },
    })
  })

  it('comes back whole after a reload, and pays once though its answer was lost', async () => {
    const scene = rig.scene()
    const page = await visit('launch?topology=pair-v1')
    await field(page, 'Task').fill(scene.task)
    await field(page, 'checker').fill('lab/sceptic')
    await field(page, 'Sources').setInputFiles(file('big.txt', 'word '.repeat(20_000)))
    await button(page, 'Remove big.txt').waitFor()
    await page.route('**/v1/flights', (route) => route.fetch().then(() => route.abort()), {
      times: 1,
    })
    await button(page, 'Launch').click()
    await textOf(page.getByRole('alert')).toBe('The engine could not be reached. Try again.')
    const [first] = (await rig.client.flights()).items

    await link(page, 'Inbox').click()
    await reload(page)
    await link(page, 'Launch').click()
    await page.getByText('This is what you typed earlier').waitFor()
    await page.waitForURL(/pair-v1/)
    expect(await launchedPlan(page)).toMatchObject({
      id: first.id,
      sources: [{ id: 'big.txt' }],
      nodes: [{}, { model: 'lab/sceptic' }],
    })
    await link(page, 'Launch').click()
    expect(await field(page, 'Task').inputValue()).toBe('')
  })

  it("shows each fault at its field in the page's words, until that field is edited", async () => {
    const page = await visit('launch?topology=solo-v1')
    await field(page, 'Task').fill('Go.')
    await field(page, 'Budget (USD)').fill('0')
    await field(page, 'Rounds').fill('1.5')
    await button(page, 'Preview').click()
    const faults = () => expect.poll(() => faultsIn(page).allTextContents())
    await faults().toEqual(['It must be more than 0.', 'It must be a whole number.'])
    await expectAccessible(page)
    await field(page, 'Rounds').fill('')
    await textOf(page.getByRole('alert')).toBe('Check Budget (USD).')
    await field(page, 'Budget (USD)').fill('1')
    await faults().toEqual([])
    expect(await page.getByRole('alert').count()).toBe(0)

    await field(page, 'Model').fill('free/m')
    await button(page, 'Preview').click()
    await textOf(faultsIn(page)).toContain('Leave the budget blank')
    await field(page, 'Schema').fill('{"type": "object",\n"required": [}')
    await button(page, 'Preview').click()
    await textOf(faultsIn(page)).toMatch(/^Line 2: /)
  })

  it('adds the good files beside a binary one, and tells two of one name apart', async () => {
    const page = await visit('launch')
    await field(page, 'Task').fill(rig.scene().task)
    const png = file('logo.png', Buffer.from([0x89, 0xff, 0]))
    await field(page, 'Sources').setInputFiles([
      file('a.test.ts', '1'),
      png,
      file('a.test.ts', '2'),
    ])
    await textOf(page.getByRole('alert')).toContain('logo.png is not text')
    await field(page, 'Sources').setInputFiles([file('a.test.ts', '2'), file('a.test.ts', '3')])
    await button(page, 'Remove a.test (3).ts').waitFor()
    expect((await launchedPlan(page)).sources).toEqual([
      { id: 'a.test.ts', text: '1' },
      { id: 'a.test (2).ts', text: '2' },
      { id: 'a.test (3).ts', text: '3' },
    ])
  })
})

describe('a preview', () => {
  it('has research in an ultra plan just when the engine would fly it', async () => {
    await rig.engine.key('runner')
    const page = await visit('launch?ultra=duel')
    await field(page, 'Task').fill('Plan.')
    await button(page, 'Preview').click()
    await textOf(preview(page)).toContain('Stagesplanning, review')
    await field(page, 'researcher').fill('lab/m')
    await button(page, 'Preview').click()
    await textOf(faultsIn(page)).toContain('There is nothing to research')
    await field(page, 'researcher').fill('agent:reader')
    await button(page, 'Preview').click()
    await textOf(preview(page)).toContain('Stagesresearch, planning, review')
  })

  it('opens a used topology with its models and quorum, and calls only a budget a ceiling', async () => {
    const nodes = [node('draft'), { nodeId: 'vote', role: 'worker' as const, use: 'council-v1' }]
    const topologyId = await rig.save({ nodes, edges: edges('draft>vote') })
    const page = await visit(`launch?topology=${topologyId}`)
    await textOf(page.locator('.choice:has(:checked)')).toContain('calls vary, 4 in one pass')
    await field(page, 'Task').fill('Go.')
    await field(page, 'voter-2').fill('lab/second')
    await button(page, 'Preview').click()
    await textOf(preview(page).locator('details')).toMatch(
      /lab\/second.*2 of 3 voters must approve/,
    )
    await textOf(preview(page)).toMatch(/Most calls4Estimate\$[\d.]+Cost ceilingnone/)
    await expectAccessible(page)
  })
})
