import type { Page } from 'playwright-core'
import { describe, expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import { button, field, link, reload, textOf, useConsole } from '../support/console.ts'
import { useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

const editor = (page: Page) => field(page, 'Topology in YAML')
const headOf = (page: Page) => textOf(page.locator('.page-head'))
const edit = async (page: Page, from: string, to: string) =>
  editor(page).fill((await editor(page).inputValue()).replace(from, to))

const yaml = (id: string, name = 'First') =>
  `# Ask Ana first.\nid: ${id}\nname: ${name}\nkind: solo\nnodes:\n  - nodeId: one\n    role: worker\n`

async function stored(id: string, ...laterNames: string[]) {
  await rig.client.createTopology(yaml(id))
  for (const name of laterNames) await rig.client.updateTopology(id, yaml(id, name))
  return id
}

describe('two edits of a topology', () => {
  it('are both shown, with who saved, and are merged', async () => {
    const id = await stored('shared')
    const [ana, bo] = [await rig.engine.key('admin', 'ana'), await rig.engine.key('admin', 'bo')]
    const hers = await visit(`topologies/${id}`, ana.key)
    const his = await visit(`topologies/${id}`, bo.key)
    await edit(hers, 'name: First', 'name: Hers')
    await edit(his, 'nodeId: one', 'nodeId: his')
    await button(hers, 'Save').click()
    await headOf(hers).toContain('version 2')
    await button(his, 'Save').click()
    await textOf(his.getByRole('alert')).toMatch(/ana saved.*\+name: Hers.*\+ {2}- nodeId: his/)
    await expectAccessible(his)

    await button(his, 'Merge both in the editor').click()
    await button(his, 'Save').click()
    await textOf(his.getByRole('navigation', { name: 'Versions' })).toMatch(/v3by bo.*v2by ana/)
    expect((await rig.client.topology(id)).yaml).toBe(yaml(id, 'Hers').replace('one', 'his'))
  })

  it("do not let a leftover draft hide one's own newer version", async () => {
    const id = await stored('leftover')
    const page = await visit(`topologies/${id}`)
    await edit(page, 'name: First', 'name: Draft')
    await link(page, 'Topologies').click()
    await page.getByText('You have an unsaved edit').waitFor()
    await expectAccessible(page)
    await rig.client.updateTopology(id, yaml(id, 'Pushed'))
    await reload(page)
    await page.getByRole('link', { name: /^Pushed/ }).click()
    await textOf(page.getByRole('alert')).toMatch(/you saved.*Pushed.*Draft.*cannot be merged/)
    await page.getByRole('link', { name: /^v2/ }).click()
    await expect.poll(() => editor(page).inputValue()).toBe(yaml(id, 'Pushed'))
    await textOf(page.locator('.diff')).toContain('-name: First+name: Pushed')
    await expectAccessible(page)

    await link(page, 'Edit the latest').click()
    await button(page, 'Save mine over version 2').click()
    await headOf(page).toMatch(/Draft.*version 3/)
    await page.getByRole('link', { name: /^v1/ }).click()
    await button(page, 'Restore').click()
    await headOf(page).toMatch(/First.*version 4/)
  })
})

describe('Copy and Fly', () => {
  it('act on the old version that is shown, and a version that is not there is said', async () => {
    const id = await stored('aged', 'Second')
    const page = await visit(`topologies/${id}?version=99`)
    await page.getByText('aged has no version 99').waitFor()
    await page.goto(page.url().replace('99', '1'))
    await link(page, 'Copy').click()
    await expect.poll(() => editor(page).inputValue()).toBe(yaml('aged-copy', 'First (copy)'))
    await page.goBack()
    await link(page, 'Fly saved version 1').click()
    await textOf(page.locator('.choice:has(:checked)')).toContain('First, version 1')
    await field(page, 'Task').fill(rig.scene().task)
    await button(page, 'Launch').click()
    await page.waitForURL(/flights\/./)
    expect((await rig.client.flights({ topologyId: id })).items[0].topologyVersion).toBe(1)
  })

  it('take an unsaved edit along, or say that they do not', async () => {
    const page = await visit(`topologies/${await stored('edited')}`)
    await edit(page, 'nodeId: one', 'nodeId: unsaved')
    await link(page, 'Fly saved version 1').waitFor()
    await link(page, 'Copy').click()
    await headOf(page).toContain('A copy of your unsaved edit')
    expect(await editor(page).inputValue()).toContain('nodeId: unsaved')
  })

  it('give each copy of a preset its own id, and its real quorum and calls', async () => {
    const page = await visit('new-topology?from=council-v1')
    await edit(page, 'nodes:\n', 'nodes:\n  - nodeId: voter-4\n    role: judge\n')
    await page.getByText('Valid · 4 calls a flight · 3 of 4 voters must approve').waitFor()
    expect(await editor(page).inputValue()).not.toContain('two approvals')
    await button(page, 'Save').click()
    await headOf(page).toContain('version 1')

    await page.goto(`${rig.engine.url}/#/new-topology?from=council-v1`)
    await expect.poll(() => editor(page).inputValue()).toContain('id: council-v1-copy-2')
    await edit(page, '-copy-2', '-copy')
    await button(page, 'Save').click()
    await textOf(page.getByRole('alert')).toContain('exists. Give this one another id')
    await editor(page).fill('words')
    await textOf(page.getByRole('alert')).toMatch(/id, name, kind and nodes\.$/)
    await editor(page).fill(`${yaml('keyed')}    promptTemplateKey: none\n`)
    await textOf(page.getByRole('alert')).toContain('Add one under Settings')
  })
})
