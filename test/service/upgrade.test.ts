// Rows as version 0.1 wrote them, under the migrations that came after it.
import { readdirSync, readFileSync } from 'node:fs'
import { Miniflare } from 'miniflare'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { tagKey } from '../../src/contract/tags.ts'

const TAGS = [
  'Payments',
  'payments',
  'ÉQUIPE',
  'Straße',
  'ΟΔΟΣ',
  'ПЛАТЕЖИ',
  'İzmir',
  '支付 🚀',
  'O\'Neil "%_',
]

const miniflare = new Miniflare({
  modules: true,
  script: 'export default {}',
  cf: false,
  d1Databases: ['DB'],
})
let db: Awaited<ReturnType<Miniflare['getD1Database']>>
afterAll(() => miniflare.dispose())

const rows = async (text: string) => (await db.prepare(text).all()).results

async function apply(files: string[]) {
  for (const file of files) {
    const statements = readFileSync(`migrations/${file}`, 'utf8').split('--> statement-breakpoint')
    await db.batch(statements.map((statement) => db.prepare(statement)))
  }
}

beforeAll(async () => {
  db = await miniflare.getD1Database('DB')
  const files = readdirSync('migrations')
    .filter((name) => name.endsWith('.sql'))
    .sort()
  await apply(files.slice(0, 2))
  await db.batch([
    ...TAGS.flatMap((tag) => [
      db
        .prepare(`insert into flights (id, tenant, topology, topology_version, title, simulated, status, created_at, squad, label)
          values (?1, 't', 'x', 1, '', 0, 'landed', 0, ?1, ?1)`)
        .bind(tag),
      db
        .prepare(
          "insert into usage values ('t', '2027-01-02', '', ?, 'x', 'm', 1, 1, 1, 9, 9, 0, 0, 0.5, 0, 0, 0, 0)",
        )
        .bind(tag),
    ]),
    db.prepare(`insert into keys values ('sign-in', 't', 'admin', 'console', '1', 0),
      ('reader', 't', 'read', 'console', '2', 0), ('ada', 't', 'admin', 'ada', '3', 0)`),
  ])
  await apply(files.slice(2))
})

test('stored tags keep their spelling, and get the key that a filter will look for', async () => {
  expect(
    await rows('select squad, squad_key, project_key, label_key from flights order by rowid'),
  ).toEqual(
    TAGS.map((squad) => ({
      squad,
      squad_key: tagKey(squad),
      project_key: null,
      label_key: tagKey(squad),
    })),
  )
  expect(
    await rows(
      "select project, project_key, squad_key from usage where model = 'm' order by rowid",
    ),
  ).toEqual(TAGS.map((project) => ({ project, project_key: tagKey(project), squad_key: '' })))
})

test('console sign-ins with no issuer are revoked, and other keys stay', async () => {
  expect(await rows('select id from keys order by id')).toEqual([{ id: 'ada' }, { id: 'reader' }])
})

test("stored usage is kept whole, and counts against its tenant's first cap", async () => {
  const usd = TAGS.length * 0.5
  expect(await rows('select total(cost_usd) as usd, max(key_id) as key from usage')).toEqual([
    { usd, key: '' },
  ])
  expect(await rows('select * from spend')).toEqual([
    { tenant: 't', month: '2027-01', key_id: '', spent_usd: usd },
  ])
})
