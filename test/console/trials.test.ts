import { readFile } from 'node:fs/promises'
import { expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import { button, faultsIn, field, link, PHONE, textOf, useConsole } from '../support/console.ts'
import { FOREVER } from '../support/provider.ts'
import { useRig } from '../support/rig.ts'
import { rightAnswer, shownTo, solos, sums, taskOf } from '../support/trials.ts'

const rig = useRig()
const visit = useConsole(rig)

it('starts a trial from a file, shows what it found, exports it and adopts the winner', async () => {
  const scene = rig.scene((call) =>
    call.model === 'good' || taskOf(call) < 3
      ? { text: rightAnswer(call), usage: { input: 10, output: call.model === 'good' ? 90 : 5 } }
      : '=<img src=x onerror=alert(1)>',
  )
  const rows = sums(scene, 16).map(({ task, expected }) => `${task},${expected}`)
  const csv = (text: string) => ({
    name: 'sums.csv',
    mimeType: 'text/csv',
    buffer: Buffer.from(text),
  })
  const page = await visit('trials')
  await link(page, 'Start a trial').click()
  await button(page, 'See what it can cost').click()
  await textOf(faultsIn(page)).toBe('Choose a file of tasks.')
  await field(page, 'File of tasks').setInputFiles(
    csv(['\uFEFFtask,expected', ...rows].join('\r\n')),
  )
  await page.getByText('sums.csv: 16 tasks').waitFor()
  const [first, second] = ['Arm 1, the baseline', 'Arm 2'].map((name) =>
    page.getByRole('region', { name }),
  )
  await field(first, 'Model').fill('lab/weak')
  await field(second, 'Topology').selectOption('solo-v1')
  await field(second, 'Model').fill('nowhere/good')
  await field(second, 'Name').fill('<b>good</b>')
  await button(page, 'See what it can cost').click()
  await textOf(faultsIn(second)).toContain('configured provider')
  await page.reload()
  await field(second, 'Model').fill('lab/good')
  await field(page, 'Budget (USD)').fill('2')
  await button(page, 'See what it can cost').click()
  await textOf(page.locator('.figures-bar')).toBe('Tasks16Flights32Calls32At most$2.00')
  expect(scene.calls).toEqual([])
  await expectAccessible(page)

  await button(page, 'Start the trial').click()
  await textOf(page.locator('.finding')).toMatch(/^Use <b>good<\/b>: it beat solo-v1 lab\/weak/)
  expect(
    await page.getByRole('img', { name: /^Quality against cost/ }).getAttribute('aria-label'),
  ).toMatch(/<b>good<\/b>: 100% \(\d+ to 100\), at \$0.00019 a task/)
  await expectAccessible(page)
  await link(page, 'tasks').click()
  await page.getByText('Task 5:').click()
  await textOf(page.locator('.columns')).toContain('=<img src=x onerror=alert(1)>')
  await expectAccessible(page)

  const exported = async (form: string) => {
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(page, form).click(),
    ])
    return readFile(await download.path(), 'utf8')
  }
  expect(JSON.parse(await exported('JSON')).results).toHaveLength(16)
  expect(await exported('CSV')).toContain("'=<img")

  await button(page, 'Adopt the winner').click()
  await field(page, 'Squad').fill('core')
  await textOf(page.locator('dialog')).toContain('This adds the route for squad "core".')
  await rig.client.putRoutes([{ squad: 'core', topologyId: 'duel-v1' }])
  await button(page, 'Write the route').click()
  await textOf(page.locator('dialog')).toContain('This replaces duel-v1 as the route')
  await button(page, 'Write the route').click()
  await page.getByText("a new copy with the arm's settings").waitFor()
  const routed = await rig.client.dryRun({ task: 'Any.', squad: 'core' })
  expect(routed.nodes[0].model).toBe('lab/good')
})

it("follows a judged trial on a phone, with the judges' reasons, and cancels it", async () => {
  const scene = rig.scene((call) => {
    if (taskOf(call) >= 4) return { hold: FOREVER }
    if (call.model !== 'judge') return `The answer of ${call.model}.`
    const better = ['A', 'B'][shownTo(call).indexOf('The answer of b.')] ?? 'tie'
    return { json: { reason: 'It shows its working.', better } }
  })
  const tasks = sums(scene, 9, { expected: null })
  const { id } = await rig.client.startTrial({
    tasks,
    arms: solos('a', 'b', 'c'),
    judges: ['lab/judge'],
    concurrency: 16,
  })
  const page = await visit('trials', (await rig.engine.key('fly')).key, PHONE)
  await page.getByRole('link', { name: /a or b or c/ }).click()
  await textOf(page.locator('.finding')).toMatch(/^[1-4] of 9 tasks counted so far/)
  const overflow = () => page.evaluate('document.documentElement.scrollWidth - innerWidth')
  expect(await overflow()).toBe(0)
  await link(page, 'tasks').click()
  await page.getByText('Task 0:').click()
  await page.getByText('It shows its working.').first().waitFor()
  expect(await page.getByText('Prefers b').count()).toBe(4)
  expect(await overflow()).toBe(0)
  await button(page, 'Cancel').click()
  await button(page, 'Cancel the trial').click()
  await button(page, 'CSV').waitFor()
  expect((await rig.client.trial(id)).status).toBe('cancelled')
  expect(await page.getByRole('button', { name: /Adopt|Delete/ }).count()).toBe(0)
})
