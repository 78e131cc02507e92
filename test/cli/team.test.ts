import { afterAll, beforeAll, expect, test } from 'vitest'
import { FULL } from '../support/caps.ts'
import { Shell } from '../support/cli.ts'
import { ADMIN_KEY } from '../support/engine.ts'
import { useRig } from '../support/rig.ts'
import { refusal } from './refusal.ts'

const rig = useRig()
const shell = new Shell({ FLIGHT_KEY: ADMIN_KEY })
beforeAll(() => {
  shell.env.FLIGHT_URL = rig.engine.url
})
afterAll(() => shell.close())

const words = (line: string) => line.split(' ')
const flight = (line: string, key = ADMIN_KEY) =>
  shell.flight(words(line), { env: { FLIGHT_KEY: key } })
const json = (line: string) => shell.json(words(line))

test('a key is made with limits, changed, and shown with what it has spent', async () => {
  const made = await json(
    'keys create --scope fly --name ann --tenant web --cap $0.03 --models lab/*,anthro/m --squad core --expires 2099-06-30',
  )
  expect(made).toMatchObject({
    ...{ monthlyBudgetUsd: 0.03, models: ['lab/*', 'anthro/m'], squad: 'core' },
    expiresAt: '2099-06-30T23:59:59.999Z',
  })
  const run = () =>
    shell.flight(['run', '--max-output-tokens', '10000', rig.scene(() => FULL).task], {
      env: { FLIGHT_KEY: made.key },
    })
  expect((await run()).exitCode).toBe(0)
  expect(await run()).toMatchObject(refusal('of its $0.03 cap'))
  expect((await flight('keys --tenant web')).stdout).toMatch(
    /ann +\d{4}.*\$0\.02 of \$0\.03 +models lab\/\*, anthro\/m; squad core; expires 2099-06-30/,
  )
  expect(await flight('usage --by key,squad', made.key)).toMatchObject({
    stdout: expect.stringMatching(/ann \(key_\w+\) +core +1 +1 +10 in · 10,000 out +\$0\.02/),
    stderr: expect.stringMatching(/This key, \d{4}-\d\d: \$0\.02 of \$0\.03\./),
  })
  expect(await json(`keys update ${made.id} --no-cap --no-expires`)).toMatchObject({
    ...{ monthlyBudgetUsd: null, expiresAt: null, squad: 'core' },
  })
  expect((await run()).exitCode).toBe(0)
})

test('a tenant is capped and freed, and a slip in its name is pointed out', async () => {
  const { key } = await rig.engine.key('admin', 'lead', 'data')
  expect(await flight('tenants cap data 20')).toMatchObject({
    stdout: expect.stringContaining('$0.00 of $20.00'),
    stderr: '',
  })
  expect((await flight('tenants')).stdout).toMatch(/data +1 +\$0\.00 of \$20\.00/)
  expect((await flight('usage --tenant data')).stderr).toContain('Tenant data')
  expect(await flight('tenants cap data 90', key)).toMatchObject(refusal('Only ADMIN_KEY'))
  expect((await flight('tenants cap dta 20')).stderr).toContain('dta has no keys')
  expect(await json('tenants cap data none')).toMatchObject({ monthlyBudgetUsd: null })
})

test.each([
  ['keys create --scope fly --cap=', 'US dollars'],
  ['keys create --scope fly --cap 1,50', 'US dollars'],
  ['keys create --scope fly --expires 2099-02-30', 'last UTC day'],
  ['keys create --scope fly --expires 0d', 'in the future'],
  ['keys create --scope fly --models=', 'provider/model'],
  ['keys update key_1', 'Name a limit'],
  ['tenants cap data ten', 'US dollars'],
  ['usage --by keys', '"key"'],
  ['usage --from 1/2/2027', 'from'],
])('flight %s is refused', async (line, reason) => {
  expect(await flight(line)).toMatchObject(refusal(reason))
})

test('names and tags cannot act on the terminal, and rows add up', async () => {
  const { client } = await rig.engine.key('fly', 'evil\u202etxt', 'odd')
  for (const label of ['a\u2066b', 'c']) await client.launch({ task: 'x', label }, { wait: 50 })
  const { stdout } = await flight('usage --tenant odd --by key --by label')
  expect(stdout).toMatch(/evil\\u202etxt.*a\\u2066b.*\n.*\nTotal +2 +2 /)
  expect((await flight('keys --tenant odd')).stdout).toContain('evil\\u202etxt')
})
