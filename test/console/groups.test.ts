import type { Page } from 'playwright-core'
import { expect, it } from 'vitest'
import { textOf, useConsole } from '../support/console.ts'
import {
  askedOfEach,
  branching,
  code,
  documents,
  drafts,
  linted,
  longList,
  PAIR,
  splitting,
  using,
} from '../support/group-flights.ts'
import { edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

const card = (page: Page, id: string) => page.locator(`[data-node="${id}"]`)
const cards = (page: Page) =>
  expect.poll(() =>
    page.locator('[data-node]').evaluateAll((all) => all.map((one) => one.dataset.node)),
  )
const link = (page: Page, name: string) => page.getByRole('link', { name, exact: true })

it('draws one round at a time, and gives the ballots of each', async () => {
  const { id } = await rig.fly({ task: drafts(rig, 2).task, ...PAIR, rounds: 3 })
  const page = await visit(`flights/${id}?tab=ballots`)
  await cards(page).toEqual(['builder#3', 'checker#3'])
  await textOf(page.locator('.tab-body')).toMatch(/^Round 31 approve, 0 reject.*checker#3/)
  await page.locator('summary', { hasText: 'Round 1' }).click()
  await textOf(page.getByRole('region', { name: 'checker', exact: true })).toMatch(
    /^(?!.*Dissent).*Fault 1/,
  )
  await link(page, 'round 2').click()
  await card(page, 'builder#2').click()
  await textOf(page.locator('.panel')).toMatch(
    /builder its last work.*checker why that was rejected.*Draft 2/,
  )
  await page.keyboard.press('Escape')
  await cards(page).toEqual(['builder#2', 'checker#2'])
})

it('says that a gate rejected, where no model voted', async () => {
  const { id } = await rig.fly({ task: drafts(rig, 0).task, topologyId: await linted(rig) })
  const page = await visit(`flights/${id}`)
  await textOf(page.locator('.tab-body')).toContain('0 approvals and 1 rejection in round 2')
  await link(page, 'Read the ballots').click()
  await textOf(page.getByRole('region', { name: 'lint#2' })).toMatch(/JavaScript.*Bad: 2/)
})

it("compares the last round's candidates alone", async () => {
  const gate = code('gate', "/2/.test(inputs[0].output) || 'No two.'", { output: 'vote' })
  const topologyId = await rig.save({
    kind: 'arena',
    rounds: 2,
    nodes: [node('a'), node('b'), gate, node('judge')],
    edges: edges('a>gate', 'gate>b:verdict', 'a>judge', 'b>judge'),
  })
  const { task } = rig.scene(({ format, nth }) => (format ? undefined : `Draft ${nth + 1}.`))
  const page = await visit(`flights/${(await rig.fly({ task, topologyId })).id}?tab=candidates`)
  await expect
    .poll(async () =>
      (await page.locator('.candidate > header .node-link').allTextContents()).sort(),
    )
    .toEqual(['a#2', 'b#2'])
})

it('shows a long list as one card, whose failed items come first', async () => {
  const { id } = await rig.fly(await longList(rig, 200, [150]))
  const page = await visit(`flights/${id}`)
  await cards(page).toEqual(['read'])
  await textOf(card(page, 'read')).toContain('199 of 200 items done')
  await link(page, 'See which, and why').click()
  const items = page.locator('.members .node-link')
  await textOf(items.first()).toBe('read[150] (doc-150.txt)')
  expect(await items.count()).toBe(20)
  await page.getByRole('button', { name: '1 failed', exact: true }).click()
  await items.click()
  await page.locator('.panel summary', { hasText: 'doc-150.txt' }).click()
  await textOf(page.locator('.panel')).toContain('Text number 150.')
  await page.keyboard.press('Escape')
  await link(page, 'timeline').click()
  const lanes = expect.poll(() => page.locator('.lane .node-link').count())
  await lanes.toBe(2)
  await page.getByRole('button', { name: 'Show every item' }).click()
  await lanes.toBe(201)
  await page.getByRole('button', { name: 'Fork' }).click()
  await page.getByRole('button', { name: 'Launch the fork' }).click()
  await textOf(page.locator('.page-head')).toMatch(/landed.*forked/)
  await textOf(page.locator('.figures-bar')).toContain('Calls1Cost')
})

it('marks a branch not taken, opens a used topology, and formats data', async () => {
  const { inner, topologyId } = await branching(rig)
  const { id } = await rig.fly({ task: drafts(rig, 1).task, topologyId })
  const page = await visit(`flights/${id}`)
  await textOf(card(page, 'rare')).toContain('not taken')
  expect(await card(page, 'rare').getAttribute('data-tone')).toBe('idle')
  await textOf(page.locator('.figures-bar')).toContain('Done6 of 6')
  await textOf(page.locator('.result .tree')).toBe('saidDraft 2.')
  await page.getByRole('button', { name: 'As JSON' }).click()
  await textOf(page.locator('.result .plain')).toBe('{\n  "said": "Draft 2."\n}')
  await card(page, 'sort').click()
  await textOf(page.locator('.panel')).toContain('tags<b>2')
  await textOf(card(page, 'sub')).toContain(`uses ${inner}`)
  await card(page, 'sub').click()
  await link(page, 'Open its graph').click()
  await cards(page).toEqual(['sub/make#2', 'sub/check#2'])
  await link(page, 'Flight').click()
  await cards(page).toEqual(['sort', 'rare', 'sub', 'end'])
  await page.getByRole('button', { name: 'Fork' }).click()
  await page.getByText('Change a whole seat').click()
  await expect
    .poll(() => page.locator('dialog fieldset label').allTextContents())
    .toEqual(['rare', 'make', 'check'])
})

it('offers the seats of used topologies, unless locked, and none for code or groups', async () => {
  await rig.engine.key('runner')
  const { inner } = await branching(rig)
  const locked = await rig.save({ locked: true, nodes: [node('fixed')] })
  const topologyId = await rig.save({
    nodes: [
      code('sort', '[1]'),
      using('sub', inner, { forEach: { node: 'sort', path: '' } }),
      using('shut', locked),
      { nodeId: 'tests', role: 'judge', command: 'npm-test' },
    ],
    edges: edges('sort>sub', 'sub>shut', 'shut>tests'),
  })
  const page = await visit(`launch?topology=${topologyId}`)
  await expect
    .poll(() => page.getByRole('group', { name: 'Seats' }).locator('label').allTextContents())
    .toEqual(['make', 'check', 'tests'])
  for (const isPreview of [false, true]) {
    if (isPreview) {
      await page.getByLabel('Task', { exact: true }).fill('Plan.')
      await page.getByRole('button', { name: 'Preview' }).click()
      await page.getByRole('region', { name: 'Preview' }).waitFor()
    }
    await textOf(card(page, 'sort')).toContain('JavaScript')
    await textOf(card(page, 'sub')).toContain(`uses ${inner} · for each item of sort`)
    await textOf(card(page, 'tests')).toContain('command npm-test')
  }
})

it.each(['the flight', 'a used topology'])(
  "shows each round's own work at a split in %s",
  async (where) => {
    const inner = await splitting(rig)
    const topologyId =
      where === 'the flight' ? inner : await rig.save({ nodes: [using('sub', inner)] })
    const { id } = await rig.fly({ task: drafts(rig, 9).task, topologyId })
    const page = await visit(`flights/${id}`)
    const decision = page.locator('.decision')
    await textOf(decision).toMatch(/disagree.*Draft 1.*1 approve, 1 reject.*Fault 1/)
    await page.getByLabel('Reason').fill('Again.')
    await decision.getByRole('button', { name: 'Reject' }).click()
    await textOf(decision).toMatch(/in round 2.*Draft 2.*1 approve, 1 reject.*Fault 2/)
    expect(await decision.textContent()).not.toMatch(/Draft 1|Fault 1|Again/)
  },
)

it('leads from the inbox to that one item of many', async () => {
  const { id } = await rig.fly({ task: 'Look.', topologyId: await askedOfEach(rig, 12) })
  const page = await visit('inbox')
  await page.getByRole('link', { name: 'lead[9]' }).click()
  const first = page.locator('.decision').first()
  await textOf(first).toContain('lead[9] needs a decision')
  expect((await first.textContent())?.match(/Case \d+/g)).toEqual(['Case 9'])
  await first.getByLabel('Reason').fill('Fine.')
  await first.getByRole('button', { name: 'Approve' }).click()
  await expect
    .poll(async () => (await rig.client.flight(id)).decisions)
    .toMatchObject([{ nodeId: 'lead[9]' }])
})

it('shows an approver the source that their item is', async () => {
  const topologyId = await rig.save({ nodes: [person('lead', { forEach: 'sources' })] })
  const { id } = await rig.fly({ task: 'Look.', topologyId, sources: documents(2) })
  const page = await visit(`flights/${id}`)
  await textOf(page.getByRole('region', { name: 'lead[1] needs' })).toContain('Text number 1.')
})

it('verifies the receipt of a flight with groups', async () => {
  const { topologyId } = await branching(rig)
  const page = await visit(
    `flights/${(await rig.fly({ task: drafts(rig, 1).task, topologyId })).id}?tab=receipt`,
  )
  await page.getByRole('button', { name: 'Verify' }).click()
  await textOf(page.locator('.tab-body')).toContain('Verified in this browser')
})
