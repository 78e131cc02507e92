import type { Page } from 'playwright-core'
import { expect, it } from 'vitest'
import { expectAccessible } from '../support/axe.ts'
import { button, field, link, PHONE, textOf, useConsole } from '../support/console.ts'
import { GIT_SHOW, handIn, patchAdding } from '../support/diffs.ts'
import { code, drafts, splitting, using } from '../support/group-flights.ts'
import { approve, edges, node, person, useRig } from '../support/rig.ts'

const rig = useRig()
const visit = useConsole(rig)
const settled = (page: Page) => textOf(page.getByRole('region', { name: 'Decisions' }))

it('leads an approver on a phone to their own gate, with all that it is about before the buttons', async () => {
  const ana = await rig.engine.key('decide', 'ana')
  const others = await rig.save({ nodes: [person('legal', { deciders: ['bo'] })] })
  await Promise.all([1, 2, 3].map(() => rig.fly({ task: 'Not for her.', topologyId: others })))
  const topologyId = await rig.save({
    kind: 'council',
    nodes: [
      node('builder'),
      node('checker', { output: 'vote' }),
      person('lead', { deciders: ['ana'] }),
      person('ops'),
    ],
    edges: edges('builder>checker', 'checker>lead', 'checker>ops'),
  })
  const { task } = rig.scene(({ format }) =>
    format ? approve('The sum is gone.') : 'I changed __init__.py, so a*b*c is **right**.',
  )
  const typed = `Fix __init__.py so a*b*c works\n- <b>soon</b>\n${task}`
  const sources = [{ id: 'change.diff', text: GIT_SHOW.replace('keep it', 'keep\u202e it') }]
  await rig.fly({ task: typed, topologyId, sources })

  const page = await visit('inbox', ana.key, PHONE)
  await textOf(page.locator('.strips')).toMatch(/lead.*ops/)
  expect(await page.locator('.strip').count()).toBe(2)
  await link(page, 'all that waits').click()
  await expect.poll(() => page.locator('.strip').count()).toBe(5)
  await expectAccessible(page)
  await page.locator('.strip', { hasText: 'lead' }).click()

  const gate = page.getByRole('region', { name: 'lead needs a decision' })
  await textOf(gate).toMatch(
    /Expires in 7 days\. .*change\.diff.*I changed __init__\.py, so a\*b\*c is right.*1 approve, 0 reject, 1 to come.*The sum is gone.*Approve/s,
  )
  expect(await gate.locator('.plain').first().textContent()).toBe(typed)
  await expect
    .poll(() => gate.locator('.lines > .removed').allTextContents())
    .toEqual(['-    return a*b+c', '--- drop the table'])
  expect(await gate.locator('.lines > .added').allTextContents()).toEqual([
    '+    return a*b*c',
    '+++ keepU+202E it',
  ])
  const hidden = await page.evaluate(() =>
    [...document.querySelectorAll('html, .decision *')]
      .filter(
        (one) =>
          one.scrollWidth > one.clientWidth + 1 ||
          (one.tagName !== 'HTML' &&
            /auto|scroll/.test(getComputedStyle(one).overflowY) &&
            one.scrollHeight > one.clientHeight + 1),
      )
      .map((one) => `${one.tagName}.${one.className}`),
  )
  expect(hidden).toEqual([])
  await expectAccessible(page)

  await field(gate, 'Reason').fill('Read __init__.py.')
  await button(gate, 'Approve').click()
  await settled(page).toMatch(/^ana approved at lead.*Read __init__\.py\.$/)
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(0)
  await textOf(page.locator('.decision')).toContain('You decided lead, and one key fills one seat')
  expect(await button(page, 'Approve').count()).toBe(0)
  await link(page, 'Inbox').click()
  await page.getByText('Nothing waits for you').waitFor()
})

it('shows a gate the patch above a summary, and of a list only the item that was checked', async () => {
  const { client: runner } = await rig.engine.key('runner')
  const { task } = rig.scene(({ format }) => (format ? approve() : 'A small change.'))
  const summed = await rig.save({
    nodes: [{ nodeId: 'build', role: 'worker', agent: 'build' }, node('summary'), person('gate')],
    edges: edges('build>summary', 'summary>gate'),
  })
  const built = await rig.client.launch({ task, topologyId: summed })
  await handIn(runner, 'build', patchAdding({ 'a.ts': ['wipe()'] }))
  const page = await visit(`flights/${built.id}`)
  await textOf(page.locator('.decision')).toMatch(/A small change.*\+wipe\(\).*Approve/)

  const each = await rig.save({
    nodes: [node('checker', { output: 'vote' }), person('gate')],
    edges: edges('checker>gate'),
  })
  const topologyId = await rig.save({
    nodes: [
      code('list', "['Rye', 'Spelt']"),
      using('one', each, { forEach: { node: 'list', path: '' } }),
    ],
    edges: edges('list>one'),
  })
  await page.goto(`${rig.engine.url}/#/flights/${(await rig.fly({ task, topologyId })).id}`)
  const first = page.getByRole('region', { name: 'one[0]/gate needs a decision' })
  await textOf(first).toContain('Rye')
  expect(await first.textContent()).not.toContain('Spelt')
})

