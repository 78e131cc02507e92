import { readFile } from 'node:fs/promises'
import type { Page } from 'playwright-core'
import { expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import { button, link, textOf, useConsole } from '../support/console.ts'
import { GIT_SHOW, handIn, patchAdding } from '../support/diffs.ts'
import { code, longList } from '../support/group-flights.ts'
import { FOREVER } from '../support/provider.ts'
import { approve, edges, node, reject, seats, useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)
const agent = (nodeId: string) => ({ nodeId, role: 'worker' as const, agent: nodeId })
const changed = (page: Page, within: string) =>
  expect.poll(() => page.locator(`${within} .lines > :is(.added, .removed)`).allTextContents())

it('shows the stored patch, what each round changed, and that the last change was not checked', async () => {
  const { client: runner } = await rig.engine.key('runner')
  const checked = await rig.save({
    kind: 'pair',
    rounds: 2,
    nodes: [agent('builder'), node('checker')],
    edges: edges('builder>checker'),
  })
  const topologyId = await rig.save({
    nodes: [
      { nodeId: 'build', role: 'worker', use: checked },
      node('gate', { output: 'vote' }),
      agent('tidy'),
    ],
    edges: edges('build>gate', 'gate>tidy', 'build>tidy'),
  })
  const { task } = rig.scene(({ model, nth }) =>
    model === 'checker' && nth === 0 ? reject('Off by one.') : approve(),
  )
  const { id } = await rig.client.launch({ task, topologyId, squad: 'patches' })
  const page = await visit(`flights/${id}`)
  await textOf(page.locator('.tab-body')).toContain(
    'Waiting for a runner that has the agent builder, until',
  )
  const last = patchAdding({ 'a.ts': ['let n = 1', 'run(n)', 'wipe()'] })
  await handIn(runner, 'builder', patchAdding({ 'a.ts': ['let n = 0', 'run(n)'] }))
  await handIn(runner, 'builder', patchAdding({ 'a.ts': ['let n = 1', 'run(n)'] }))
  await handIn(runner, 'tidy', last)

  await changed(page, '.result').toEqual(['+let n = 1', '+run(n)', '+wipe()'])
  await changed(page, '.tab-body > .fold').toEqual(['+wipe()'])
  expect(await page.locator('.page-head .status').allTextContents()).toEqual([
    'landed',
    'unchecked',
  ])
  expect(await page.locator('.result').textContent()).not.toContain('not shown')
  const saved = page.waitForEvent('download')
  await button(page, 'Download the patch').click()
  expect(await readFile(await (await saved).path(), 'utf8')).toBe(last)
  await expectAccessible(page)

  await link(page, 'changes').click()
  await changed(page, '.tab-body').toEqual(['-let n = 0', '+let n = 1'])
  await textOf(page.locator('.tab-body')).toContain('Off by one.')
  await expectAccessible(page)
  await link(page, 'Flights').click()
  await textOf(page.locator('.strip', { hasText: 'patches' }).locator('.status')).toBe('unchecked')
})

it('opens a citation at the marked line of its source', async () => {
  const text = Array.from({ length: 300 }, (_, at) => `const setting${at + 1} = load()`).join('\n')
  const claims = [10, 20, 200].map((line) => ({
    source: 'db.ts',
    quote: `const setting${line} = load()`,
    claim: `Claim ${line}.`,
  }))
  const { task } = rig.scene(({ format }) => {
    if (format === 'evidence') return { json: { claims, gaps: [] } }
    return format ? undefined : 'Load it once (E3), and not as E9 says.'
  })
  const { id } = await rig.client.ultra({ task, sources: [{ id: 'db.ts', text }] }, { wait: 50 })
  const page = await visit(`flights/${id}`)
  await textOf(page.locator('.result a')).toBe('E3')
  await link(page, 'E3').click()
  const cited = page.getByRole('dialog', { name: 'E3 · db.ts:200' }).locator('.cited')
  await textOf(cited).toBe('const setting200 = load()')
  const box = await cited.boundingBox()
  expect(box.y > 0 && box.y < 720).toBe(true)
  await expectAccessible(page)
  await page.keyboard.press('Escape')
  for (const tab of ['ballots', 'critique', 'timeline', 'task', 'receipt', 'evidence']) {
    await link(page, tab).click()
    await textOf(page.locator('.tabs [aria-current=page]')).toBe(tab)
    await expectAccessible(page)
  }
  await link(page, 'E1 · db.ts:10').click()
  await textOf(page.locator('.cited')).toBe('const setting10 = load()')
})

it('says that the one candidate to finish had no rival, and gives its cost and time', async () => {
  const { task } = rig.scene(({ model }) => (/[23]/.test(model) ? { status: 400 } : undefined))
  const bound = seats('candidate-1', 'candidate-2', 'candidate-3')
  const { id } = await rig.fly({ task, topologyId: 'arena-v1', seats: bound, model: 'lab/judge' })
  const page = await visit(`flights/${id}`)
  await textOf(page.locator('.notice[data-tone=warn]')).toContain(
    'candidate-1 had no rival2 of 3 candidates',
  )
  await link(page, 'candidates').click()
  await textOf(page.locator('.candidate .facts').first()).toMatch(/^Cost\$0\.00002Time\d/)
  expect(await page.getByText('winner', { exact: true }).count()).toBe(0)
  await expectAccessible(page)
})

it("gives a review's findings by file, and other data as a table", async () => {
  const findings = [
    { file: 'café.sql', line: 7, severity: 'low', finding: 'This is no comment in SQL.' },
    { file: 'pkg/__init__.py', line: 2, severity: 'high', finding: 'Callers expect a sum.' },
  ]
  const { task } = rig.scene(() => ({ json: { findings } }))
  const review = await rig.fly({
    task,
    topologyId: 'review-v1',
    sources: [{ id: 'c.diff', text: GIT_SHOW }],
  })
  const page = await visit(`flights/${review.id}`)
  await textOf(page.locator('.result')).toMatch(
    /1 high, 0 medium, 1 low.*pkg\/__init__\.py \(1\)high line 2.*return a\*b\*c.*Callers expect.*café\.sql/,
  )
  await expectAccessible(page)

  const js = `[{ name: '<b>Rye</b>', price: 3.5, tags: ['dark'] }, null, { name: 'null', from: { town: 'Ely' } }]`
  const { id } = await rig.fly({
    task: 'List.',
    topologyId: await rig.save({ nodes: [code('list', js)] }),
  })
  await page.goto(`${rig.engine.url}/#/flights/${id}`)
  await expect
    .poll(() => page.locator('.result tr').allTextContents())
    .toEqual(['#namepricetagsfrom', '0<b>Rye</b>3.5dark', '1null', '2null1 field'])
  await expectAccessible(page)
})

it('says that a call is being tried again, and shows the prompt of each attempt as it was sent', async () => {
  const scene = rig.scene(({ nth }) =>
    nth === 0 ? { status: 500 } : { text: 'So far', hold: FOREVER },
  )
  const { id } = await rig.client.launch({
    task: `${scene.task}\n${GIT_SHOW}`,
    topologyId: await rig.save({ nodes: [node('one'), node('two')], edges: edges('one>two') }),
  })
  const page = await visit(`flights/${id}?node=one`)
  const panel = page.locator('.panel')
  await textOf(panel).toMatch(/retrying.*Trying again\. Attempt 1 ended as provider error.*So/)
  await panel.getByText('Its prompt').last().click()
  await expect
    .poll(() => panel.locator('.entries .plain').allTextContents())
    .toContain(scene.calls[1].prompt)
  await expectAccessible(page)
  await page.locator('[data-node=two]').click()
  await textOf(panel).toContain('It waits for one.')
  await rig.client.cancel(id)
  await textOf(page.locator('[data-node=one]')).toContain('cancelled')
})

it('shows one known cost on the page and in the list, where a model has no price', async () => {
  const topologyId = await rig.save({
    nodes: [node('priced'), node('unpriced', { model: 'free/m' })],
    edges: edges('priced>unpriced'),
  })
  const { task } = rig.scene(() => ({ usage: { input: 1_000_000, output: 250_000 } }))
  const page = await visit(`flights/${(await rig.fly({ task, topologyId })).id}`)
  await textOf(page.locator('.figures-bar')).toMatch(
    /Cost≥ \$1\.50a call has no price.*2,000,000 in · 500,000 out/,
  )
  await textOf(page.locator('.page-head')).toContain('by squad')
  await page.goto(`${rig.engine.url}/#/flights?topologyId=${topologyId}`)
  await textOf(page.locator('.strip .figures')).toContain('≥ $1.50')
})

it('keeps the page small for 1,000 items and for a patch of 200,000 lines, and hides none of either', async () => {
  const { id } = await rig.client.launch(await longList(rig, 1000, [7]))
  const page = await visit(`flights/${id}?node=read`)
  const elements = () => page.evaluate(() => document.querySelectorAll('*').length)
  await expect.poll(() => page.locator('.result').count(), { timeout: 150_000 }).toBe(1)
  await textOf(page.locator('.panel')).toMatch(/1 failed999 done.*Show more \(980 left\)/)
  expect(await elements()).toBeLessThan(3000)
  await expectAccessible(page)

  const { client: runner } = await rig.engine.key('runner')
  const lines = Array.from({ length: 400 }, (_, at) => `export const value${at} = compute(${at})`)
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`src/${at}.ts`, lines]))
  const built = await rig.client.launch({
    task: 'Write.',
    topologyId: await rig.save({ nodes: [agent('bulk')] }),
  })
  await handIn(runner, 'bulk', patchAdding(files))
  await page.goto(`${rig.engine.url}/#/flights/${built.id}`)
  await textOf(page.locator('.result .diff > p')).toBe('500 files +200,000 −0')
  await textOf(page.locator('.result .diff > .more')).toBe('Show more (400 left)')
  expect(await elements()).toBeLessThan(5000)
})
