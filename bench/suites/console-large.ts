import { LIMITS } from '../../src/contract/limits.ts'
import { CHROMIUM, launchChromium, NO_CHROMIUM } from '../../test/support/chromium.ts'
import { handIn, patchAdding } from '../../test/support/diffs.ts'
import { TASK } from '../engine/fly.ts'
import { serve } from '../engine/serve.ts'
import { mapped } from '../engine/shapes.ts'
import type { Suite } from '../harness/bench.ts'
import { type Cell, table } from '../harness/table.ts'

const FILES = 500
const LINES = 400

/** What the largest flights cost a page, as the CPU time of its main thread and its elements. */
export const consoleLarge: Suite = async (bench) => {
  if (!CHROMIUM) return `Not measured. ${NO_CHROMIUM}`
  const { url, admin, client } = await serve(bench)
  const browser = await launchChromium()
  bench.afterwards(() => browser.close())
  const page = await browser.newPage()
  page.setDefaultTimeout(300_000)
  await page.goto(`${url}/#ticket=${(await admin.createTicket()).ticket}`)
  await page.waitForSelector('.empty')
  const devTools = await page.context().newCDPSession(page)
  await devTools.send('Performance.enable', { timeDomain: 'threadTicks' })
  const cpuMs = async (): Promise<number> => {
    const { metrics } = await devTools.send('Performance.getMetrics')
    return 1000 * (metrics.find(({ name }) => name === 'TaskDuration')?.value ?? Number.NaN)
  }

  const rows: Cell[][] = []
  const measure = async (name: string, place: string, sign: string): Promise<void> => {
    const before = await cpuMs()
    await page.goto(`${url}/#/${place}`)
    await page.waitForSelector(sign)
    await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))')
    const elements = await page.evaluate<number>(`document.querySelectorAll('*').length`)
    rows.push([name, (await cpuMs()) - before, elements])
  }

  const list = await admin.createTopology(mapped('long-list', LIMITS.items, {}))
  const { id } = await client.launch({ task: TASK, topologyId: list.id })
  await measure('1,000 items, from launch to landing', `flights/${id}?node=each`, '.result')
  await page.goto(`${url}/#/inbox`)
  await page.waitForSelector('.empty')
  await measure('The same, opened afterwards', `flights/${id}`, '.result')
  await measure('Its list of items', `flights/${id}?node=each`, '.members')
  await measure('Its timeline', `flights/${id}?tab=timeline`, '.timeline')

  await admin.createKey({ scope: 'runner' })
  const built = await client.launch({ task: TASK, seats: { worker: { agent: 'bulk' } } })
  const lines = Array.from({ length: LINES }, (_, at) => `export const value${at} = compute(${at})`)
  const files = Array.from({ length: FILES }, (_, at) => [`src/${at}.ts`, lines])
  await handIn(admin, 'bulk', patchAdding(Object.fromEntries(files)))
  await measure('A patch of 200,000 lines in 500 files', `flights/${built.id}`, '.result .lines')
  return table(['Page', 'CPU ms', 'Elements'], rows)
}