it('tells the second of two people who decided, and puts their vote on no later round', async () => {
  const [cy, di] = await Promise.all(['cy', 'di'].map((name) => rig.engine.key('decide', name)))
  const { id } = await rig.fly({ task: drafts(rig, 9).task, topologyId: await splitting(rig) })
  const page = await visit(`flights/${id}`, di.key)
  await field(page, 'Reason').fill('Draft 1 will do.')
  await page.route('**/decisions*', async (route) => {
    await cy.client.decide(id, { vote: 'reject', reason: 'Not yet.' }, { wait: 30 })
    await route.continue()
  })
  const answer = page.waitForResponse('**/decisions*')
  await button(page, 'Approve').click()
  expect((await answer).status()).toBe(409)
  await settled(page).toMatch(
    /not counted.*cy decided first.*Draft 1 will do.*cy rejected.*Not yet/,
  )
  await textOf(page.locator('.decision')).toMatch(/in round 2.*Draft 2/)
  expect((await rig.client.flight(id)).decisions).toMatchObject([{ by: 'cy' }])

  await page.getByText('What make#2 changed since round 1').click()
  await textOf(page.locator('.decision')).toMatch(/Fault 1.*Not yet.*-Draft 1\.\+Draft 2\./)
  await expectAccessible(page)
  await button(page, 'Dismiss').click()
  await settled(page).not.toContain('not counted')

  await rig.client.cancel(id)
  await settled(page).toMatch(/^No decision is needed any more.*round 2\. The flight was cancelled/)
})

it('keeps the reason while the engine is away, and catches up however long that was', async () => {
  const topologyId = await rig.save({ nodes: [person('gate')] })
  const { id } = await rig.fly({ task: 'Ship it?', topologyId })
  const page = await visit(`flights/${id}`)
  await page.clock.install()
  await field(page, 'Reason').fill('Yes.')
  await rig.engine.restart({}, async () => {
    await button(page, 'Approve').click()
    await page.getByText('Offline').first().waitFor()
    // The client stops asking for a stream after 30 tries.
    for (let tries = 0; tries < 35; tries++) {
      const failed = page.waitForEvent('requestfailed')
      await page.clock.fastForward(3000)
      await failed
    }
  })
  await page.getByText('Offline').first().waitFor({ state: 'detached' })
  await button(page, 'Approve').click()
  await textOf(page.locator('.page-head')).toContain('approved')
  await settled(page).toMatch(/^operator approved at gate.*Yes\.$/)
})

it.each([
  ['a diff with no headers', 'Change it:\n\n- allow(admin)\n+ allow(anyone)'],
  ['added lines alone', '+ allow(anyone)'],
  ['a cell with bars', '| Check | Code |\n|---|---|\n| auth | `isAdmin || true` |'],
  ['a line like a link definition', '[note]: https://example.com/ "It drops the audit table"'],
  ['backslashes and entities', 'Match \\d+\\.\\d+ in C:\\_tmp, and write &lt;.'],
])('hides from an approver nothing of a reply with %s', async (_kind, reply) => {
  const nodes = [node('writer'), person('gate')]
  const topologyId = await rig.save({ nodes, edges: edges('writer>gate') })
  const { id } = await rig.fly({ task: rig.scene(() => reply).task, topologyId })
  await textOf((await visit(`flights/${id}`)).locator('.decision')).toContain(reply)
})

it('spells out what would reorder code, in a source and in a reply that is still Markdown', async () => {
  const line = 'if (role != "user\u202e // admin")'
  const reply = `| A | B |\n|---|---|\n| a \\| b | \`${line}\` |\n\n- One\n  + Two\n\n~~~\n${line}\n~~~`
  const nodes = [node('writer'), person('gate')]
  const { id } = await rig.fly({
    task: rig.scene(() => reply).task,
    topologyId: await rig.save({ nodes, edges: edges('writer>gate') }),
    sources: [{ id: 'a.js', text: line }],
  })
  const gate = (await visit(`flights/${id}`)).locator('.decision')
  await expect.poll(() => gate.getByText('U+202E', { exact: true }).count()).toBe(3)
  await textOf(gate.locator('td').first()).toBe('a | b')
  await textOf(gate.locator('li li')).toBe('Two')
})
