import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core'
import { afterAll, beforeEach, expect, onTestFinished } from 'vitest'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable']
const MISSING = 'No Chromium was found. Put one on PATH, or set CHROMIUM_PATH.'

/** Keep the browser from calling home. */
const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update']

function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter)
  const candidates = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)))
  return process.env.CHROMIUM_PATH || candidates.find((path) => existsSync(path))
}

/**
 * Gives a test file pages in real Chromium. Without one, its tests are skipped with the reason, or
 * fail in CI. A test fails if its page throws, breaks the CSP, opens an alert or calls another site.
 */
export function useBrowser(): (url: string, options?: BrowserContextOptions) => Promise<Page> {
  const executablePath = findChromium()
  let browser: Browser | undefined
  if (!executablePath) console.warn(`The console's browser tests cannot run. ${MISSING}`)

  beforeEach(async ({ skip }) => {
    if (!executablePath && process.env.CI === 'true') throw new Error(MISSING)
    if (!executablePath) skip(MISSING)
    browser ??= await chromium.launch({ executablePath, args: QUIET })
  }, 60_000)
  afterAll(() => browser?.close())

  return async (url, options) => {
    const context = await (browser as Browser).newContext(options)
    const faults: string[] = []
    onTestFinished(async () => {
      await context.close()
      expect(faults).toEqual([])
    })
    await context.exposeFunction('reportViolation', (what: string) => faults.push(`CSP: ${what}`))
    await context.addInitScript(
      `addEventListener('securitypolicyviolation', (e) => reportViolation(e.violatedDirective + ' ' + e.blockedURI))`,
    )
    context.on('weberror', (thrown) => faults.push(`Page error: ${thrown.error().stack}`))
    context.on('dialog', (dialog) => {
      if (dialog.type() !== 'beforeunload') faults.push(`Dialog: ${dialog.message()}`)
      return dialog.accept()
    })
    context.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url())
    })
    const page = await context.newPage()
    await page.goto(url)
    return page
  }
}
