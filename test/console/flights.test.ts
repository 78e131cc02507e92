import { expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import { button, field, link, textOf, useConsole } from '../support/console.ts'
import { nodeOf, seats, useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)

it('shows what a fork will run and cost, and pays only for that', async () => {
  const scene = rig.scene(({ model, nth }) =>
    model === 'architect' && nth === 3 ? { status: 400 } : undefined,
  )
  const failed = await rig.fly({
    task: scene.task,
    topologyId: 'debate-v1',
    seats: seats('architect', 'critic'),
    budgetUsd: 50,
  })
  expect(failed.nodes.filter(({ status }) => status !== 'done')).toMatchObject([
    { nodeId: 'synthesis' },
  ])
  const page = await visit(`flights/${failed.id}?node=synthesis`)
  const preview = page.getByRole('region', { name: 'What it will run' })
  await button(page, 'Fork from here').click()
  await field(page, 'Model for synthesis').fill('lab/other')
  await textOf(preview).toMatch(/Runs again: synthesisCalls, at most1Cost.*up to \$\d\.\d+.*6 of 7/)
  // What is reused is known, so the estimate is about what that one call had to reserve.
  const { costEstimateUsd } = await rig.client.dryRunFork(failed.id, { from: 'synthesis' })
  expect(costEstimateUsd).toBeCloseTo(nodeOf(failed, 'synthesis').attempts[0].reservedUsd, 2)
  await expectAccessible(page)
  await page.getByText('Change a whole seat').click()
  await field(page, 'architect').fill('lab/other')
  await textOf(preview).toContain('Calls, at most6')
  await field(page, 'architect').fill('')
  await page.keyboard.press('Escape')
  await button(page, 'Fork from here').click()
  await button(page, 'Launch the fork').click()
  await textOf(page.locator('.page-head')).toContain('landed')
  expect(scene.calls.slice(7).map(({ model }) => model)).toEqual(['other'])

  await button(page, 'Fork').click()
  await textOf(preview).toContain('Every node finished. Choose one to run again')
})

it('leaves a source behind in a follow-up, and keeps what was typed over a reload', async () => {
  const { task, calls } = rig.scene()
  const sources = ['Kept', 'Dropped'].map((name) => ({ id: `${name}.md`, text: `${name} words.` }))
  const page = await visit(`flights/${(await rig.fly({ task, sources, budgetUsd: 2 })).id}`)
  await button(page, 'Follow up').click()
  await field(page, 'Task').fill('Go on.')
  await page.getByText('2 of 2 go along').click()
  await field(page, 'Dropped.md').uncheck()
  await expectAccessible(page)
  await page.reload()
  await button(page, 'Follow up').click()
  await button(page, 'Launch the follow-up').click()
  await textOf(page.locator('.page-head')).toMatch(/Go on\.landedfollow-up/)
  expect(calls[1].prompt).toContain('Kept words.')
  expect(calls[1].prompt).not.toContain('Dropped words.')
})

it('keeps a filter that was only typed, finds a flight by its words, and marks its kind', async () => {
  const bad = rig.scene(() => ({ status: 400 })).task
  await Promise.all([
    rig.fly({ task: `Refund the order. ${bad}`, squad: 'payments' }),
    rig.fly({ task: `Rebuild the index. ${bad}`, squad: 'search' }),
    rig.client.ultra(
      { task: `Plan the ledger. ${rig.scene().task}`, squad: 'payments' },
      { wait: 50 },
    ),
  ])
  const page = await visit('flights')
  const titles = () =>
    expect.poll(async () =>
      (await page.locator('.strip strong').allTextContents()).map((title) => title.split('.')[0]),
    )
  await button(page, 'Filters').click()
  await textOf(page.locator('.strips')).toContain('ultra plan')
  await expectAccessible(page)
  await field(page, 'Squad').pressSequentially('payments')
  await link(page, 'failed').click()
  await titles().toEqual(['Refund the order'])
  await page.locator('.strip').click()
  await button(page, 'Fork').waitFor()
  await page.goBack()
  await titles().toEqual(['Refund the order'])
  expect(await field(page, 'Squad').inputValue()).toBe('payments')

  await link(page, 'Clear').click()
  await field(page, 'Search').pressSequentially('index rebu')
  await titles().toEqual(['Rebuild the index'])
})
